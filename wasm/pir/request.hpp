// What the client and the sender agree on about a request and its answer.
#pragma once

#include "pir/ring.hpp"

namespace pir {

// Bucket j lies in row j % rows of column j / rows.
struct Shape {
  u32 fan_out;  // How many ciphertexts a query expands into: one a row, and three a column bit.
  u32 rows;
  u32 column_bits;
  u32 hidden_part_bits;  // The top column bits hold the number of the bucket's part.
};

// A column bit is encrypted at three scales, 9 bits apart.
constexpr u32 gate_digits = 3;
constexpr u32 digit_bits = 9;

// A key switch keeps this many top bits of each word.
constexpr u32 switch_bits = 52;

// Encryptions are numbered, so that each has a uniform half and an error of its own.
constexpr u32 rotation_key = 0, square_key = 1, key_count = 2;

constexpr u32 secret_bytes = chacha::key_bytes, seed_bytes = chacha::key_bytes;
constexpr u32 key_bytes = degree * (prime_bits[0] + prime_bits[1] + prime_bits[2] + prime_bits[3]) / 8;
constexpr u32 query_bits = 48;
constexpr u32 query_bytes = degree * query_bits / 8;

// An encrypted page is its first half and then its second, rounded to these many bits a coefficient.
constexpr u32 first_half_bits = 24, second_half_bits = 16;
constexpr u32 answer_bytes = degree * (first_half_bits + second_half_bits) / 8;

// The map X -> X^power that the rotation key undoes. Its order is the fan-out.
constexpr u32 rotation_power(u32 fan_out) { return 1 + 2 * degree / fan_out; }

}  // namespace pir
