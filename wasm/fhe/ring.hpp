// The rings Z_p[X] / (X^N + 1) of one parameter set: p is the plain modulus t, or a prime of q.
//
// A polynomial modulo q is one row of N residues for each prime. A ciphertext is its components
// one after another, in the NTT form that SEAL uses for BGV.
#pragma once

#include <functional>
#include <numeric>

#include "fhe/modular.hpp"
#include "fhe/stored.hpp"

namespace fhe {

constexpr u32 max_primes = 14;

// One modulus and its negacyclic transform. It holds no pointer, so that workers can copy it.
struct Modulus {
  u32 value;
  u32 degree;
  // From this struct to its tables: roots, their quotients, inverse roots, their quotients.
  u32 table_offset;

  const u32* tables() const {
    return reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(this) + table_offset);
  }

  // See narrow.hpp.
  bool is_narrow() const { return value < (1u << 27) && value % (1u << 16) == 1; }
  const u32* narrow_tables() const { return tables() + 4 * degree; }
  // What `lift` gives is below this.
  u32 lifted_bound() const { return is_narrow() ? 31 * value : value; }

  // From coefficients below 4p to values below p, in bit-reversed order.
  void forward(u32* row) const;
  // From values below 2p to coefficients below p, each multiplied by `scale`.
  void inverse(u32* row, u32 scale = 1) const;
};

void fill_narrow_tables(const Modulus& prime, u32* tables);

struct Ring {
  u32 degree;
  u32 prime_count;
  // Of a coefficient of a stored plaintext.
  u32 plain_bytes;
  Modulus plain;
  Modulus primes[max_primes];

  // Residues in one polynomial modulo q.
  u32 words() const { return degree * prime_count; }
  Stored stored() const { return Stored(plain.value); }

  // Stores the plaintext that has these slots, which are below 2t. Overwrites them.
  void encode(u32* slots, u8* plaintext) const;

  // A stored plaintext, transformed modulo one prime, which must exceed t. Not fully reduced.
  void lift(const u8* plaintext, const Modulus& prime, u32* row) const;
};

// The tables follow the struct, from a cache line on: eight rows for t and for each prime.
constexpr u32 ring_header_bytes = 256;
static_assert(sizeof(Ring) <= ring_header_bytes);
constexpr u32 table_rows = 8;
constexpr u32 ring_bytes(u32 degree, u32 prime_count) {
  return ring_header_bytes + 4 * table_rows * degree * (prime_count + 1);
}

// The terms of a polynomial whose exponents are written in these radices.
inline u32 count_terms(const u32* radices, u32 places) {
  return std::accumulate(radices, radices + places, 1u, std::multiplies());
}

// The ciphertexts that its evaluation takes: one for each digit but 0 of each place.
inline u32 count_powers(const u32* radices, u32 places) {
  return std::accumulate(radices, radices + places, 0u) - places;
}

}  // namespace fhe
