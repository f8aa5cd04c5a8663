// Multiplication and squaring modulo 2^255 - 19, where nearly all of the time goes.
//
// Column k of a product is the sum of a[i] b[k - i]. One dot product gives two of its terms: it takes
// the pair (a[2i], a[2i + 1]) and the crossed pair (b[j], b[j - 1]), for k = 2i + j.
#include <array>

#include "common/unrolled.hpp"
#include "curve/limbs.hpp"

namespace curve::limbs {
namespace {

// Sums may wrap on the way. A finished column fits 32 signed bits.
using Column = u32 __attribute__((vector_size(16)));

// The low half of each lane from one vector, and the high half from another.
INLINE inline v128_t blend(v128_t low, v128_t high) {
  return wasm_i16x8_shuffle(low, high, 0, 9, 2, 11, 4, 13, 6, 15);
}

// Limbs j and j - 1, with zeros beyond both ends.
template <std::size_t Pairs>
INLINE inline v128_t crossed(const std::array<v128_t, Pairs>& pairs, u32 j) {
  const u32 i = j / 2;
  if (j % 2 == 1) return wasm_i16x8_shuffle(pairs[i], pairs[i], 1, 0, 3, 2, 5, 4, 7, 6);
  return blend(i < Pairs ? pairs[i] : v128_t{}, i > 0 ? pairs[i - 1] : v128_t{});
}

// The barrier keeps a column's sum in one chain, which needs one register.
INLINE inline void accumulate(Column& sum, bool is_first, v128_t left, v128_t right) {
  const Column terms = wasm_i32x4_dot_i16x8(left, right);
  sum = is_first ? terms : opaque(sum + terms);
}

INLINE inline Column carry_of(Column sum) { return wasm_i32x4_shr(sum, limb_bits); }

// With 648 added in fold(), a column loses 2,048 * (2^13 - 1), and the sum over all columns telescopes.
constexpr u32 telescoped_loss = 2048 * (wrap_factor - 1);

class Reducer {
 public:
  // What column k gets from columns k + 20 and k + 19: the low 16 bits of one and the high 16 of the other.
  // Making the low half signed takes 608 * 2^15 from the column, and digits_of() takes 2^12 more.
  INLINE Column fold(Column above, Column below) const {
    return wasm_i32x4_dot_i16x8(wasm_i16x8_add(blend(above, below), fold_bias_), fold_factors_);
  }

  // The digits of two columns, moved from [0, 2^13) to [-2^12, 2^12).
  INLINE v128_t digits_of(Column even, Column odd) const {
    return wasm_i16x8_sub(blend(even, odd << 16) & digit_mask_, digit_bias_);
  }

 private:
  const v128_t fold_bias_ = held<1 << 15, 648>();
  const v128_t fold_factors_ = held<wrap_factor, wrap_factor << (16 - limb_bits)>();
  const v128_t digit_mask_ = held<limb_radix - 1>();
  const v128_t digit_bias_ = held<limb_radix / 2>();
};

// Reduces columns 0 to 38. The chain of carries starts and ends at limb 18, so it need not go round twice.
// Its last carry is at most 33, and stays in limb 19.
INLINE inline void reduce(Limbs& out, auto column) {
  const Reducer reducer;
  const Column c37 = column(37), c38 = column(38);
  const Column c18 = column(18) + reducer.fold(c38, c37);
  const Column c19 = column(19) + reducer.fold(Column{}, c38) + carry_of(c18);
  Column carried = wasm_u32x4_splat(telescoped_loss);
  Column below{}, previous;
  unrolled<18>([&](int k) INLINE {
    const Column above = k == 0 ? column(20) + carry_of(c19) : k == 17 ? c37 : column(k + 20);
    const Column sum = opaque(column(k) + reducer.fold(above, below)) + carried;
    if (k % 2 == 1) out.pair[k / 2] = reducer.digits_of(previous, sum);
    carried = carry_of(sum);
    below = above;
    previous = sum;
  });
  const Column top = c18 % limb_radix + carried;
  out.pair[pair_count - 1] = wasm_i16x8_add(reducer.digits_of(top, c19), carry_of(top) << 16);
}

constexpr int half_pairs = pair_count / 2;

// Engines keep volatile accesses in order. Without them V8 starts every column at once, and spills most.
template <int Pairs>
INLINE inline std::array<v128_t, Pairs> read(const volatile v128_t* from) {
  std::array<v128_t, Pairs> pairs;
  unrolled<Pairs>([&](int i) INLINE { pairs[i] = from[i]; });
  return pairs;
}

// Hands over the 19 columns of a product of ten limbs by ten. Taking the even columns first and then the
// odd ones, all operands fit the 16 registers of x64.
INLINE inline void half_product(const std::array<v128_t, half_pairs>& left, const volatile v128_t* b,
                                auto take) {
  unrolled<2>([&](auto parity) INLINE {
    const auto right = read<half_pairs>(b);
    unrolled<10 - parity>([&](int step) INLINE {
      const int k = 2 * step + parity;
      Column sum{};
      unrolled<half_pairs>([&](int n) INLINE {
        const int j = k - 2 * n;
        if (j >= 0 && j <= 2 * half_pairs)
          accumulate(sum, n == 0 || j > 2 * half_pairs - 2, left[n], crossed(right, j));
      });
      take(k, sum);
    });
  });
}

}  // namespace

// Karatsuba: with x = 2^130 and the products L, H and M of the low halves, the high halves and their sums,
// a b = (1 - x)(L - x H) + x M. That is 165 dot products in place of 210.
void multiply(Limbs& out, const Limbs& a, const Limbs& b) {
  volatile Column outer[29];   // L - x H, with the sign of columns 19 and up reversed
  volatile Column middle[19];  // columns 10 to 28 of the product
  volatile v128_t b_sum[half_pairs];

  half_product(read<half_pairs>(a.pair), b.pair, [&](int k, Column low) INLINE { outer[k] = low; });
  auto left = read<half_pairs>(a.pair + half_pairs);
  half_product(left, b.pair + half_pairs,
               [&](int k, Column high) INLINE { outer[k + 10] = k < 9 ? outer[k + 10] - high : high; });

  const auto a_low = read<half_pairs>(a.pair);
  unrolled<half_pairs>([&](int i) INLINE { left[i] = wasm_i16x8_add(left[i], a_low[i]); });
  unrolled<half_pairs>([&](int i) INLINE {
    b_sum[i] = wasm_i16x8_add(read<1>(b.pair + i)[0], read<1>(b.pair + half_pairs + i)[0]);
  });
  half_product(left, b_sum, [&](int k, Column sums) INLINE {
    middle[k] = k < 9 ? sums + (outer[k + 10] - outer[k]) : sums - (outer[k + 10] + outer[k]);
  });

  reduce(out, [&](int k) INLINE -> Column {
    return k < 10 ? outer[k] : k < 29 ? middle[k - 10] : outer[k - 10];
  });
}

// Each product of two different limbs is taken once, and doubled: 120 dot products.
void square(Limbs& out, const Limbs& a) {
  const auto pairs = read<pair_count>(a.pair);
  std::array<v128_t, pair_count> twice;
  unrolled<pair_count>([&](int i) INLINE { twice[i] = wasm_i16x8_add(pairs[i], opaque(pairs[i])); });
  reduce(out, [&](int k) INLINE {
    Column sum{};
    unrolled<pair_count>([&](int i) INLINE {
      const int j = k - 2 * i;
      if (j < 2 * i || j > limb_count) return;
      const bool is_first = i == 0 || j > limb_count - 2;
      if (j == 2 * i) {
        accumulate(sum, is_first, pairs[i], blend(pairs[i], v128_t{}));
      } else {
        const v128_t left = j == 2 * i + 1 ? pairs[i] : j == 2 * i + 2 ? blend(twice[i], pairs[i]) : twice[i];
        accumulate(sum, is_first, left, crossed(pairs, j));
      }
    });
    return sum;
  });
}

}  // namespace curve::limbs
