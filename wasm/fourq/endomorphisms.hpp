// Multiplication by a scalar in 64 steps, through the endomorphisms phi and psi (Costello and Longa 2015).
// A scalar is split so that k P = a1 P + a2 phi(P) + a3 psi(P) + a4 psi(phi(P)), with 64 bits in each part.
#pragma once

#include "fourq/curve.hpp"

namespace fourq {

// P, phi(P), psi(P) and psi(phi(P)).
using Images = std::array<Point, 4>;

Images images_of(const Cleared& cleared);

// Entry j of a table is P, plus image i + 1 for each bit i that is set in j.
constexpr u32 table_entries = 8;

// Each lane's scalar as a sum of 2^step times a table's entry or its negative. The last entry is positive.
struct Digits {
  static constexpr int step_count = 64;

  explicit Digits(const Scalar (&scalars)[lane_count]);
  explicit Digits(const Scalar& scalar) : Digits({scalar, scalar, scalar, scalar}) {}

  v128_t entry[step_count + 1];
  Mask is_negative[step_count];
};

// In constant time, by the complete Edwards formulas.
Point multiply(const Cleared& cleared, const Digits& digits);

}  // namespace fourq
