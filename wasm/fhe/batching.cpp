// Batching: a plaintext holds N slots, which are its values at the roots of X^N + 1 modulo t.
#include <algorithm>

#include "fhe/plain-field.hpp"
#include "fhe/ring.hpp"

namespace fhe {

void Ring::encode(u32* slots, u8* plaintext) const {
  plain.inverse(slots);
  const Stored format = stored();
  for (u32 i = 0, count = degree, t = plain.value; i < count; i += 4)
    format.put(plaintext, i, centre(read(slots + i), t));
}

// The plaintexts of the powers that fhe_evaluate expects, from slots below t.
KERNEL void fhe_encode_powers(IN(1) const Ring* ring, SECRET IN(ring->degree) const u32* slots,
                              IN(places) const u32* radices, u32 places, u32 power_count,
                              SECRET OUT(power_count * ring->degree) u32* plaintexts,
                              SCRATCH(ring->degree) double* base, SCRATCH(ring->degree) double* power) {
  ASSERT(power_count == count_powers(radices, places));
  const u32 degree = ring->degree;
  const PlainField field(ring->plain.value);
  for (u32 i = 0; i < degree; ++i) power[i] = slots[i];
  for (u32 place = 0; place < places; ++place) {
    std::memcpy(base, power, 8 * degree);
    for (u32 digit = 1; digit < radices[place]; ++digit, plaintexts += degree) {
      for (u32 i = 0; i < degree; ++i) {
        plaintexts[i] = field.canonical(power[i]);
        power[i] = field.reduce(power[i] * base[i]);
      }
      ring->plain.inverse(plaintexts);
    }
  }
}

// The slots of a decrypted result, times the prime by which fhe_unpack_result has divided it.
KERNEL void fhe_decode_result(IN(1) const Ring* ring,
                              SECRET IN(ring->degree) const u32* plaintext,
                              SECRET OUT(ring->degree) u32* slots) {
  const u32 t = ring->plain.value;
  const Factors last_prime = splat(factor_of(ring->primes[ring->prime_count - 1].value % t, t));
  for (u32 i = 0; i < ring->degree; i += 4)
    write(slots + i, multiply_lazy(read(plaintext + i), last_prime, splat(t)));
  ring->plain.forward(slots);
}

// Stores a polynomial as `terms` plaintexts, lowest exponent first. Row i has the `terms` stored coefficients
// for slot slots[i]. Other slots keep those of `previous`, or are zero without it.
KERNEL void fhe_encode_polynomial(
    IN(1) const Ring* ring, u32 terms,
                                  OPTIONAL IN(terms * ring->degree * ring->plain_bytes)
                                      const u8* previous,
    IN(count) const u32* slots, IN(count * terms * ring->plain_bytes) const u8* rows, u32 count,
    OUT(terms * ring->degree * ring->plain_bytes) u8* polynomial, SCRATCH(ring->degree) u32* row) {
  ASSERT(std::all_of(slots, slots + count, [&](u32 slot) { return slot < ring->degree; }));
  const u32 degree = ring->degree, t = ring->plain.value;
  const Stored format = ring->stored();
  for (u32 k = 0; k < terms; ++k) {
    if (previous) {
      for (u32 i = 0; i < degree; i += 4) write(row + i, format.four(previous, k * degree + i) + t);
      ring->plain.forward(row);
    } else {
      std::memset(row, 0, 4 * degree);
    }
    for (u32 i = 0; i < count; ++i) row[slots[i]] = format.one(rows, i * terms + k) + t;
    ring->encode(row, polynomial + k * degree * format.bytes());
  }
}

}  // namespace fhe
