// Ciphertexts on the wire. Callers check each length; these kernels check each value.
//
// A fresh one is its seed, and its first component with each residue as wide as its prime.
// A result is switched to a power-of-two modulus, a different one for each component.
#include <bit>

#include "fhe/bits.hpp"
#include "fhe/seed.hpp"

namespace fhe {
namespace {

u32 width_of(const Modulus& prime) { return std::bit_width(prime.value); }

u32 fresh_bytes(const Ring& ring) {
  u32 bits = 0;
  for (u32 j = 0; j < ring.prime_count; ++j) bits += width_of(ring.primes[j]);
  return seed_bytes + ring.degree / 8 * bits;
}

u32 result_bytes(const Ring& ring, const u32* widths, u32 components) {
  return ring.degree / 8 * std::accumulate(widths, widths + components, 0u);
}

// (t * q / q_j)^-1 modulo q_j: it divides by t, and readies a residue for the Chinese remainder sum.
u32 switching_scale(const Ring& ring, u32 j) {
  const u32 q = ring.primes[j].value;
  u32 product = ring.plain.value;
  for (u32 other = 0; other < ring.prime_count; ++other) {
    if (other != j) product = multiply_vartime(product, ring.primes[other].value, q);
  }
  return invert_vartime(product, q);
}

}  // namespace

// Adds each plaintext to the first component of an encryption of zero, as SEAL's own last step does.
KERNEL void fhe_pack_fresh(IN(1) const Ring* ring, IN(count * seed_bytes) const u8* seeds,
                           SECRET IN(count * ring->degree * ring->prime_count) const u32* residues,
                           SECRET IN(count * ring->degree) const u32* plaintexts, u32 count,
                           u32 bytes_each, OUT(count * bytes_each) u8* packed,
                           SCRATCH(ring->degree) u32* row) {
  ASSERT(bytes_each == fresh_bytes(*ring));
  const u32 degree = ring->degree, t = ring->plain.value;
  BitWriter writer(packed);
  for (u32 n = 0; n < count; ++n, plaintexts += degree) {
    for (u32 i = 0; i < seed_bytes; ++i) writer.put(*seeds++, 8);
    for (u32 j = 0; j < ring->prime_count; ++j, residues += degree) {
      const Modulus& prime = ring->primes[j];
      for (u32 i = 0; i < degree; i += 4) write(row + i, centre(read(plaintexts + i), t) + prime.value);
      prime.forward(row);
      for (u32 i = 0; i < degree; i += 4)
        write(row + i, trim(read(row + i) + read(residues + i), splat(prime.value)));
      for (u32 i = 0, bits = width_of(prime); i < degree; ++i) writer.put(row[i], bits);
    }
  }
}

// Writes two components for each ciphertext. Fails if a residue is out of range.
KERNEL Status fhe_unpack_fresh(IN(1) const Ring* ring, IN(count * bytes_each) const u8* packed,
                               u32 bytes_each, u32 count,
                               OUT(2 * count * ring->degree * ring->prime_count) u32* residues) {
  ASSERT(bytes_each == fresh_bytes(*ring));
  for (u32 n = 0; n < count; ++n, packed += bytes_each, residues += ring->words()) {
    BitReader reader(packed + seed_bytes, bytes_each - seed_bytes);
    for (u32 j = 0; j < ring->prime_count; ++j) {
      const u32 q = ring->primes[j].value, bits = width_of(ring->primes[j]);
      for (u32 i = 0; i < ring->degree; ++i) {
        *residues = static_cast<u32>(reader.take(bits));
        if (*residues++ >= q) return failed();
      }
    }
    expand_seed(*ring, packed, residues);
  }
  return Status::ok;
}

// Sends each coefficient c as round(2^bits * (c / t mod q) / q). Dividing by t first makes the
// rounding error a multiple of t, as BGV needs.
KERNEL void fhe_pack_result(IN(1) const Ring* ring, IN(components) const u32* widths,
                            u32 components, IN(components * ring->degree * ring->prime_count) u32* ciphertext,
                            u32 bytes, OUT(bytes) u8* packed) {
  ASSERT(bytes == result_bytes(*ring, widths, components));
  const u32 degree = ring->degree, count = ring->prime_count;
  // 2^96 / q_j in two parts, for fractions of 64 bits that err by two units a prime.
  u64 whole[max_primes], rest[max_primes];
  for (u32 j = 0; j < count; ++j) {
    const u64 q = ring->primes[j].value;
    whole[j] = ~u64{0} / q;
    rest[j] = ((0 - whole[j] * q) << 32) / q;
  }
  BitWriter writer(packed);
  for (u32 c = 0; c < components; ++c, ciphertext += ring->words()) {
    for (u32 j = 0; j < count; ++j)
      ring->primes[j].inverse(ciphertext + j * degree, switching_scale(*ring, j));
    const u32 bits = widths[c];
    for (u32 i = 0; i < degree; ++i) {
      u64 fraction = u64{1} << (63 - bits);
      for (u32 j = 0; j < count; ++j) {
        const u64 residue = ciphertext[j * degree + i];
        fraction += residue * whole[j] + (residue * rest[j] >> 32);
      }
      writer.put(fraction >> (64 - bits), bits);
    }
  }
}

// For SEAL, which decrypts modulo all primes but the last. With q' their product, that is
// t * round(q' * v / 2^bits), or -t * r / 2^bits where r is the centred remainder of q' * v by 2^bits.
// It divides the plaintext by the last prime. Any bytes give residues in range.
KERNEL void fhe_unpack_result(IN(1) const Ring* ring, IN(components) const u32* widths,
                              u32 components, IN(bytes) const u8* packed, u32 bytes,
                              OUT(components * ring->degree * (ring->prime_count - 1)) u32* ciphertext,
                              SCRATCH(floor_div(ring->degree, 4)) Wide* remainders) {
  ASSERT(bytes == result_bytes(*ring, widths, components));
  const u32 degree = ring->degree, count = ring->prime_count - 1;
  u64 q_low = 1;
  for (u32 j = 0; j < count; ++j) q_low *= ring->primes[j].value;
  BitReader reader(packed, bytes);
  for (u32 c = 0; c < components; ++c) {
    const u32 bits = widths[c];
    const u64 half = u64{1} << (bits - 1);
    // Each is r + 2^(bits - 1), so that none is negative.
    const auto next = [&] { return (reader.take(bits) * q_low + half) & (2 * half - 1); };
    for (u32 i = 0; i < degree / 4; ++i) remainders[i] = {{next(), next()}, {next(), next()}};

    for (u32 j = 0; j < count; ++j, ciphertext += degree) {
      const u32 q = ring->primes[j].value;
      const Multiplier multiplier(q);
      const u32x4 offset = splat(q - half % q);
      const Factors scale = splat(
          factor_of(multiply_vartime(q - ring->plain.value, power_vartime((q + 1) / 2, bits, q), q), q));
      for (u32 i = 0; i < degree; i += 4)
        write(ciphertext + i, multiply_lazy(multiplier.reduce(remainders[i / 4]) + offset, scale, splat(q)));
      ring->primes[j].forward(ciphertext);
    }
  }
}

}  // namespace fhe
