// SoftSpoken's subspace VOLE (Roy 2022) over the BCH code, with a tree of 16 leaves for each position.
// For each value that the receiver chooses, its row and the sender's differ by C(value) * delta.
#include "ot/tile.hpp"
#include "prty/code.hpp"

using namespace prty;
using ot::Column;
using ot::seed_bytes;
using ot::tile_squares;

namespace {

// The small-field VOLE: planes[b] is the sum of the streams whose leaf's number has bit b. Returns the sum
// of all streams from leaf `first` on.
Column sum_leaves(const u8* leaves, u32 first, u32 tile, Column* planes) {
  Column streams[leaves_a_tree];
  streams[0] = {};
  for (u32 leaf = first; leaf < leaves_a_tree; ++leaf) streams[leaf].expand(leaves + leaf * seed_bytes, tile);
  Column total;
  for (u32 part = 0; part < tile_squares; ++part) {
    u32x4 sums[leaves_a_tree];
#pragma unroll
    for (u32 leaf = 0; leaf < leaves_a_tree; ++leaf) sums[leaf] = streams[leaf].parts[part];
#pragma unroll
    for (u32 bit = 0; bit < nibble_bits; ++bit) {
      u32x4 odd{};
#pragma unroll
      for (u32 pair = 0; pair < leaves_a_tree >> (bit + 1); ++pair) {
        odd ^= sums[2 * pair + 1];
        sums[pair] = sums[2 * pair] ^ sums[2 * pair + 1];
      }
      planes[bit].parts[part] = odd;
    }
    total.parts[part] = sums[0];
  }
  return total;
}

// Writes the rows of `used` squares of one tile. `correct(position, total, planes)` may change the planes.
template <typename Correct>
void extend_tile(const u8* leaves, u32 first_leaf, u32 strips, u32 tile, u32 used, u8* rows,
                 Correct correct) {
  ot::Strip matrix;
  for (u32 strip = 0; strip < strips; ++strip) {
    for (u32 within = 0; within < strip_positions; ++within) {
      const u32 position = strip * strip_positions + within;
      Column planes[nibble_bits];
      const Column total =
          sum_leaves(leaves + position * leaves_a_tree * seed_bytes, first_leaf, tile, planes);
      correct(position, total, planes);
      for (u32 bit = 0; bit < nibble_bits; ++bit) matrix.set(within * nibble_bits + bit, planes[bit]);
    }
    for (u32 i = 0; i < used; ++i)
      matrix.write_rows(i, rows + 16 * (i * square_rows * strips + strip), 16 * strips);
  }
}

}  // namespace

constexpr u32 leaf_bytes(u32 value_bytes) {
  return strips_for(value_bytes) * strip_positions * leaves_a_tree * seed_bytes;
}
constexpr u32 correction_bytes(u32 value_bytes, u32 squares) {
  return squares * strips_for(value_bytes) * strip_positions * 16;
}

// Extends by 128 * `squares` values, on the streams from `tile` on. The corrections go square by square,
// 16 bytes for each position, and take that position's sum of all streams to the codewords' bits.
KERNEL void prty_extend_receiver(u32 value_bytes, SECRET IN(leaf_bytes(value_bytes)) const u8* leaves,
                                 u32 tile, u32 squares,
                                 SECRET IN(squares * square_rows * value_bytes) const u8* values,
                                 OUT(correction_bytes(value_bytes, squares)) u8* corrections,
                                 SECRET OUT(nibble_bits * correction_bytes(value_bytes, squares))
                                     u8* rows) {
  ASSERT(value_bytes >= 8 && value_bytes <= 16);
  const u32 strips = strips_for(value_bytes);
  const u32 stride = correction_bytes(value_bytes, 1);
  for (u32 first = 0; first < squares; first += tile_squares, ++tile) {
    const u32 used = std::min(tile_squares, squares - first);
    u8* own = corrections + first * stride;
    for (u32 i = 0; i < used; ++i) {
      u32x4 positions[most_positions];
      encode_square(values + (first + i) * square_rows * value_bytes, value_bytes, square_rows, positions);
      std::memcpy(own + i * stride, positions, stride);
    }
    const auto correct = [&](u32 position, const Column& total, Column*) {
      for (u32 i = 0; i < used; ++i) {
        u8* bits = own + i * stride + 16 * position;
        lanes::write(bits, lanes::read(bits) ^ total.parts[i]);
      }
    };
    extend_tile(leaves, 0, strips, tile, used, rows + nibble_bits * first * stride, correct);
  }
}

// The sender holds leaf x of each tree at x ^ (its nibble of delta), and lacks the one at 0.
KERNEL void prty_extend_sender(u32 value_bytes, SECRET IN(leaf_bytes(value_bytes)) const u8* leaves,
                               SECRET IN(16 * strips_for(value_bytes)) const u8* delta, u32 tile,
                               u32 squares, IN(correction_bytes(value_bytes, squares)) const u8* corrections,
                               SECRET OUT(nibble_bits * correction_bytes(value_bytes, squares))
                                   u8* rows) {
  ASSERT(value_bytes >= 8 && value_bytes <= 16);
  const u32 stride = correction_bytes(value_bytes, 1);
  for (u32 first = 0; first < squares; first += tile_squares, ++tile) {
    const u32 used = std::min(tile_squares, squares - first);
    const auto correct = [&](u32 position, const Column&, Column* planes) {
      const u8* bits = corrections + first * stride + 16 * position;
      for (u32 bit = 0; bit < nibble_bits; ++bit) {
        const u32 mask = ot::bit_mask(delta, position * nibble_bits + bit);
        for (u32 i = 0; i < used; ++i) planes[bit].parts[i] ^= lanes::read(bits + i * stride) & mask;
      }
    };
    extend_tile(leaves, 1, strips_for(value_bytes), tile, used, rows + nibble_bits * first * stride, correct);
  }
}
