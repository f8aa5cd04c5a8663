// FourQ on raw limbs, points and scalars. Tests reach its worst cases here, and the benchmark times its
// floor. NOLINTBEGIN(bugprone-suspicious-include): a module links only its own folder.
#include "fourq/batch.cpp"
#include "fourq/curve.cpp"
#include "fourq/endomorphisms.cpp"
#include "fourq/field.cpp"
#include "fourq/limbs.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace fourq;

// Writes a b, a conj(b) and a b - c; c^2 and c^2 - a; the norm of c and c carried; and the words of a.
KERNEL void fourq_field_probe(IN(1) const Fe* a, IN(1) const Fe* b, IN(1) const Fe* c, OUT(7) Fe* out,
                              OUT(1) Words* words) {
  limbs::complex_multiply(out[0].pair, a->pair, b->pair);
  limbs::complex_multiply_conjugate(out[1].pair, a->pair, b->pair);
  limbs::complex_multiply_less(out[2].pair, a->pair, b->pair, c->pair);
  out[3] = square(*c);
  square_less(out[4], *c, *a);
  limbs::norm(out[5].pair, c->pair);
  out[6] = carry(*a);
  *words = to_words(*a);
}

// The map of four field elements, and their roots with whether each was a square.
KERNEL void fourq_map_probe(IN(128) const u8* elements, OUT(128) u8* points, OUT(128) u8* roots,
                            OUT(4) u32* were_squares) {
  const Fe u = from_words(read_words(elements, 0, lane_count));
  write_words(encode(to_affine(map_to_curve(u).point)), points, 0, lane_count);
  const Root root = sqrt_ratio(u, Curve::one);
  write_words(to_words(root.value), roots, 0, lane_count);
  store(were_squares, root.was_square);
}

// Fails if the element does not decode. Otherwise it encodes the point again, and its phi and psi.
KERNEL Status fourq_images_probe(IN(32) const u8* element, OUT(96) u8* images) {
  Affine affine;
  if (wasm_v128_any_true(decode(affine, read_words(element, 0, 1)))) return failed();
  const Images points = images_of({to_point(affine)});
  for (u32 i = 0; i < 3; i++) write_words(encode(to_affine(points[i])), images + 32 * i, 0, 1);
  return Status::ok;
}

// Multiplies points as they are by any 256 bits. With `affine_only`, it fails where the affine way does.
KERNEL Status fourq_multiply_probe(IN(1) const Scalar* scalar,
                                   IN(count * 32) const u8* elements, u32 count, bool affine_only,
                                   SCRATCH(group_count(count)) Group* groups, OUT(count * 32) u8* products) {
  for (u32 first = 0; first < count; first += lane_count) {
    Affine affine;
    decode(affine, read_words(elements, first, count));
    groups[first / lane_count].input = {to_point(affine)};
  }
  const std::span batch(groups, group_count(count));
  if (!affine_only) multiply_all(batch, *scalar);
  if (affine_only && !multiply_affine(batch, Digits(*scalar))) return failed();
  for (u32 first = 0; first < count; first += lane_count)
    write_words(encode(groups[first / lane_count].point), products, first, count);
  return Status::ok;
}

// Runs so many independent products and squarings in GF(p^2) and in GF(p), each on four lanes.
KERNEL void fourq_field_repeat(u32 products, u32 squarings, u32 real_products, u32 real_squarings,
                               SCRATCH(1) Fe* out) {
  while (products-- > 0) limbs::complex_multiply(out->pair, Curve::d.pair, Curve::two_d.pair);
  while (squarings-- > 0) limbs::complex_square(out->pair, Curve::d.pair);
  while (real_products-- > 0) limbs::multiply(out->pair, Curve::d.pair, Curve::two_d.pair);
  while (real_squarings-- > 0) limbs::square(out->pair, Curve::d.pair);
}
