// Multiplies a batch of points by one secret scalar. A large batch works in affine coordinates, where a step
// takes two thirds of the products, and all of its points share each inversion.
#pragma once

#include <span>

#include "fourq/endomorphisms.hpp"

namespace fourq {

// Four items of a batch.
struct Group {
  Cleared input;
  // In short Weierstrass coordinates while the batch is at work, and then the result, in Edwards ones.
  Affine point;

  // A division under way: the numerator times the denominator's conjugate, the denominator's norm, and the
  // product of the norms of the groups before this one.
  Fe numerator;
  Fp norm, earlier;
  // What one step keeps between its divisions.
  Complex<3> x_sum;
  Fe slope, x_change;

  Affine table[table_entries];
};

constexpr u32 group_count(u32 items) { return ceil_div(items, lane_count); }

// Takes each group's input to its point, in constant time.
void multiply_all(std::span<Group> groups, const Scalar& scalar);

// The affine way alone. It fails, and leaves no result, if any denominator was zero. All inputs have the
// order N, so only the scalar decides that. A scalar such as 1 does, and a random one all but never.
[[nodiscard]] bool multiply_affine(std::span<Group> groups, const Digits& digits);

}  // namespace fourq
