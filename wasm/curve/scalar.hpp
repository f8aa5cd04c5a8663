// Integers modulo the group's order l = 2^252 + 27742317777372353535851937790883648493, in constant time.
#pragma once

#include "common/scalar.hpp"

namespace curve {

constexpr u32 scalar_bytes = 32;

inline constexpr scalars::Words order =
    scalars::from_hex("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed");
using Scalar = scalars::Scalar<order>;

// Inverts non-zero scalars for the price of one inversion. The buffers must not overlap.
void invert_all(const Scalar* scalars, u32 count, Scalar* out);

// A scalar's half modulo l, as a sign and a size below l / 2.
struct Half {
  u32 negative_mask;
  Scalar size;
};

Half halve(const Scalar& a);

}  // namespace curve
