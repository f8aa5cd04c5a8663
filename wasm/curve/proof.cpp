// The hashes and the scalar step of the batched DLEQ proof (RFC 9497, section 2.2).
#include "curve/ristretto.hpp"

using namespace curve;

namespace {

// Each ends in the context string of the verifiable mode.
constexpr char scalar_tag[] = "HashToScalar-OPRFV1-\x01-ristretto255-SHA512";
constexpr char seed_tag[] = "Seed-OPRFV1-\x01-ristretto255-SHA512";

Bytes element_at(const u8* elements, u32 i) { return {elements + i * element_bytes, element_bytes}; }

}  // namespace

// The scalars d_i of ComputeComposites, for the pairs from position `first` on.
KERNEL void curve_proof_weights(
    IN(element_bytes) const u8* public_key, u32 first, IN(count * element_bytes) const u8* blinded,
    IN(count * element_bytes) const u8* evaluated, u32 count, OUT(count) Scalar* out) {
  ASSERT(first + count <= 0xffff);
  const Digest seed = Sha512().add_framed(element_at(public_key, 0)).add_framed(text(seed_tag)).finish();
  const Expander expander(text(scalar_tag));
  for (u32 i = 0; i < count; i++) {
    Sha512 hash = expander.start();
    hash.add_framed(seed)
        .add_u16(first + i)
        .add_framed(element_at(blinded, i))
        .add_framed(element_at(evaluated, i));
    out[i] = Scalar::reduce_wide(expander.finish(hash.add(text("Composite"))).data());
  }
}

// The challenge c, from the five elements B, M, Z, t2 and t3.
KERNEL void curve_proof_challenge(IN(5 * element_bytes) const u8* elements, OUT(1) Scalar* out) {
  const Expander expander(text(scalar_tag));
  Sha512 hash = expander.start();
  for (u32 i = 0; i < 5; i++) hash.add_framed(element_at(elements, i));
  *out = Scalar::reduce_wide(expander.finish(hash.add(text("Challenge"))).data());
}

// s = r - c k.
KERNEL void curve_proof_response(SECRET IN(1) const Scalar* nonce,
                                 IN(1) const Scalar* challenge, SECRET IN(1) const Scalar* key,
                                 OUT(1) Scalar* out) {
  *out = *nonce - *challenge * *key;
}
