// Integers modulo a curve's prime order, in constant time, by Montgomery's method with R = 2^256.
#pragma once

#include <array>
#include <string_view>

#include "common/kernel.hpp"

namespace scalars {

// Little-endian.
using Words = std::array<u32, 8>;

consteval Words from_hex(std::string_view hex) {
  Words words{};
  for (u32 i = 0; i < hex.size(); i++) {
    const char digit = hex[hex.size() - 1 - i];
    words[i / 8] |= u32(digit <= '9' ? digit - '0' : digit - 'a' + 10) << i % 8 * 4;
  }
  return words;
}

// Below the order, which is below 2^254. Its bytes are its encoding.
template <const Words& Order>
struct Scalar {
  Words word;

  // Also right for b = the order and any a below twice that.
  [[gnu::noinline]] friend constexpr Scalar operator-(const Scalar& a, const Scalar& b) {
    Scalar out{};
    i64 borrow = 0;
    for (int i = 0; i < 8; i++) {
      borrow += i64{a.word[i]} - b.word[i];
      out.word[i] = u32(borrow);
      borrow >>= 32;
    }
    u32 negative = u32(borrow);
    if (!std::is_constant_evaluated()) negative = opaque(negative);
    u64 carried = 0;
    for (int i = 0; i < 8; i++) {
      carried += u64{out.word[i]} + (Order[i] & negative);
      out.word[i] = u32(carried);
      carried >>= 32;
    }
    return out;
  }

  friend constexpr Scalar operator+(const Scalar& a, const Scalar& b) { return a - (Scalar{} - b); }

  static consteval Scalar power_of_two(int exponent) {
    Scalar power{{1}};
    while (exponent-- > 0) power = power + power;
    return power;
  }

  // a b / R, for any a below R.
  [[gnu::noinline]] friend Scalar montgomery(const Scalar& a, const Scalar& b) {
    // -1 / order modulo 2^32. Each of Newton's steps doubles the number of right bits.
    constexpr u32 order_factor = [] {
      u32 inverse = 1;
      for (int step = 0; step < 5; step++) inverse *= 2 - Order[0] * inverse;
      return -inverse;
    }();
    // The sum stays below twice the order, and so within eight words.
    Scalar sum{};
#pragma nounroll
    for (const u32 word : a.word) {
      u64 product = u64{word} * b.word[0] + sum.word[0];
      const u32 factor = u32(product) * order_factor;
      u64 reduced = u64{factor} * Order[0] + u32(product);
      for (int i = 1; i < 8; i++) {
        product = u64{word} * b.word[i] + sum.word[i] + (product >> 32);
        reduced = u64{factor} * Order[i] + u32(product) + (reduced >> 32);
        sum.word[i - 1] = u32(reduced);
      }
      sum.word[7] = u32((product >> 32) + (reduced >> 32));
    }
    return sum - Scalar{Order};
  }

  static const Scalar r, r_squared;

  friend Scalar operator*(const Scalar& a, const Scalar& b) {
    return montgomery(montgomery(a, b), r_squared);
  }

  // Reduces 64 little-endian bytes.
  static Scalar reduce_wide(const u8* bytes) {
    return montgomery(load<Scalar>(bytes), r) + montgomery(load<Scalar>(bytes + sizeof(Scalar)), r_squared);
  }
};

template <const Words& Order>
constexpr Scalar<Order> Scalar<Order>::r = power_of_two(256);
template <const Words& Order>
constexpr Scalar<Order> Scalar<Order>::r_squared = power_of_two(512);

}  // namespace scalars
