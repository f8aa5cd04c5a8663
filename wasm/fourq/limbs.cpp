// Products modulo 2^127 - 1, where nearly all of the time goes.
//
// One dot product gives two terms of a column. Pair m of one factor meets pair n of the other either
// straight, for column m + n, or with its halves swapped, for column (m + n + 5) mod 10.
#include "fourq/limbs.hpp"

#include <array>

#include "common/unrolled.hpp"

namespace fourq::limbs {
namespace {

// Sums may wrap on the way. A finished column fits 32 signed bits.
using Column = u32 __attribute__((vector_size(16)));
using Pairs = std::array<v128_t, pair_count>;
// Engines keep volatile accesses in order. Without them V8 starts every column at once, and spills most.
using Columns = volatile Column[limb_count];

// Two halves in every lane, read from memory. Recent V8 would rebuild a literal at each of its uses.
template <int Low, int High>
INLINE inline v128_t held() {
  static constexpr i32 both = High << 16 | u16(Low);
  static constexpr v128_t lanes{both, both, both, both};
  return *static_cast<const volatile v128_t*>(&lanes);
}

INLINE inline v128_t read(const volatile v128_t* from, int pair) { return from[pair]; }

INLINE inline Pairs pairs_of(auto pair) {
  Pairs pairs;
  unrolled<pair_count>([&](int i) INLINE { pairs[i] = pair(i); });
  return pairs;
}

INLINE inline Pairs read(const v128_t* a) {
  return pairs_of([&](int i) INLINE { return read(a, i); });
}

// The real part plus the imaginary one, and minus it.
INLINE inline Pairs parts_added(const v128_t* a) {
  return pairs_of([&](int i) INLINE { return wasm_i16x8_add(read(a, i), read(a, pair_count + i)); });
}
INLINE inline Pairs parts_subtracted(const v128_t* a) {
  return pairs_of([&](int i) INLINE { return wasm_i16x8_sub(read(a, i), read(a, pair_count + i)); });
}

INLINE inline v128_t twice(v128_t pair) { return wasm_i16x8_add(pair, opaque(pair)); }
INLINE inline v128_t swapped(v128_t pair) { return wasm_i16x8_shuffle(pair, pair, 1, 0, 3, 2, 5, 4, 7, 6); }

// The low half of each lane of two vectors, as a pair.
INLINE inline v128_t paired(Column low, Column high) {
  return wasm_i16x8_shuffle(low, high << 16, 0, 9, 2, 11, 4, 13, 6, 15);
}

// A limb, negated and widened.
template <int Slot>
INLINE inline Column negated_limb(const v128_t* a) {
  return wasm_i32x4_dot_i16x8(read(a, Slot % pair_count), Slot < pair_count ? held<-1, 0>() : held<0, -1>());
}

// Each column starts at half its limb's range, which reduce() takes off again to leave a signed limb.
constexpr auto bias = [](auto slot) INLINE -> Column { return held<1 << (bits_in(slot) - 1), 0>(); };

INLINE inline auto bias_less(const v128_t* less) {
  return [=](auto slot) INLINE { return bias(slot) + negated_limb<slot>(less); };
}

INLINE inline auto from(const Columns& columns) {
  return [&](int slot) INLINE -> Column { return columns[slot]; };
}

enum Sign { plus, minus };

// out = start ± left right, in 50 dot products. From one column to the next, only one of the five forms of
// `right` changes, so all operands fit the 16 registers of x64.
template <Sign Sign = plus>
INLINE inline void product(Columns& out, auto start, const Pairs& left, const volatile v128_t* right) {
  const v128_t high_doubled = held<1, 2>();
  const auto straight = [&](int n) INLINE { return wasm_i16x8_mul(read(right, n), high_doubled); };
  Pairs forms = pairs_of(straight);
  unrolled<limb_count>([&](auto step) INLINE {
    constexpr int slot = (step + 4) % limb_count;
    if (slot == 0) forms = pairs_of([&](int n) INLINE { return twice(forms[n]); });
    if (slot < 4) forms[slot % pair_count] = straight(slot);
    if (slot > 4) forms[slot % pair_count] = swapped(read(right, slot - pair_count));
    Column sum = start(std::integral_constant<int, slot>{});
    unrolled<pair_count>([&](int n) INLINE {
      const Column terms = wasm_i32x4_dot_i16x8(left[(slot + pair_count - n) % pair_count], forms[n]);
      // The barrier keeps the sum in one chain, which needs one register.
      sum = opaque(Sign == plus ? sum + terms : sum - terms);
    });
    out[slot] = sum;
  });
}

// out = start + a^2. Each product of two different pairs is taken once, and doubled: 30 dot products.
INLINE inline void squared(Columns& out, auto start, const v128_t* a) {
  const Pairs pairs = read(a);
  const v128_t high_doubled = held<1, 2>();
  unrolled<limb_count>([&](auto slot) INLINE {
    Column once = start(slot), doubled{};
    unrolled<pair_count>([&](int m) INLINE {
      const int n = (slot + pair_count - m) % pair_count;
      if (m > n) return;
      const v128_t left = m < n ? twice(pairs[m]) : pairs[m];
      const v128_t right = m + n == slot ? wasm_i16x8_mul(pairs[n], high_doubled) : swapped(pairs[n]);
      (m + n > slot ? doubled : once) += Column(wasm_i32x4_dot_i16x8(left, right));
    });
    out[slot] = once + doubled + doubled;
  });
}

template <int Pair>
INLINE inline v128_t signed_limbs(Column low, Column high) {
  constexpr int low_range = 1 << bits_in(Pair), high_range = 1 << bits_in(Pair + pair_count);
  return wasm_i16x8_sub(paired(low, high) & held<low_range - 1, high_range - 1>(),
                        held<low_range / 2, high_range / 2>());
}

// Two chains of carries run side by side, from limb 0 and from limb 5. Each ends in the other's first
// limb, and what that cannot hold stays in the second.
INLINE inline void reduce(v128_t* out, auto column) {
  Column sums[limb_count];
  const auto carry_of = [&](int limb) INLINE -> Column {
    return wasm_i32x4_shr(sums[slot_of(limb)], bits_in(slot_of(limb)));
  };
  unrolled<pair_count>([&](auto step) INLINE {
    unrolled<2>([&](auto chain) INLINE {
      constexpr int limb = step + chain * pair_count;
      sums[slot_of(limb)] = column(std::integral_constant<int, slot_of(limb)>{});
      if constexpr (step > 0) sums[slot_of(limb)] += carry_of(limb - 1);
    });
    constexpr int pair = slot_of(step) % pair_count;
    if (step > 1) out[pair] = signed_limbs<pair>(sums[pair], sums[pair + pair_count]);
  });
  const Column mask = held<(1 << 13) - 1, 0>();
  sums[0] = (sums[0] & mask) + carry_of(9);
  sums[5] = (sums[5] & mask) + carry_of(4);
  out[0] = signed_limbs<0>(sums[0], sums[5]);
  out[3] = wasm_i16x8_add(signed_limbs<3>(sums[3], sums[8]), paired(carry_of(0), carry_of(5)));
}

INLINE inline auto from_less(const Columns& columns, const v128_t* less) {
  return [&columns, less](auto slot) INLINE { return columns[slot] + negated_limb<slot>(less); };
}

// With a + b i and c + d i, the real part is (a + b) c - (c + d) b, and the imaginary one
// (a + b) c - (c - d) a. Only `right` is ever doubled, so the sums are on the left.
INLINE inline void complex_product(Columns& real, Columns& imaginary, const v128_t* a, const v128_t* b,
                                   bool conjugate) {
  product(real, bias, parts_added(a), b);
  product<minus>(imaginary, from(real), conjugate ? parts_added(b) : parts_subtracted(b), a);
  product<minus>(real, from(real), conjugate ? parts_subtracted(b) : parts_added(b), a + pair_count);
}

// (a + b)(a - b), and 2 a b.
INLINE inline void complex_squared(Columns& real, Columns& imaginary, const v128_t* a) {
  volatile v128_t difference[pair_count];
  const Pairs subtracted = parts_subtracted(a);
  unrolled<pair_count>([&](int i) INLINE { difference[i] = subtracted[i]; });
  product(real, bias, parts_added(a), difference);
  product(imaginary, bias, pairs_of([&](int i) INLINE { return twice(read(a, i)); }), a + pair_count);
}

}  // namespace

void carry(v128_t* out, const v128_t* a) {
  Columns columns;
  unrolled<limb_count>([&](auto slot) INLINE { columns[slot] = bias(slot) - negated_limb<slot>(a); });
  reduce(out, from(columns));
}

void multiply(v128_t* out, const v128_t* a, const v128_t* b) {
  Columns columns;
  product(columns, bias, read(a), b);
  reduce(out, from(columns));
}

void multiply_less(v128_t* out, const v128_t* a, const v128_t* b, const v128_t* less) {
  Columns columns;
  product(columns, bias_less(less), read(a), b);
  reduce(out, from(columns));
}

void square(v128_t* out, const v128_t* a) {
  Columns columns;
  squared(columns, bias, a);
  reduce(out, from(columns));
}

void norm(v128_t* out, const v128_t* a) {
  Columns columns;
  squared(columns, bias, a);
  squared(columns, from(columns), a + pair_count);
  reduce(out, from(columns));
}

void complex_multiply(v128_t* out, const v128_t* a, const v128_t* b) {
  Columns real, imaginary;
  complex_product(real, imaginary, a, b, false);
  reduce(out + pair_count, from(imaginary));
  reduce(out, from(real));
}

void complex_multiply_less(v128_t* out, const v128_t* a, const v128_t* b, const v128_t* less) {
  Columns real, imaginary;
  complex_product(real, imaginary, a, b, false);
  reduce(out + pair_count, from_less(imaginary, less + pair_count));
  reduce(out, from_less(real, less));
}

void complex_multiply_conjugate(v128_t* out, const v128_t* a, const v128_t* b) {
  Columns real, imaginary;
  complex_product(real, imaginary, a, b, true);
  reduce(out + pair_count, from(imaginary));
  reduce(out, from(real));
}

void complex_square(v128_t* out, const v128_t* a) {
  Columns real, imaginary;
  complex_squared(real, imaginary, a);
  reduce(out, from(real));
  reduce(out + pair_count, from(imaginary));
}

void complex_square_less(v128_t* out, const v128_t* a, const v128_t* less) {
  Columns real, imaginary;
  complex_squared(real, imaginary, a);
  reduce(out, from_less(real, less));
  reduce(out + pair_count, from_less(imaginary, less + pair_count));
}

}  // namespace fourq::limbs
