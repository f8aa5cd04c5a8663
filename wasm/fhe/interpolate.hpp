// Polynomials modulo t through given points, in time quadratic in their number.
#pragma once

#include "fhe/plain-field.hpp"

namespace fhe {

// Every step takes this many roots or coefficients at once, and reduces their sum of products once.
constexpr u32 block = 4;

// Arrays are padded to whole blocks, with room for one more coefficient.
constexpr u32 padded(u32 count) { return floor_div(count, block) * block + block; }

// The count + 1 coefficients of the product of (X - x_i), highest first, so the first is 1.
// It writes zeros around them: `block` numbers before `product`, and up to padded(count) + block after it.
void multiply_roots(PlainField field, const double* xs, u32 count, double* product);

// The numbers in an Interpolator's memory: 2 * lists + block + 3 arrays, and a block on each side of the
// last.
constexpr u32 interpolator_numbers(u32 capacity, u32 lists) {
  return (2 * lists + block + 3) * padded(capacity) + 2 * block;
}

// Lagrange's formula for several lists of values at the same points.
class Interpolator {
 public:
  Interpolator(u32 t, u32 capacity, u32 lists, double* memory);

  void set_x(u32 point, u32 x) { xs_[point] = field_.reduce<double>(x); }
  void set_value(u32 point, u32 list, u32 value) {
    values_[list * stride_ + point] = field_.reduce<double>(value);
  }

  // Takes the first `count` points, whose x must differ.
  void solve(u32 count);

  // Of size at most t / 2 + 1, for an exponent below `count`.
  u32 coefficient(u32 list, u32 exponent) const { return word_of(coefficients_[list * stride_ + exponent]); }

 private:
  void evaluate_derivative(u32 count);
  void weigh(u32 count);

  PlainField field_;
  u32 lists_, stride_;
  double *xs_, *derivative_, *rows_, *values_, *coefficients_, *product_;
};

}  // namespace fhe
