// The field GF(p) of p = 2^127 - 1, and GF(p^2) = GF(p)[i] with i^2 = -1, over which FourQ is defined.
// A value's type holds its magnitude, so the compiler checks every bound.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "common/lanes.hpp"
#include "common/unrolled.hpp"
#include "fourq/limbs.hpp"

namespace fourq {

using lanes::u32x4;
using limbs::pair_count;

// All ones or all zeros in each lane.
using Mask = v128_t;

// One part for an element of GF(p), and two for one of GF(p^2).
template <int Parts, int Magnitude>
struct Number {
  static_assert(Magnitude <= limbs::max_magnitude, "A limb could overflow: carry first.");

  v128_t pair[Parts * pair_count];

  Number() = default;
  // The compiler's own copy would be memory.copy, which engines run as a call to the host.
  Number(const Number& other) { *this = other; }
  Number& operator=(const Number& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    unrolled<Parts * pair_count>([&](int i) INLINE { pair[i] = opaque(other.pair[i]); });
    return *this;
  }

  // A constant in every lane, from its real and imaginary parts in hexadecimal.
  consteval explicit Number(std::string_view real, std::string_view imaginary = "") : pair{} {
    for (int part = 0; part < Parts; part++) {
      __int128 rest = 0;
      for (const char digit : part == 0 ? real : imaginary)
        rest = rest << 4 | (digit <= '9' ? digit - '0' : digit - 'a' + 10);
      // The value nearest to zero, so that the top limb needs no carry.
      if (rest >> 126) rest = rest - (__int128{1} << 126) - (__int128{1} << 126) + 1;
      i32 slots[limbs::limb_count] = {};
      for (int limb = 0; limb < limbs::limb_count; limb++) {
        const int slot = limbs::slot_of(limb), range = 1 << limbs::bits_in(slot);
        slots[slot] = limb < 9 ? i32((rest + range / 2) & (range - 1)) - range / 2 : i32(rest);
        rest = (rest - slots[slot]) / range;
      }
      for (int i = 0; i < pair_count; i++) {
        const i32 both = slots[i + pair_count] << 16 | u16(slots[i]);
        pair[part * pair_count + i] = v128_t{both, both, both, both};
      }
    }
  }
};

template <int Magnitude>
using Real = Number<1, Magnitude>;
template <int Magnitude>
using Complex = Number<2, Magnitude>;

// The elements as a product leaves them.
using Fp = Real<1>;
using Fe = Complex<1>;

template <int Parts, int Magnitude>
INLINE inline Number<Parts, Magnitude> from_pairs(auto pair) {
  Number<Parts, Magnitude> out;
  unrolled<Parts * pair_count>([&](int i) INLINE { out.pair[i] = pair(i); });
  return out;
}

template <int Parts, int A, int B>
Number<Parts, A + B> operator+(const Number<Parts, A>& a, const Number<Parts, B>& b) {
  return from_pairs<Parts, A + B>([&](int i) INLINE { return wasm_i16x8_add(a.pair[i], b.pair[i]); });
}

template <int Parts, int A, int B>
Number<Parts, A + B> operator-(const Number<Parts, A>& a, const Number<Parts, B>& b) {
  return from_pairs<Parts, A + B>([&](int i) INLINE { return wasm_i16x8_sub(a.pair[i], b.pair[i]); });
}

template <int Magnitude>
struct SumAndDifference {
  Complex<Magnitude> sum, difference;
};

template <int A, int B>
SumAndDifference<A + B> plus_minus(const Complex<A>& a, const Complex<B>& b) {
  SumAndDifference<A + B> out;
  unrolled<2 * pair_count>([&](int i) INLINE {
    const v128_t left = a.pair[i], right = b.pair[i];
    out.sum.pair[i] = wasm_i16x8_add(left, right);
    out.difference.pair[i] = wasm_i16x8_sub(left, right);
  });
  return out;
}

template <int Parts, int A>
Number<Parts, A> negate_if(Mask mask, const Number<Parts, A>& a) {
  return from_pairs<Parts, A>([&](int i) INLINE { return wasm_i16x8_sub(a.pair[i] ^ mask, mask); });
}

template <int Parts, int A>
Number<Parts, A> operator-(const Number<Parts, A>& a) {
  return from_pairs<Parts, A>([&](int i) INLINE { return wasm_i16x8_neg(a.pair[i]); });
}

template <int Parts, int A, int B>
Number<Parts, std::max(A, B)> select(Mask mask, const Number<Parts, A>& if_set,
                                     const Number<Parts, B>& if_clear) {
  return from_pairs<Parts, std::max(A, B)>(
      [&](int i) INLINE { return wasm_v128_bitselect(if_set.pair[i], if_clear.pair[i], mask); });
}

// The same limbs, under a looser bound.
template <int Magnitude, int A>
  requires(A <= Magnitude)
Complex<Magnitude> widened(const Complex<A>& a) {
  return from_pairs<2, Magnitude>([&](int i) INLINE { return a.pair[i]; });
}

template <int A>
Real<A> real_part(const Complex<A>& a) {
  return from_pairs<1, A>([&](int i) INLINE { return a.pair[i]; });
}

template <int A>
Real<A> imaginary_part(const Complex<A>& a) {
  return from_pairs<1, A>([&](int i) INLINE { return a.pair[pair_count + i]; });
}

template <int A, int B>
Complex<std::max(A, B)> from_parts(const Real<A>& real, const Real<B>& imaginary) {
  return from_pairs<2, std::max(A, B)>(
      [&](int i) INLINE { return i < pair_count ? real.pair[i] : imaginary.pair[i - pair_count]; });
}

template <int A>
Complex<A> conjugate(const Complex<A>& a) {
  return from_parts(real_part(a), -imaginary_part(a));
}

template <int Parts, int A>
Number<Parts, 1> carry(const Number<Parts, A>& a) {
  Number<Parts, 1> out;
  for (int at = 0; at < Parts * pair_count; at += pair_count) limbs::carry(out.pair + at, a.pair + at);
  return out;
}

// Whether a column can take `Products` products of factors with these magnitudes.
template <int Products, int A, int B>
concept Fits =
    Products * A * B <= limbs::max_column_magnitude && std::max(A, B) <= limbs::max_factor_magnitude;

template <int Parts, int A, int B>
  requires Fits<Parts, A, B>
void multiply(Number<Parts, 1>& out, const Number<Parts, A>& a, const Number<Parts, B>& b) {
  (Parts == 1 ? limbs::multiply : limbs::complex_multiply)(out.pair, a.pair, b.pair);
}

template <int A, int B>
  requires Fits<1, A, B>
void multiply(Fe& out, const Complex<A>& a, const Real<B>& b) {
  limbs::multiply(out.pair, a.pair, b.pair);
  limbs::multiply(out.pair + pair_count, a.pair + pair_count, b.pair);
}

template <int Parts, int OtherParts, int A, int B>
Number<Parts, 1> operator*(const Number<Parts, A>& a, const Number<OtherParts, B>& b) {
  Number<Parts, 1> out;
  multiply(out, a, b);
  return out;
}

// a b - c, with the subtraction inside the chain of carries.
template <int Parts, int A, int B, int C>
  requires Fits<Parts, A, B>
void multiply_less(Fe& out, const Complex<A>& a, const Number<Parts, B>& b, const Complex<C>& c) {
  if constexpr (Parts == 2) return limbs::complex_multiply_less(out.pair, a.pair, b.pair, c.pair);
  limbs::multiply_less(out.pair, a.pair, b.pair, c.pair);
  limbs::multiply_less(out.pair + pair_count, a.pair + pair_count, b.pair, c.pair + pair_count);
}

// a times the conjugate of b.
template <int A, int B>
  requires Fits<2, A, B>
void multiply_conjugate(Fe& out, const Complex<A>& a, const Complex<B>& b) {
  limbs::complex_multiply_conjugate(out.pair, a.pair, b.pair);
}

// A complex square multiplies the sum of its parts by their difference, so it takes only magnitude 1.
template <int Parts>
Number<Parts, 1> square(const Number<Parts, 1>& a) {
  Number<Parts, 1> out;
  (Parts == 1 ? limbs::square : limbs::complex_square)(out.pair, a.pair);
  return out;
}

// a^2 - c.
template <int C>
void square_less(Fe& out, const Fe& a, const Complex<C>& c) {
  limbs::complex_square_less(out.pair, a.pair, c.pair);
}

// a times its conjugate, which is zero only if a is.
template <int A>
  requires Fits<2, A, A>
Fp norm(const Complex<A>& a) {
  Fp out;
  limbs::norm(out.pair, a.pair);
  return out;
}

// Eight little-endian words for each lane: four of the real part, and four of the imaginary one.
using Words = std::array<u32x4, 8>;

// Ignores the top bit of each part, and reads p as zero.
Fe from_words(const Words& words);
// The canonical words, of parts below p.
Words to_words(const Fe& a);

// Whether the limbs at `pairs`, of any magnitude, stand for zero.
Mask is_zero(const v128_t* pairs);

template <int Parts, int A>
Mask is_zero(const Number<Parts, A>& a) {
  return Parts == 1 ? is_zero(a.pair) : is_zero(a.pair) & is_zero(a.pair + pair_count);
}

// One bit of the real part, or of the imaginary one if the real part is zero. Either of the bits 0 and 126
// tells a from -a.
Mask sign_of(const Fe& a, u32 bit);

// Zero stays zero.
Fp invert(const Fp& a);
Fe invert(const Fe& a);

struct Root {
  Mask was_square;
  Fe value;
};

// The non-square of Elligator 2.
inline constexpr Fe two_plus_i{"2", "1"};

// A root of u / v where there is one, and otherwise one of (2 + i) u / v. v must not be zero.
Root sqrt_ratio(const Fe& u, const Fe& v);

}  // namespace fourq
