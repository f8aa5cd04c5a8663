// Points of a curve -x^2 + y^2 = 1 + d x^2 y^2, four at a time: one in each 32-bit lane. d is no square,
// so the formulas are complete: no case needs a branch, and z is never zero.
// Hisil, Wong, Carter and Dawson 2008, section 3.1, with a = -1.
//
// `Curve` names the field's elements (Fe, and Sum for a sum of two), the constants zero, one, half, d and
// two_d, and its Scalar with scalar_bits. Its namespace holds the field's operations and double_times.
#pragma once

#include <wasm_simd128.h>

#include <algorithm>

#include "common/lanes.hpp"

namespace edwards {

constexpr u32 lane_count = 4;
constexpr u32 element_bytes = 32;

// All ones or all zeros in each lane.
using Mask = v128_t;

// The item that a lane works on. Past the end of a batch, lanes repeat its last item.
inline u32 item_of_lane(u32 first, u32 lane, u32 count) { return std::min(first + lane, count - 1); }

// Fails with the index of the first refused item, if there is one.
inline Status status_of(Mask refused, u32 first) {
  const u32 lanes = wasm_i32x4_bitmask(refused);
  return lanes == 0 ? Status::ok : failed(first + __builtin_ctz(lanes));
}

// Anything that is made of field elements, as its vectors.
template <typename T>
constexpr u32 vector_count = sizeof(T) / sizeof(v128_t);
template <typename T>
v128_t* vectors_of(T& value) {
  return reinterpret_cast<v128_t*>(&value);
}
template <typename T>
const v128_t* vectors_of(const T& value) {
  return reinterpret_cast<const v128_t*>(&value);
}

// One lane of a T, which has that lane's word of each vector.
template <typename T>
struct Lane {
  u32 word[vector_count<T>];
};

template <typename T>
[[gnu::noinline]] Lane<T> lane_of(const T& value, u32 lane) {
  Lane<T> out;
#pragma unroll 2
  for (u32 i = 0; i < vector_count<T>; i++) out.word[i] = reinterpret_cast<const u32*>(&value)[4 * i + lane];
  return out;
}

template <typename T>
[[gnu::noinline]] T broadcast(const Lane<T>& lane) {
  T out;
  for (u32 i = 0; i < vector_count<T>; i++) vectors_of(out)[i] = wasm_v128_load32_splat(&lane.word[i]);
  return out;
}

// Each lane from one of two values.
template <typename T>
[[gnu::noinline]] T blend(Mask mask, const T& if_set, const T& if_clear) {
  T out;
#pragma nounroll
  for (u32 i = 0; i < vector_count<T>; i++)
    vectors_of(out)[i] = wasm_v128_bitselect(vectors_of(if_set)[i], vectors_of(if_clear)[i], mask);
  return out;
}

// Each lane's own entry of a table. It reads every entry, whatever the indices are.
template <typename T, u32 Entries>
[[gnu::noinline]] T look_up(const T (&table)[Entries], v128_t indices) {
  Mask chosen[Entries];
  for (u32 entry = 0; entry < Entries; entry++)
    chosen[entry] = wasm_i32x4_eq(indices, wasm_i32x4_splat(entry));
  T out;
#pragma nounroll
  for (u32 i = 0; i < vector_count<T>; i++) {
    v128_t found = wasm_i32x4_splat(0);
    for (u32 entry = 0; entry < Entries; entry++) found |= vectors_of(table[entry])[i] & chosen[entry];
    vectors_of(out)[i] = found;
  }
  return out;
}

// Extended coordinates: the point (x / z, y / z), with t = x y / z.
template <typename Curve>
struct Point {
  Curve::Fe x, y, z, t;

  [[gnu::noinline]] static Point identity() { return {Curve::zero, Curve::one, Curve::one, Curve::zero}; }
};

// A point made ready for being added many times.
template <typename Curve>
struct Addend {
  Curve::Sum y_plus_x, y_minus_x, two_z;
  Curve::Fe two_dt;
};

// The same for a point with z = 1, which saves a product. All is halved, so that two_z would be 1.
template <typename Curve>
struct AffineAddend {
  Curve::Fe y_plus_x, y_minus_x, two_dt;
};

template <typename Curve>
[[gnu::noinline]] Addend<Curve> to_addend(const Point<Curve>& point) {
  return {point.y + point.x, point.y - point.x, point.z + point.z, point.t * Curve::two_d};
}

template <typename Curve>
[[gnu::noinline]] AffineAddend<Curve> to_affine_addend(const typename Curve::Fe& x,
                                                       const typename Curve::Fe& y) {
  return {(y + x) * Curve::half, (y - x) * Curve::half, x * y * Curve::d};
}

template <typename Curve>
[[gnu::noinline]] Addend<Curve> negate_if(Mask mask, const Addend<Curve>& addend) {
  return {select(mask, addend.y_minus_x, addend.y_plus_x), select(mask, addend.y_plus_x, addend.y_minus_x),
          addend.two_z, negate_if(mask, addend.two_dt)};
}

template <typename Curve>
[[gnu::noinline]] AffineAddend<Curve> negate_if(Mask mask, const AffineAddend<Curve>& addend) {
  return {select(mask, addend.y_minus_x, addend.y_plus_x), select(mask, addend.y_plus_x, addend.y_minus_x),
          negate_if(mask, addend.two_dt)};
}

// Eight products, or seven for an affine addend. A doubling does not read t, so an addition before one
// can leave it stale, and save another.
template <typename Curve, template <typename> typename AnyAddend>
[[gnu::noinline]] void add_to(Point<Curve>& sum, const AnyAddend<Curve>& addend, bool needs_t = true) {
  const auto [y_plus_x, y_minus_x] = plus_minus(sum.y, sum.x);
  const auto [h, e] = plus_minus(y_plus_x * addend.y_plus_x, y_minus_x * addend.y_minus_x);
  if constexpr (requires { addend.two_z; }) multiply(sum.z, sum.z, addend.two_z);
  const auto [g, f] = plus_minus(sum.z, sum.t * addend.two_dt);
  multiply(sum.x, e, f);
  multiply(sum.y, g, h);
  multiply(sum.z, f, g);
  if (needs_t) multiply(sum.t, e, h);
}

// A point that has been decoded, and is kept for a proof, which would otherwise take its root again.
template <typename Curve>
using Kept = Lane<AffineAddend<Curve>>;

// Keeps the lanes as points `first` on of a batch.
template <typename Curve>
void keep(const typename Curve::Fe& x, const typename Curve::Fe& y, Kept<Curve>* kept, u32 first, u32 count) {
  const AffineAddend<Curve> addend = to_affine_addend<Curve>(x, y);
#pragma nounroll
  for (u32 i = first; i < std::min(first + lane_count, count); i++) kept[i] = lane_of(addend, i - first);
}

// Booth's recoding: a window of `bits` bits and the bit below it give a digit of size at most
// 2^(bits - 1), with no carry between windows. The top window must end in a zero.
template <typename Integer>
Integer signed_digit(Integer window_and_bit, int bits) {
  const Integer both = window_and_bit & ((2 << bits) - 1);
  return ((both + 1) >> 1) - (both >> bits << bits);
}

}  // namespace edwards
