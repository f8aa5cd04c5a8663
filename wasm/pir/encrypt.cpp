// The client's half of the retrieval: keys, queries, and decryption. Nothing branches on the secret or on a
// wanted bucket, or indexes by them. All that is secret comes from 32 random bytes, which serve one request.
#include <bit>

#include "fhe/bits.hpp"
#include "pir/bucket.hpp"
#include "pir/request.hpp"

namespace pir {
namespace {

// round(M / 2^shift) modulo each prime.
constexpr auto scales = [] {
  std::array<std::array<u32, prime_count>, switch_bits + 1> all{};
  for (u32 shift = 1; shift <= switch_bits; ++shift) {
    for (u32 i = 0; i < prime_count; ++i) all[shift][i] = ((modulus >> (shift - 1)) + 1) / 2 % primes[i];
  }
  return all;
}();

// All ones if the two are equal.
u32 equal_mask(u32 a, u32 b) { return opaque(static_cast<u32>((u64{a ^ b} - 1) >> 32)); }

// Small signed coefficients, in two's complement, become values below q.
void transform_small(const Prime& prime, const u32* small, u32* row) {
  for (u32 i = 0; i < degree; ++i) row[i] = small[i] + prime.value;
  prime.forward(row);
  prime.reduce(row);
}

struct Client {
  // The secret is uniform in {-1, 0, 1}, up to 2^-64 a coefficient.
  void set_up(const u8* secret) {
    ring.set_up();
    chacha::stream(secret, 0, reinterpret_cast<u8*>(words), sizeof words);
    for (u32 i = 0; i < degree; ++i) s[i] = take_digit(words[i], 3) - 1;
    for (u32 j = 0; j < prime_count; ++j) transform_small(ring.primes[j], s, transformed_s[j]);
  }

  // Each coefficient is the difference of two sums of 21 random bits.
  void draw_error(const u8* secret, u32 nonce) {
    constexpr u64 coins = (1 << 21) - 1;
    chacha::stream(secret, 1 + u64{nonce}, reinterpret_cast<u8*>(words), sizeof words);
    for (u32 i = 0; i < degree; ++i)
      e[i] = std::popcount(words[i] & coins) - std::popcount(words[i] >> 32 & coins);
  }

  // Multiplies values by those of s, to below q.
  void times_secret(u32 j, const u32* from, u32* to) const {
    const fhe::Multiplier multiply(primes[j]);
    for (u32 i = 0; i < degree; i += 4) write(to + i, multiply(read(from + i), read(transformed_s[j] + i)));
  }

  Ring ring;
  alignas(64) Words words;
  Residues s, e, transformed_s[prime_count], row, spare, message, rotated;
};

}  // namespace

// Two encryptions, of s with X^rotation_power for X and of s^2, each scaled by round(M / 2^52). Only their
// second halves are written, transformed. The seed gives the first halves.
KERNEL void pir_keys(SECRET IN(secret_bytes) const u8* secret, IN(seed_bytes) const u8* seed,
                     u32 fan_out, OUT(key_count * key_bytes) u8* keys, SCRATCH(1) Client* client) {
  client->set_up(secret);
  substitute(client->s, rotation_power(fan_out), client->rotated);
  fhe::BitWriter writer(keys);
  for (u32 key = 0; key < key_count; ++key) {
    client->draw_error(secret, key);
    for (u32 j = 0; j < prime_count; ++j) {
      const Prime& prime = client->ring.primes[j];
      if (key == rotation_key) transform_small(prime, client->rotated, client->message);
      if (key == square_key) client->times_secret(j, client->transformed_s[j], client->message);
      draw_uniform(seed, key, j, client->spare);
      client->times_secret(j, client->spare, client->spare);
      transform_small(prime, client->e, client->row);
      const u32x4 q = splat(prime.value);
      const Factors scale = fhe::splat(fhe::factor_of(scales[switch_bits][j], prime.value));
      for (u32 i = 0; i < degree; i += 4) {
        const u32x4 zero = read(client->row + i) + q - read(client->spare + i);
        write(client->row + i,
              trim(trim(zero + multiply_lazy(read(client->message + i), scale, q), q + q), q));
      }
      for (const u32 residue : client->row) writer.put(residue, prime_bits[j]);
    }
  }
}

// One ciphertext for each place. It holds a 1 at the bucket's row, and then the bits of its column. These are
// queries `first` and on of their request: a number that is used twice under one secret gives both away.
KERNEL void pir_queries(SECRET IN(secret_bytes) const u8* secret, IN(seed_bytes) const u8* seed,
                        const Shape& shape, SECRET IN(count) const Place* places, u32 first, u32 count,
                        OUT(count * query_bytes) u8* queries, SCRATCH(1) Client* client) {
  ASSERT(shape.rows + gate_digits * shape.column_bits <= shape.fan_out);
  client->set_up(secret);
  // Expanding multiplies the message by the fan-out.
  const u32 fan_bits = std::countr_zero(shape.fan_out);
  const u32 part_mask = (1u << shape.hidden_part_bits) - 1;
  // Multiplying by this divides exactly, for buckets below 2^32 / rows.
  const u64 reciprocal = (u64{1} << 32) / shape.rows + 1;
  fhe::BitWriter writer(queries);
  for (u32 query = 0; query < count; ++query) {
    const u32 bucket = places[query].bucket, within = static_cast<u32>(bucket * reciprocal >> 32);
    const u32 row = bucket - within * shape.rows, nonce = key_count + first + query;
    const u32 column = within | (places[query].part & part_mask)
                                    << (shape.column_bits - shape.hidden_part_bits);
    client->draw_error(secret, nonce);
    std::ranges::fill(client->words, 0);
    for (u32 j = 0; j < prime_count; ++j) {
      const Prime& prime = client->ring.primes[j];
      u32* half = client->row;
      draw_uniform(seed, nonce, j, half);
      client->times_secret(j, half, half);
      prime.inverse(half);
      for (u32 i = 0; i < degree; ++i) half[i] = 2 * prime.value - half[i] + client->e[i];
      // The message joins modulo M, before the change to words, so that a query is a function of a plain
      // ring-LWE encryption.
      for (u32 r = 0; r < shape.rows; ++r) half[r] += scales[plain_bits + fan_bits][j] & equal_mask(r, row);
      for (u32 i = 0; i < gate_digits * shape.column_bits; ++i) {
        const u32 scale = scales[digit_bits * (1 + i % gate_digits) + fan_bits][j];
        half[shape.rows + i] += scale & equal_mask(column >> i / gate_digits & 1, 1);
      }
      prime.add_words(half, client->words);
    }
    constexpr u32 dropped = 64 - query_bits;
    for (const u64 word : client->words) writer.put((word + (1 << (dropped - 1))) >> dropped, query_bits);
  }
}

// Decrypts pages. One page of a forged answer gives away the secret, so none may reach an error or a log.
KERNEL void pir_open(SECRET IN(secret_bytes) const u8* secret,
                     IN(count * answer_bytes) const u8* answers, u32 count,
                     SECRET OUT(count * page_bytes) u8* pages, SCRATCH(1) Client* client) {
  client->set_up(secret);
  const u32x4 q0 = splat(primes[0]), q1 = splat(primes[1]);
  const Factors ratio =
      fhe::splat(fhe::factor_of(fhe::invert_vartime(primes[0] % primes[1], primes[1]), primes[1]));
  // a * s lies within 2^36 of zero. Adding 2^40 makes it positive, and changes nothing modulo 2^24.
  constexpr u32 offsets[2] = {(u64{1} << 40) % primes[0], (u64{1} << 40) % primes[1]};
  constexpr u32 noise_bits = first_half_bits - plain_bits;
  u32* const products[2] = {client->row, client->spare};
  for (; count > 0; --count, answers += answer_bytes) {
    fhe::BitReader reader(answers, answer_bytes);
    for (u32 i = 0; i < degree; ++i) products[0][i] = products[1][i] = reader.take(first_half_bits);
    for (u32& b : client->message) b = reader.take(second_half_bits) << (first_half_bits - second_half_bits);
    for (u32 j = 0; j < 2; ++j) {
      client->ring.primes[j].forward(products[j]);
      client->times_secret(j, products[j], products[j]);
      client->ring.primes[j].inverse(products[j]);
    }
    u32x4 pending = {};
    for (u32 i = 0, filled = 0; i < degree; i += 4) {
      // Garner's form of the Chinese remainder theorem.
      const u32x4 x0 = trim(read(products[0] + i) + offsets[0], q0), x1 = read(products[1] + i) + offsets[1];
      const u32x4 product = x0 + q0 * trim(multiply_lazy(x1 + q1 + q1 - x0, ratio, q1), q1);
      const u32x4 phase = product + read(client->message + i) + (1 << (noise_bits - 1));
      const u32x4 field = phase >> noise_bits & ((1 << plain_bits) - 1);
      pending |= field << filled;
      filled += plain_bits;
      if (filled < 32) continue;
      lanes::write(pages, pending);
      pages += sizeof pending, filled -= 32;
      pending = field >> (plain_bits - filled);
    }
  }
}

}  // namespace pir
