// Multiples of one public point by secret scalars, from a table: one addition a window, and no doubling.
#pragma once

#include "common/edwards.hpp"

namespace edwards {

template <typename Curve>
class FixedBase {
 public:
  // The point must be the same in every lane.
  [[gnu::noinline]] void build(const Point<Curve>& point) {
    fill_projective(point);
    make_affine();
  }

  // Adds each lane's own multiple of the point to `sum`, or subtracts it, in constant time.
  [[gnu::noinline]] void add_multiples(Point<Curve>& sum, const Curve::Scalar (&scalars)[lane_count],
                                       bool subtract) const {
    // Word i + 1 is word i of each scalar, between zeros.
    lanes::u32x4 words[10] = {};
    for (u32 i = 0; i < 8; i++) {
      words[i + 1] =
          lanes::u32x4{scalars[0].word[i], scalars[1].word[i], scalars[2].word[i], scalars[3].word[i]};
    }
    const Mask flipped = wasm_i32x4_splat(-i32{subtract});
#pragma nounroll
    for (u32 window = 0; window < window_count; window++) {
      const u32 bit = window * window_bits + 31;
      const auto bits = words[bit / 32] >> bit % 32 | words[bit / 32 + 1] << 1 << (31 - bit % 32);
      const v128_t digits = signed_digit(v128_t(bits), window_bits);
      add_to(sum, negate_if((digits >> 31) ^ flipped, multiple(rows_[window], wasm_i32x4_abs(digits))));
    }
  }

 private:
  using Fe = Curve::Fe;
  using Entry = AffineAddend<Curve>;

  static constexpr u32 window_bits = 5;
  static constexpr u32 window_count = Curve::scalar_bits / window_bits + 1;
  static constexpr u32 row_entries = (1 << (window_bits - 1)) / lane_count;

  // Lane l of entry e of row w is (4 e + l + 1) 2^(w window_bits) times the point.
  using Row = Entry[row_entries];

  // Reads the whole row. A swizzle hands each lane any of an entry's four lanes, or zero for an index
  // past them, within a register.
  [[gnu::noinline]] static Entry multiple(const Row& row, v128_t sizes) {
    v128_t indices[row_entries];
    const v128_t first_byte = (sizes - 1) << 2 & 0xff;
    const v128_t bytes = wasm_i32x4_mul(first_byte, wasm_i32x4_splat(0x01010101)) | 0x03020100;
    for (u32 entry = 0; entry < row_entries; entry++)
      indices[entry] = wasm_i8x16_sub(bytes, wasm_u8x16_splat(16 * entry));
    Entry out;
#pragma unroll 2
    for (u32 i = 0; i < vector_count<Entry>; i++) {
      v128_t found = wasm_i32x4_splat(0);
      for (u32 entry = 0; entry < row_entries; entry++)
        found |= wasm_i8x16_swizzle(vectors_of(row[entry])[i], indices[entry]);
      vectors_of(out)[i] = found;
    }
    // A size of zero has found nothing, and stands for the identity.
    const Mask is_identity = wasm_i32x4_eq(sizes, wasm_i32x4_splat(0));
    for (u32 i = 0; i < vector_count<Fe>; i++) {
      const v128_t half = vectors_of(Curve::half)[i] & is_identity;
      vectors_of(out.y_plus_x)[i] |= half;
      vectors_of(out.y_minus_x)[i] |= half;
    }
    return out;
  }

  // Leaves x, y and z in the three places of each entry.
  void fill_projective(Point<Curve> power) {
#pragma nounroll
    for (Row& row : rows_) {
      const Point<Curve> once = power;
      double_times(power, 1);
      // (1, 2, 1, 2) + (0, 0, 2, 2).
      Point<Curve> sum = blend(wasm_i32x4_const(-1, 0, -1, 0), once, power);
      add_to(sum, to_addend(blend(wasm_i32x4_const(-1, -1, 0, 0), Point<Curve>::identity(), power)));
      double_times(power, 1);
      const Addend<Curve> four_times = to_addend(power);
#pragma nounroll
      for (u32 entry = 0; entry < row_entries; entry++) {
        if (entry > 0) add_to(sum, four_times);
        row[entry] = {sum.x, sum.y, sum.z};
      }
      double_times(power, window_bits - 2);
    }
  }

  // All entries share one inversion. On the way up, x and y take on the product of the z before them.
  void make_affine() {
    Fe product = Curve::one;
#pragma nounroll
    for (u32 i = 0; i < window_count * row_entries; i++) {
      auto& [x, y, z] = rows_[i / row_entries][i % row_entries];
      multiply(x, x, product);
      multiply(y, y, product);
      multiply(product, product, z);
    }
    Fe inverse = invert(product);
#pragma nounroll
    for (u32 i = window_count * row_entries; i-- > 0;) {
      Entry& entry = rows_[i / row_entries][i % row_entries];
      const auto [x, y, z] = entry;
      entry = to_affine_addend<Curve>(x * inverse, y * inverse);
      multiply(inverse, inverse, z);
    }
  }

  Row rows_[window_count];
};

}  // namespace edwards
