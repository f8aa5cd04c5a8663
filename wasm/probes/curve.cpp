// The field on raw limbs. Tests reach its worst cases here, and the benchmark times its floor.
// NOLINTBEGIN(bugprone-suspicious-include): a module links only its own folder.
#include "curve/field.cpp"
#include "curve/limbs.cpp"
#include "curve/product.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace curve;

// Writes a b, a^2 and a carried, and the canonical bytes of a.
KERNEL void curve_field_probe(IN(1) const Limbs* a, IN(1) const Limbs* b, OUT(3) Limbs* out,
                              OUT(1) Encodings* bytes) {
  limbs::multiply(out[0], *a, *b);
  limbs::square(out[1], *a);
  limbs::carry(out[2], *a);
  *bytes = to_bytes(*a);
}

// Runs so many independent products and squarings, each on four lanes.
KERNEL void curve_field_repeat(u32 products, u32 squarings, SCRATCH(1) Limbs* out) {
  while (products-- > 0) limbs::multiply(*out, d, two_d);
  while (squarings-- > 0) limbs::square(*out, d);
}
