#include "fhe/interpolate.hpp"

#include <algorithm>
#include <array>

namespace fhe {
namespace {

using Block = std::array<double, block>;

LANES_INLINE f64x2 pair(const double* at) { return load<f64x2>(at); }

// The sum of term(j) over a block, as a tree, whose additions need not wait for each other.
template <u32 Count = block, typename Term>
LANES_INLINE f64x2 sum_of(Term term, u32 first = 0) {
  if constexpr (Count == 1) {
    return term(first);
  } else {
    return sum_of<Count / 2>(term, first) + sum_of<Count / 2>(term, first + Count / 2);
  }
}

// One step of Horner's rule at every point: to_i = from_i * x_i + coefficient.
template <bool Reduce = true>
void horner_step(PlainField field, const double* from, const double* xs, u32 count, double coefficient,
                 double* to) {
  for (u32 i = 0; i < count; i += block) {
    f64x2 next[block / 2];
    for (u32 j = 0; j < block / 2; ++j) next[j] = pair(from + i + 2 * j) * pair(xs + i + 2 * j) + coefficient;
    for (u32 j = 0; j < block / 2; ++j) store(to + i + 2 * j, Reduce ? field.reduce(next[j]) : next[j]);
  }
}

// The inner products of `values` with a block of rows.
Block inner_products(PlainField field, const double* rows, u32 stride, const double* values, u32 count,
                     u32 lazy_terms) {
  f64x2 sums[block] = {};
  for (u32 i = 0; i < count;) {
    for (const u32 end = std::min(count, i + 2 * lazy_terms); i < end; i += 2) {
      const f64x2 value = pair(values + i);
      for (u32 j = 0; j < block; ++j) sums[j] += pair(rows + j * stride + i) * value;
    }
    for (f64x2& sum : sums) sum = field.reduce(sum);
  }
  Block totals;
  for (u32 j = 0; j < block; ++j) totals[j] = field.reduce(sums[j][0] + sums[j][1]);
  return totals;
}

}  // namespace

void multiply_roots(PlainField field, const double* xs, u32 count, double* product) {
  std::fill_n(product - block, padded(count) + 2 * block, 0.0);
  product[0] = 1;
  for (u32 first = 0; first < count; first += block) {
    // The product of the next few factors, without its leading 1. A root of 0 changes no coefficient.
    Block factor{};
#pragma unroll
    for (u32 n = 0; n < block; ++n) {
      const double x = first + n < count ? xs[first + n] : 0;
#pragma unroll
      for (u32 j = n; j > 0; --j) factor[j] = field.reduce(factor[j] - factor[j - 1] * x);
      factor[0] = field.reduce(factor[0] - x);
    }
    // Downwards, so that each coefficient is read before it is replaced.
    for (double* at = product + first + block - 1; at > product; at -= 2) {
      store(at, field.reduce(pair(at) + sum_of([&](u32 j) { return pair(at - 1 - j) * factor[j]; })));
    }
  }
}

Interpolator::Interpolator(u32 t, u32 capacity, u32 lists, double* memory)
    : field_(t),
      lists_(lists),
      stride_(padded(capacity)),
      xs_(memory),
      derivative_(xs_ + stride_),
      rows_(derivative_ + stride_),
      values_(rows_ + block * stride_),
      coefficients_(values_ + lists * stride_),
      product_(coefficients_ + lists * stride_ + block) {
  ASSERT(product_ + stride_ + block == memory + interpolator_numbers(capacity, lists));
}

// M'(x_i), where M is the product of all (X - x_i): Horner's rule in x^block, from the powers up to that.
void Interpolator::evaluate_derivative(u32 count) {
  const PlainField field = field_;
  const u32 stride = stride_;
  double *const powers = rows_, *const derivative = derivative_;
  std::copy_n(xs_, padded(count), powers);
  for (u32 j = 1; j < block; ++j)
    horner_step(field, powers + (j - 1) * stride, xs_, count, 0, powers + j * stride);

  std::fill_n(derivative, padded(count), 0.0);
  for (u32 lowest = padded(count - 1); lowest > 0;) {
    lowest -= block;
    Block terms;
    for (u32 j = 0, exponent = lowest + 1; j < block; ++j, ++exponent) {
      terms[j] = field.reduce(*(product_ + count - exponent) * exponent);
    }
    for (u32 i = 0; i < count; i += 2) {
      const auto term = [&](u32 j) {
        const f64x2 power = pair(powers + j * stride + i);
        return j + 1 < block ? power * terms[j + 1] : power * pair(derivative + i) + terms[0];
      };
      store(derivative + i, field.reduce(sum_of(term)));
    }
  }
}

// Divides each value by M'(x_i), with one inversion.
void Interpolator::weigh(u32 count) {
  double* const prefixes = coefficients_;
  double running = 1;
  for (u32 i = 0; i < count; ++i) prefixes[i] = running, running = field_.reduce(running * derivative_[i]);
  running = field_.invert(running);
  for (u32 i = count; i-- > 0;) {
    const double weight = field_.reduce(running * prefixes[i]);
    running = field_.reduce(running * derivative_[i]);
    for (double* value = values_ + i; value < coefficients_; value += stride_)
      *value = field_.reduce(*value * weight);
  }
}

void Interpolator::solve(u32 count) {
  for (u32 list = 0; list < lists_; ++list) values_[list * stride_ + count] = 0;
  multiply_roots(field_, xs_, count, product_);
  evaluate_derivative(count);
  weigh(count);

  // A small t leaves room to reduce only every other row.
  const bool skips = field_.lazy_terms(3) >= 64;
  const u32 lazy_terms = field_.lazy_terms(skips ? 3 : 2);

  // Horner's partial results at x_i are the coefficients of M / (X - x_i), highest first.
  double* const last_row = rows_ + (block - 1) * stride_;
  std::fill_n(last_row, padded(count), 0.0);
  for (u32 first = 0; first < count; first += block) {
    for (u32 j = 0; j < block; ++j) {
      const double* previous = j == 0 ? last_row : rows_ + (j - 1) * stride_;
      const auto step = skips && j % 2 == 0 ? horner_step<false> : horner_step<true>;
      step(field_, previous, xs_, count, product_[first + j], rows_ + j * stride_);
    }
    for (u32 list = 0; list < lists_; ++list) {
      const Block sums = inner_products(field_, rows_, stride_, values_ + list * stride_, count, lazy_terms);
      for (u32 k = first; k < std::min(count, first + block); ++k)
        coefficients_[list * stride_ + count - 1 - k] = sums[k - first];
    }
  }
}

}  // namespace fhe
