// The binary BCH code (255, 131), shortened to values of 8 to 16 bytes and extended by a parity bit. Its
// roots include a^1 to a^36, where a^8 = a^4 + a^3 + a^2 + 1, so two codewords differ in 38 positions.
//
// Position 0 is the parity, and position 1 + i is coefficient i of value(x) * g(x). Position j owns
// nibble j of the sender's secret and of every row. Values are secret, so nothing here looks one up.
#pragma once

#include <algorithm>

#include "common/transpose.hpp"

namespace prty {

using lanes::u32x4;

// Bit i is the coefficient of x^i in g.
constexpr u64 generator[2] = {0xaa17f2231050eb39, 0x11bcb6cce6906958};
constexpr u32 generator_degree = 124;
constexpr u32 most_positions = 256;
constexpr u32 nibble_bits = 4;
constexpr u32 leaves_a_tree = 16;
// Bit matrices are transposed in squares of this many rows.
constexpr u32 square_rows = 128;

// A strip is the 32 positions that own 16 bytes of a row. The last is filled up with zeros.
constexpr u32 strip_positions = 32;
constexpr u32 strips_for(u32 value_bytes) {
  return ceil_div(8 * value_bytes + generator_degree + 1, strip_positions);
}

// Encodes up to 128 values at once: bit i of positions[j] is position j of value i's codeword.
inline void encode_square(const u8* values, u32 value_bytes, u32 count, u32x4* positions) {
  u32x4 padded[generator_degree + square_rows + generator_degree] = {};
  u32x4* bits = padded + generator_degree;
  auto* square = reinterpret_cast<u8*>(bits);
  for (u32 i = 0; i < count; ++i, values += value_bytes) {
    store(square + 16 * i, load<u64>(values));
    store(square + 16 * i + value_bytes - 8, load<u64>(values + value_bytes - 8));
  }
  transpose::square(square, 16, square, 16);

  const u32 coefficients = 8 * value_bytes + generator_degree;
  u32x4 parity{};
  for (u32 i = 0; i < coefficients; ++i) {
    u32x4 sum{};
#pragma unroll
    for (u32 power = 0; power <= generator_degree; ++power) {
      if (generator[power / 64] >> power % 64 & 1) sum ^= padded[generator_degree + i - power];
    }
    positions[1 + i] = sum;
    parity ^= sum;
  }
  positions[0] = parity;
  std::fill(positions + 1 + coefficients, positions + most_positions, u32x4{});
}

// Adds C(value) * delta to each of up to 128 rows: the nibbles of delta where the codeword has a one.
inline void add_codewords(const u8* values, u32 value_bytes, u32 count, const u8* delta, u8* rows,
                          u32 stride) {
  u32x4 positions[most_positions];
  encode_square(values, value_bytes, count, positions);
  for (u32 strip = 0; strip < strips_for(value_bytes); ++strip) {
    u32x4 square[square_rows];
    for (u32 bit = 0; bit < square_rows; ++bit)
      square[bit] = positions[strip * strip_positions + bit / nibble_bits];
    auto* masks = reinterpret_cast<u8*>(square);
    transpose::square(masks, 16, masks, 16);
    const u32x4 secret = lanes::read(delta + 16 * strip);
    for (u32 i = 0; i < count; ++i) {
      u8* part = rows + i * stride + 16 * strip;
      lanes::write(part, lanes::read(part) ^ (square[i] & secret));
    }
  }
}

}  // namespace prty
