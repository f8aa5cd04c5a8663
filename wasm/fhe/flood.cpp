// Function privacy (Chen, Laine and Rindal 2017, section 5.2): a result is re-randomized under the
// client's public key, and its noise is drowned in a far larger one.
//
// An encryption of zero stays one when its components move up a place, which multiplies it by the
// secret key. So one is added for each component after the first, and hides that component.
#include <bit>

#include "common/chacha.hpp"
#include "fhe/ring.hpp"

namespace fhe {
namespace {

// As in SEAL, an error is the difference of two sums of this many coins.
constexpr u32 error_coins = 21;

u32 draw_error(chacha::Generator& random) {
  constexpr u32 coins = (1u << error_coins) - 1;
  const u32 heads = std::popcount(random.next32() & coins);
  return heads - std::popcount(random.next32() & coins);
}

// Transforms `factor` times a polynomial whose coefficients are small and signed.
void lift_small(const Modulus& prime, const u32* small, u32 factor, u32* row) {
  const u32x4 q = splat(prime.value);
  const Factors scale = splat(factor_of(factor, prime.value));
  for (u32 i = 0; i < prime.degree; i += 4) write(row + i, multiply_lazy(read(small + i) + q, scale, q));
  prime.forward(row);
}

void add(const Modulus& prime, const u32* row, u32* sum) {
  const u32x4 q = splat(prime.value);
  for (u32 i = 0; i < prime.degree; i += 4) write(sum + i, trim(read(sum + i) + read(row + i), q));
}

void add_product(const Modulus& prime, const u32* a, const u32* b, u32* sum) {
  const u32x4 q = splat(prime.value);
  const Multiplier multiply(prime.value);
  for (u32 i = 0; i < prime.degree; i += 4)
    write(sum + i, trim(multiply(read(a + i), read(b + i)) + read(sum + i), q));
}

// Adds (u * p_0, u * p_1 + t * e) to two components, for a ternary u and the public key (p_0, p_1).
void add_zero(const Ring& ring, const u32* public_key, chacha::Generator& random, u32* pair, u32* scratch) {
  const u32 degree = ring.degree, words = ring.words();
  u32 *const row = scratch, *const ternary = row + degree, *const error = ternary + degree;
  for (u32 i = 0; i < degree; ++i) ternary[i] = random.below(3) - 1, error[i] = draw_error(random);
  for (u32 j = 0, at = 0; j < ring.prime_count; ++j, at += degree) {
    const Modulus& prime = ring.primes[j];
    lift_small(prime, ternary, 1, row);
    add_product(prime, row, public_key + at, pair + at);
    add_product(prime, row, public_key + words + at, pair + words + at);
    lift_small(prime, error, ring.plain.value, row);
    add(prime, row, pair + words + at);
  }
}

// Adds the plaintext, if any, and t times a polynomial that is uniform in [-2^bits, 2^bits).
void add_flood(const Ring& ring, u32 bits, const u32* plaintext, chacha::Generator& random, u32* component,
               u32* scratch) {
  const u32 degree = ring.degree, t = ring.plain.value, limb_count = bits / 32 + 1;
  u32 *const row = scratch, *const limbs = row + degree;
  for (u32 i = 0; i < limb_count * degree; ++i) limbs[i] = random.next32();
  for (u32 i = 0; i < degree; ++i) limbs[(limb_count - 1) * degree + i] >>= 31 - bits % 32;

  for (u32 j = 0; j < ring.prime_count; ++j, component += degree) {
    const Modulus& prime = ring.primes[j];
    const u32 p = prime.value;
    const u32x4 q = splat(p), offset = splat(p - multiply_vartime(t, power_vartime(2, bits, p), p));
    for (u32 i = 0; i < degree; i += 4)
      write(row + i, plaintext ? trim(offset + centre(read(plaintext + i), t) + q, q + q) : offset);
    for (u32 limb = 0; limb < limb_count; ++limb) {
      const Factors weight = splat(factor_of(multiply_vartime(t, power_vartime(2, 32 * limb, p), p), p));
      for (u32 i = 0; i < degree; i += 4)
        write(row + i,
              trim(read(row + i) + multiply_lazy(read(limbs + limb * degree + i), weight, q), q + q));
    }
    prime.forward(row);
    add(prime, row, component);
  }
}

}  // namespace

// Re-randomizes and floods a result, and adds `plaintext` to it.
KERNEL void fhe_flood(
    IN(1) const Ring* ring, INOUT(components * ring->degree * ring->prime_count) u32* result, u32 components,
    IN(2 * ring->degree * ring->prime_count) const u32* public_key, u32 bits,
                      SECRET OPTIONAL IN(ring->degree) const u32* plaintext,
                      SECRET IN(32) const u8* seed, SCRATCH((floor_div(bits, 32) + 3) * ring->degree) u32* scratch) {
  chacha::Generator random(seed, 0);
  for (u32 c = 0; c + 1 < components; ++c)
    add_zero(*ring, public_key, random, result + c * ring->words(), scratch);
  add_flood(*ring, bits, plaintext, random, result, scratch);
}

}  // namespace fhe
