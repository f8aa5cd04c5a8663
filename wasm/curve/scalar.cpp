#include "curve/scalar.hpp"

namespace curve {
namespace {

// R^2 / a, as a^(l - 2) in Montgomery's form. The exponent is public.
Scalar montgomery_inverse(const Scalar& a) {
  Scalar exponent{order};
  exponent.word[0] -= 2;
  Scalar power = a;
  for (int bit = 251; bit >= 0; bit--) {
    power = montgomery(power, power);
    if (exponent.word[bit / 32] >> bit % 32 & 1) power = montgomery(power, a);
  }
  return power;
}

}  // namespace

// With product = prefix * scalar / R, the scalar's inverse is prefix * (1 / product) / R.
void invert_all(const Scalar* scalars, u32 count, Scalar* out) {
  Scalar product = Scalar::r;
  for (u32 i = 0; i < count; i++) {
    out[i] = product;
    product = montgomery(product, scalars[i]);
  }
  constexpr Scalar unit{{1}};
  Scalar inverse = montgomery(montgomery(montgomery_inverse(product), unit), unit);
  for (u32 i = count; i-- > 0;) {
    out[i] = montgomery(out[i], inverse);
    inverse = montgomery(inverse, scalars[i]);
  }
}

// l is odd, so one of a and l - a is even.
Half halve(const Scalar& a) {
  const u32 odd = opaque(-(a.word[0] & 1));
  const Scalar negated = Scalar{} - a;
  Half half{odd, {}};
  u32 above = 0;
  for (int i = 7; i >= 0; i--) {
    const u32 even = a.word[i] ^ ((a.word[i] ^ negated.word[i]) & odd);
    half.size.word[i] = even >> 1 | above << 31;
    above = even;
  }
  return half;
}

}  // namespace curve
