// Canonical values, words, inverses and square roots in the field.
#include "fourq/field.hpp"

namespace fourq {
namespace {

using limbs::bits_in, limbs::first_bit, limbs::limb_count, limbs::slot_of;

// One limb in each 32-bit lane, in the order of their bits.
using WideLimbs = std::array<v128_t, limb_count>;

// Adds a small number, and leaves a value below 2^127. Returns the multiple of 2^127 that it took off.
[[gnu::noinline]] v128_t propagate(WideLimbs& digits, v128_t carried) {
  unrolled<limb_count>([&](int limb) INLINE {
    carried += digits[limb];
    digits[limb] = carried & ((1 << bits_in(slot_of(limb))) - 1);
    carried >>= bits_in(slot_of(limb));
  });
  return carried;
}

[[gnu::noinline]] void write_canonical(const v128_t* pairs, u32x4* words) {
  WideLimbs digits;
  unrolled<limb_count>([&](int limb) INLINE {
    const v128_t pair = pairs[slot_of(limb) % pair_count];
    digits[limb] = (slot_of(limb) < pair_count ? wasm_i32x4_shl(pair, 16) : pair) >> 16;
  });
  // Two passes bring a + 1 into [0, 2^127), and so a into [-1, p). Two more add p if it is negative.
  v128_t excess = propagate(digits, wasm_i32x4_splat(1));
  excess = propagate(digits, excess);
  excess = propagate(digits, excess - 1);
  propagate(digits, excess);

  u32x4 packed[5] = {};
  unrolled<limb_count>([&](int limb) INLINE {
    const int word = first_bit(limb) / 32, shift = first_bit(limb) % 32;
    packed[word] |= u32x4(digits[limb]) << shift;
    packed[word + 1] |= u32x4(digits[limb]) >> 1 >> (31 - shift);
  });
  unrolled<4>([&](int word) INLINE { words[word] = packed[word]; });
}

Mask are_zero(const u32x4* words) { return (words[0] | words[1] | words[2] | words[3]) == 0; }

[[gnu::noinline]] Fp square_times(const Fp& a, int times) {
  Fp out = square(a);
  while (--times > 0) limbs::square(out.pair, out.pair);
  return out;
}

// a^((p - 3) / 4), that is a^(2^125 - 1): 124 squarings and 9 products. onesN is a^(2^N - 1).
[[gnu::noinline]] Fp power_p34(const Fp& a) {
  const Fp ones2 = square(a) * a;
  const Fp ones3 = square(ones2) * a;
  const Fp ones5 = square_times(ones3, 2) * ones2;
  const Fp ones10 = square_times(ones5, 5) * ones5;
  const Fp ones15 = square_times(ones10, 5) * ones5;
  const Fp ones30 = square_times(ones15, 15) * ones15;
  const Fp ones60 = square_times(ones30, 30) * ones30;
  const Fp ones120 = square_times(ones60, 60) * ones60;
  return square_times(ones120, 5) * ones5;
}

}  // namespace

Fe from_words(const Words& words) {
  return carry(from_pairs<2, 2>([&](int i) INLINE {
    const auto digit = [&](int slot) INLINE {
      // 7 is the inverse of 3 modulo 10, and so leads from a slot to its limb.
      const int bit = first_bit(7 * slot % limb_count), word = i / pair_count * 4 + bit / 32;
      const u32x4 above = bit % 32 + bits_in(slot) > 32 ? words[word + 1] << (32 - bit % 32) : u32x4{};
      return (words[word] >> bit % 32 | above) & ((1 << bits_in(slot)) - 1);
    };
    return digit(i % pair_count) | digit(i % pair_count + pair_count) << 16;
  }));
}

Words to_words(const Fe& a) {
  Words words;
  write_canonical(a.pair, &words[0]);
  write_canonical(a.pair + pair_count, &words[4]);
  return words;
}

Mask is_zero(const v128_t* pairs) {
  u32x4 words[4];
  write_canonical(pairs, words);
  return are_zero(words);
}

Mask sign_of(const Fe& a, u32 bit) {
  const Words words = to_words(a);
  return -((words[bit / 32] | (words[4 + bit / 32] & u32x4(are_zero(&words[0])))) >> bit % 32 & 1);
}

// p - 2 = 4 (p - 3) / 4 + 1.
Fp invert(const Fp& a) { return square_times(power_p34(a), 2) * a; }

Fe invert(const Fe& a) { return conjugate(a) * invert(norm(a)); }

// The ratio is w / n, with n in GF(p). It is a square if the norm of w is one, say of r. With t = Re(w) ± r,
// the square of t + Im(w) i is 2 t w, so it remains to divide by a root of ±2 t n.
Root sqrt_ratio(const Fe& u, const Fe& v) {
  static constexpr Fp root_of_minus_5{"41bf3e0e8a1ffa7a0ec5883a935639b0"};
  Fe ratio;
  multiply_conjugate(ratio, u, v);
  const Fp n = norm(v), ratio_norm = norm(ratio);
  // (p + 1) / 4 = 2^125. For a non-square this is a root of minus the norm, and 2 + i has the norm 5.
  const Fp norm_root = square_times(ratio_norm, 125);
  const Mask was_square = is_zero(square(norm_root) - ratio_norm);
  const Fe w = select(was_square, ratio, ratio * two_plus_i);
  const Fp r = select(was_square, norm_root, norm_root * root_of_minus_5);

  const auto t = real_part(w) + negate_if(is_zero(real_part(w) + r), r);
  const Fp divisor = t * (n + n);
  const Fp inverse_root = power_p34(divisor);
  const Fp x = t * inverse_root, y = imaginary_part(w) * inverse_root;
  // Where the divisor is no square, that was the root of its negative, which a factor of i puts right.
  static constexpr Fp one{"1"};
  return {was_square,
          select(is_zero(square(inverse_root) * divisor - one), from_parts(x, y), from_parts(-y, x))};
}

}  // namespace fourq
