// Exact arithmetic on polynomials modulo X^4096 + 1 and M, the product of four primes.
// The parameters give 129 bits of security and have no margin: see docs/internals/pir.md.
#pragma once

#include <array>

#include "common/chacha.hpp"
#include "fhe/transform.hpp"

namespace pir {

using fhe::Factors;
using fhe::multiply_lazy;
using fhe::read;
using fhe::trim;
using fhe::write;
using lanes::splat;
using lanes::u32x4;
using lanes::u64x2;

constexpr u32 degree = 4096;
constexpr u32 prime_count = 4;
constexpr u32 primes[prime_count] = {132710401, 132120577, 67043329, 65929217};
constexpr u32 prime_bits[prime_count] = {27, 27, 26, 26};

// For constants only: Wasm has no 128-bit arithmetic.
using Huge = unsigned __int128;
constexpr Huge modulus = Huge{primes[0]} * primes[1] * primes[2] * primes[3];

// A polynomial modulo one prime.
using Residues = u32[degree];
// A polynomial whose coefficients are fractions modulo 1, in units of 2^-64.
using Words = u64[degree];

class Prime {
 public:
  void set_up(u32 index) {
    constexpr auto cofactors = [] {
      std::array<u32, prime_count> all{};
      for (u32 i = 0; i < prime_count; ++i) all[i] = modulus / primes[i] % primes[i];
      return all;
    }();
    constexpr auto reciprocals = [] {
      std::array<std::array<u32, 3>, prime_count> all{};
      for (u32 i = 0; i < prime_count; ++i) {
        for (u32 limb = 0; limb < 3; ++limb) all[i][limb] = (Huge{1} << 96) / primes[i] >> 32 * limb;
      }
      return all;
    }();
    const u32 q = value = primes[index];
    u32 root = 0;
    for (u32 base = 2; fhe::power_vartime(root, degree, q) != q - 1; ++base) {
      root = fhe::power_vartime(base, (q - 1) / (2 * degree), q);
    }
    for (u32 i = 0, power = 1; i < degree; ++i, power = fhe::multiply_vartime(power, root, q)) {
      // root^-(N - i) = -root^i, and negating a factor complements its quotient.
      const u32 at = reversed(i), mirrored = reversed((degree - i) % degree);
      forward_[0][at] = power, forward_[1][at] = fhe::factor_of(power, q).quotient;
      inverse_[0][mirrored] = q - power, inverse_[1][mirrored] = ~forward_[1][at];
    }
    unscale_ = fhe::factor_of(fhe::invert_vartime(degree, q), q);
    crt_ = fhe::factor_of(fhe::invert_vartime(cofactors[index], q), q);
    reciprocal_ = reciprocals[index];
  }

  // From coefficients below 4q to values below 28q, since each layer adds at most 2q. 32q fits in 32 bits.
  [[gnu::noinline]] void forward(u32* row) const {
    const u32x4 q = splat(value), twice = q + q;
    const auto split = [&](u32x4& x, u32x4& y, Factors root) {
      const u32x4 product = multiply_lazy(y, root, q);
      y = x + twice - product, x += product;
    };
    fhe::transform(
        row, degree, {forward_[0], forward_[1]}, [&](u32 at) { return read(row + at); }, split,
        [](u32, u32x4 x) { return x; });
  }

  // From values below 4q to N times the coefficients, also below 4q.
  [[gnu::noinline]] void unscaled_inverse(u32* row) const {
    const fhe::Roots roots{inverse_[0], inverse_[1]};
    const u32x4 q = splat(value), four = q << 2, eight = q << 3;
    const auto join = [&](u32x4& x, u32x4& y, Factors root, u32x4 bound) {
      const u32x4 difference = x + bound - y;
      x += y, y = multiply_lazy(difference, root, q);
    };
    const auto join_twice = [&](u32x4* v, Factors outer, Factors left, Factors right) {
      join(v[0], v[1], left, four), join(v[2], v[3], right, four);
      join(v[0], v[2], outer, eight), join(v[1], v[3], outer, eight);
      v[0] = trim(trim(v[0], eight), four);
    };
    for (u32 g = degree / 4, *at = row; g < degree / 2; g += 4, at += 16) {
      u32x4 v[4] = {read(at), read(at + 4), read(at + 8), read(at + 12)};
      lanes::transpose(v);
      join_twice(v, roots.four(g), roots.alternate<0>(2 * g), roots.alternate<1>(2 * g));
      lanes::transpose(v);
      for (u32 i = 0; i < 4; ++i) write(at + 4 * i, v[i]);
    }
#pragma unroll
    for (u32 gap = 4; gap < degree; gap *= 4) {
      for (u32 g = degree / gap / 4, *start = row; start < row + degree; ++g, start += 4 * gap) {
        const Factors outer = roots.one(g), left = roots.one(2 * g), right = roots.one(2 * g + 1);
#pragma nounroll
        for (u32* at = start; at < start + gap; at += 4) {
          u32x4 v[4] = {read(at), read(at + gap), read(at + 2 * gap), read(at + 3 * gap)};
          join_twice(v, outer, left, right);
          for (u32 i = 0; i < 4; ++i) write(at + i * gap, v[i]);
        }
      }
    }
  }

  // From values below 4q to coefficients below q.
  void inverse(u32* row) const {
    unscaled_inverse(row);
    scale(row, unscale_);
  }

  // Takes any 32-bit values to their residues.
  void reduce(u32* row) const { scale(row, fhe::factor_of(1, value)); }

  // What coefficients that come from `unscaled_inverse` must be multiplied by for `add_weighted`.
  u32 unscaled_weight() const { return fhe::multiply_vartime(unscale_.value, crt_.value, value); }

  // Adds this prime's share of x * 2^64 / M. Over all the primes, that is less than 5 units too low.
  void add_words(u32* row, u64* words) const {
    scale(row, crt_);
    add_weighted(row, words);
  }

  // The same for coefficients below 4q that have been multiplied by (M / q)^-1 already.
  void add_weighted(const u32* row, u64* words) const {
    const u32x4 q = splat(value);
    const u32x4 fraction = splat(reciprocal_[0]), low = splat(reciprocal_[1]), high = splat(reciprocal_[2]);
    for (const u32* end = row + degree; row < end; row += 4, words += 4) {
      const u32x4 y = trim(trim(read(row), q + q), q);
      const u32x4 carried = fhe::high_words(fhe::multiply_wide(y, fraction)), top = y * high;
      const fhe::Wide middle = fhe::multiply_wide(y, low);
      const u64x2 first = (u64x2)__builtin_shufflevector(carried, top, 0, 4, 1, 5) + middle.low;
      const u64x2 second = (u64x2)__builtin_shufflevector(carried, top, 2, 6, 3, 7) + middle.high;
      store(words, load<u64x2>(words) + first), store(words + 2, load<u64x2>(words + 2) + second);
    }
  }

  u32 value;

 private:
  static u32 reversed(u32 index) { return __builtin_bitreverse32(index) >> 20; }

  void scale(u32* row, fhe::Factor factor) const {
    const u32x4 q = splat(value);
    const Factors factors = fhe::splat(factor);
    for (u32* at = row; at < row + degree; at += 4) write(at, trim(multiply_lazy(read(at), factors, q), q));
  }

  fhe::Factor unscale_, crt_;
  // floor(2^96 / q), lowest word first.
  std::array<u32, 3> reciprocal_;
  alignas(64) Residues forward_[2], inverse_[2];
};

struct Ring {
  void set_up() {
    for (u32 index = 0; index < prime_count; ++index) primes[index].set_up(index);
  }

  Prime primes[prime_count];
};

// The uniform half of encryption number `nonce`, transformed, modulo one prime. The seed is public.
inline void draw_uniform(const u8* seed, u32 nonce, u32 index, u32* row) {
  u32 filled = 0;
  for (u32 quad = 0; filled < degree; ++quad) {
    u32x4 words[16];
    chacha::quad(seed, u64{index} << 32 | nonce, quad, words);
    for (u32 i = 0; i < 64 && filled < degree; ++i) {
      row[filled] = words[i % 16][i / 16] & ((1u << prime_bits[index]) - 1);
      filled += row[filled] < primes[index];
    }
  }
}

// Substitutes X^power for X, for an odd power. X^N is -1.
template <typename Unsigned>
void substitute(const Unsigned* from, u32 power, Unsigned* to) {
  for (u32 i = 0, position = 0; i < degree; ++i, position += power) {
    const Unsigned sign = Unsigned{0} - (position / degree & 1);
    to[position % degree] = (from[i] ^ sign) - sign;
  }
}

}  // namespace pir
