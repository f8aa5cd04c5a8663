// Points of edwards25519, four at a time.
#pragma once

#include "common/edwards.hpp"
#include "curve/field.hpp"
#include "curve/scalar.hpp"

namespace curve {

using edwards::element_bytes, edwards::item_of_lane;

struct Curve {
  using Fe = curve::Fe;
  using Sum = Field<2>;
  using Scalar = curve::Scalar;
  static constexpr u32 scalar_bits = 253;
  static constexpr const Fe &zero = curve::zero, &one = curve::one, &d = curve::d, &two_d = curve::two_d;
  static constexpr Fe half{"3ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7"};
};

using Point = edwards::Point<Curve>;
using Kept = edwards::Kept<Curve>;

// Hisil, Wong, Carter and Dawson 2008, section 3.3.
// Four squarings and three products each time, and one more product at the end.
void double_times(Point& point, int times);

// Multiplies each lane by half of its own scalar, in constant time. The encoder doubles it again.
Point multiply_by_halves(const Point& point, const Scalar* const (&scalars)[lane_count]);

}  // namespace curve
