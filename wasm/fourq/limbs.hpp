// Integers modulo p = 2^127 - 1, four at a time: one in each 32-bit lane.
//
// An integer is ten signed limbs, and limb j starts at bit ceil(12.7 j). Rounding up adds s tenths of a bit,
// with s = 3 j mod 10, and we call s the limb's slot. Slots s and t multiply into slot (s + t) mod 10, and
// count double when s + t >= 10, since their tenths then make a whole bit. Nothing else is left to reduce.
#pragma once

#include <wasm_simd128.h>

#include "common/kernel.hpp"

namespace fourq::limbs {

constexpr int limb_count = 10;
// Slot s is the low half of each lane of vector s, and slot s + 5 the high half.
constexpr int pair_count = limb_count / 2;

constexpr int slot_of(int limb) { return 3 * limb % limb_count; }
constexpr int first_bit(int limb) { return (127 * limb + 9) / 10; }
constexpr int bits_in(int slot) { return slot < 7 ? 13 : 12; }

// A magnitude of m means that no limb exceeds m times this in size. field.hpp tracks them.
// Limbs 1 and 6 keep the last carry of a reduction, which is at most 2^31 / 2^12 / 2^13 + 1.
constexpr i64 bound_of(int slot) { return (1 << (bits_in(slot) - 1)) + (slot % pair_count == 3 ? 65 : 0); }

// A limb has 16 signed bits. Within a product they must hold twice a factor's limb.
constexpr int max_magnitude = 32'767 / bound_of(3);
constexpr int max_factor_magnitude = max_magnitude / 2;

// What the magnitudes of the products in one column may add up to. A column has 32 signed bits, of which
// 2^20 are left for a carry, the bias and a subtracted limb.
constexpr int max_column_magnitude = [] {
  i64 largest = 0;
  for (int column = 0; column < limb_count; column++) {
    i64 sum = 0;
    for (int s = 0; s < limb_count; s++)
      sum += (s > column ? 2 : 1) * bound_of(s) * bound_of((column - s + limb_count) % limb_count);
    largest = sum > largest ? sum : largest;
  }
  return ((i64{1} << 31) - (1 << 20)) / largest;
}();

// All give magnitude 1, and an output may be an input. `less` is subtracted from the product.
void carry(v128_t* out, const v128_t* a);
void multiply(v128_t* out, const v128_t* a, const v128_t* b);
void multiply_less(v128_t* out, const v128_t* a, const v128_t* b, const v128_t* less);
void square(v128_t* out, const v128_t* a);

// These take complex numbers, as a real part and then an imaginary one.
void norm(v128_t* out, const v128_t* a);
void complex_multiply(v128_t* out, const v128_t* a, const v128_t* b);
void complex_multiply_less(v128_t* out, const v128_t* a, const v128_t* b, const v128_t* less);
void complex_multiply_conjugate(v128_t* out, const v128_t* a, const v128_t* b);
void complex_square(v128_t* out, const v128_t* a);
void complex_square_less(v128_t* out, const v128_t* a, const v128_t* less);

}  // namespace fourq::limbs
