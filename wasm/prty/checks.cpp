// The two checks that hold a receiver to the extension (Roy 2022): that its trees are consistent, and that
// its corrections are those of codewords. They are for values of 16 bytes, and so for rows of 128.
#include "common/blake3.hpp"
#include "ot/tile.hpp"
#include "prty/code.hpp"

using namespace prty;
using ot::seed_bytes;

constexpr u32 checked_value_bytes = 16;
constexpr u32 checked_row_bytes = 128;
constexpr u32 tree_bytes = leaves_a_tree * seed_bytes;

// A random matrix with this many rows keeps every linear relation among 256 positions, but for 2^-64.
constexpr u32 plane_count = 320;
constexpr u32 plane_bytes = floor_div(plane_count, 8);

namespace {

void add_bytes(u8* to, const u8* from, u32 bytes) {
  for (u32 at = 0; at < bytes; at += 16) lanes::write(to + at, lanes::read(to + at) ^ lanes::read(from + at));
}

// Each byte of an entry's 320 coefficients names one of 256 buckets, so an entry takes 40 additions.
template <u32 Width>
void fill_buckets(const u8* entries, u32 count, const u8* coefficients, u8* buckets) {
  // An entry stays in registers for so many additions, whose buckets together fit the second-level cache.
  constexpr u32 bytes_a_pass = Width == checked_row_bytes ? 8 : plane_bytes;
  for (u32 first = 0; first < plane_bytes; first += bytes_a_pass) {
    for (u32 i = 0; i < count; ++i) {
      u32x4 entry[Width / 16];
#pragma unroll
      for (u32 part = 0; part < Width / 16; ++part)
        entry[part] = lanes::read(entries + i * Width + 16 * part);
#pragma nounroll
      for (u32 byte = first; byte < first + bytes_a_pass; ++byte) {
        auto* bucket = reinterpret_cast<u32x4*>(buckets) +
                       (256 * byte + coefficients[i * plane_bytes + byte]) * (Width / 16);
#pragma unroll
        for (u32 part = 0; part < Width / 16; ++part) bucket[part] ^= entry[part];
      }
    }
  }
}

}  // namespace

// Hashes each leaf, with its tree's number, to a new seed and a witness. `sums` has each tree's XOR of
// witnesses.
KERNEL void prty_witness_leaves(IN(blake3::key_bytes) const u8* key,
                                SECRET IN(most_positions * tree_bytes) const u8* leaves,
                                SECRET OUT(most_positions * tree_bytes) u8* seeds,
                                SECRET OUT(most_positions * tree_bytes) u8* witnesses,
                                SECRET OUT(most_positions * seed_bytes) u8* sums) {
  const blake3::Key hash_key(key);
  for (u32 leaf = 0; leaf < most_positions * leaves_a_tree; leaf += 4) {
    const u32 tree = leaf / leaves_a_tree, at = leaf * seed_bytes;
    u32x4 message[8], words[16];
    lanes::gather(leaves + at, seed_bytes, 4, message);
    lanes::gather(leaves + at + 16, seed_bytes, 4, message + 4);
    blake3::hash_words<8, 16>(hash_key, {lanes::splat(tree), {}}, message, words);
    lanes::scatter(words, seed_bytes, 4, seeds + at, seed_bytes);
    lanes::scatter(words + 8, seed_bytes, 4, witnesses + at, seed_bytes);
    for (u32 lane = 0; lane < 4; ++lane)
      add_bytes(sums + tree * seed_bytes, witnesses + at + lane * seed_bytes, seed_bytes);
  }
}

// The sender's witness 0 of each tree is that of a placeholder, and is off by the difference of the two
// sides' sums. Masked swaps then undo the order that delta gave the leaves.
KERNEL void prty_complete_witnesses(SECRET IN(checked_row_bytes) const u8* delta,
                                    SECRET IN(most_positions * seed_bytes) const u8* own_sums,
                                    IN(most_positions * seed_bytes) const u8* peer_sums,
                                    SECRET INOUT(most_positions * tree_bytes) u8* witnesses) {
  for (u32 tree = 0; tree < most_positions; ++tree, witnesses += tree_bytes) {
    add_bytes(witnesses, own_sums + tree * seed_bytes, seed_bytes);
    add_bytes(witnesses, peer_sums + tree * seed_bytes, seed_bytes);
    for (u32 bit = 0; bit < nibble_bits; ++bit) {
      const u32 mask = ot::bit_mask(delta, tree * nibble_bits + bit);
      const u32 distance = seed_bytes << bit;
      for (u32 at = 0; at < tree_bytes; at += 16) {
        if (at & distance) continue;
        const u32x4 low = lanes::read(witnesses + at), high = lanes::read(witnesses + at + distance);
        const u32x4 swap = (low ^ high) & mask;
        lanes::write(witnesses + at, low ^ swap);
        lanes::write(witnesses + at + distance, high ^ swap);
      }
    }
  }
}

// `entries` are `count` values or rows, and then 320 spare ones. The seed's ChaCha20 stream gives 320 bits
// for each of the former. Sum j is that of spare entry j and of the entries whose bit j is set.
KERNEL void prty_plane_sums(IN(chacha::key_bytes) const u8* seed, u32 width, u32 count,
                            SECRET IN((count + plane_count) * width) const u8* entries,
                            SCRATCH(count * plane_bytes) u8* coefficients,
                            SCRATCH(plane_bytes * 256 * width) u8* buckets,
                            SECRET OUT(plane_count * width) u8* sums) {
  ASSERT(width == checked_value_bytes || width == checked_row_bytes);
  chacha::stream(seed, 0, coefficients, count * plane_bytes);
  if (width == checked_row_bytes) {
    fill_buckets<checked_row_bytes>(entries, count, coefficients, buckets);
  } else {
    fill_buckets<checked_value_bytes>(entries, count, coefficients, buckets);
  }
  std::memcpy(sums, entries + count * width, plane_count * width);
  for (u32 byte = 0; byte < plane_bytes; ++byte, buckets += 256 * width) {
    // The upper half of the buckets has the highest bit. It then folds into the lower half.
    for (u32 bit = 8; bit-- > 0;) {
      const u32 half = width << bit;
      for (u32 at = half; at < 2 * half; at += width)
        add_bytes(sums + (8 * byte + bit) * width, buckets + at, width);
      add_bytes(buckets, buckets + half, half);
    }
  }
}

// Turns the plane sums of the sender's rows into those of the receiver's, if the values' sums are as claimed.
KERNEL void prty_add_claimed_sums(SECRET IN(checked_row_bytes) const u8* delta,
                                  IN(plane_count * checked_value_bytes) const u8* claimed,
                                  SECRET INOUT(plane_count * checked_row_bytes) u8* sums) {
  for (u32 first = 0; first < plane_count; first += square_rows) {
    add_codewords(claimed + first * checked_value_bytes, checked_value_bytes,
                  std::min(square_rows, plane_count - first), delta, sums + first * checked_row_bytes,
                  checked_row_bytes);
  }
}
