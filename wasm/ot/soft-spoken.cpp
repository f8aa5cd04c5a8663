// SoftSpokenOT (Roy 2022), semi-honest, with the repetition code. Delta is cut into 128 / k groups of
// k bits. In each, the receiver knows 2^k seeds, and the sender all but the one that delta names.
#include <algorithm>

#include "ot/tile.hpp"

using namespace ot;

namespace {

struct Seed {
  static Seed at(const u8* seeds, u32 index) { return load<Seed>(seeds + index * seed_bytes); }
  void put(u8* seeds, u32 index) const { store(seeds + index * seed_bytes, *this); }

  Seed operator^(const Seed& other) const { return {low ^ other.low, high ^ other.high}; }
  Seed operator&(u32 mask) const { return {low & mask, high & mask}; }

  u32x4 low;
  u32x4 high;
};

struct Children {
  Seed left;
  Seed right;
};

Children split(const u8* seeds, u32 index) {
  u8 bytes[sizeof(Children)];
  chacha::stream(seeds + index * seed_bytes, 1, bytes, sizeof bytes);
  return load<Children>(bytes);
}

// The small-field VOLE: planes[b] is the sum of the leaves' streams whose number has bit b.
// Returns the sum of all streams from leaf `first` on.
Column sum_leaves(const u8* leaves, u32 k, u32 first, u32 tile, Column* planes) {
  Column total{};
  for (u32 bit = 0; bit < k; ++bit) planes[bit] = {};
  for (u32 leaf = first; leaf < 1u << k; ++leaf) {
    Column stream;
    stream.expand(leaves + leaf * seed_bytes, tile);
    total ^= stream;
    for (u32 bit = 0; bit < k; ++bit) {
      if (leaf >> bit & 1) planes[bit] ^= stream;
    }
  }
  return total;
}

[[maybe_unused]] constexpr u32 leaf_bytes(u32 k) { return floor_div(128, k) * (seed_bytes << k); }
[[maybe_unused]] constexpr u32 sum_bytes(u32 k) { return floor_div(128, k) * (k - 1) * sizeof(Children); }
[[maybe_unused]] constexpr u32 correction_bytes(u32 k, u32 squares, u32 drawn) {
  return (floor_div(128, k) - drawn) * 16 * squares;
}

}  // namespace

// Grows each group's tree from its k pairs of base OT keys. Bit l of a leaf's number is its turn at
// level l. Each level but the first gives two sums, of its left and its right nodes, under the keys.
KERNEL void ot_grow_trees(u32 k, SECRET IN(128 * seed_bytes) const u8* zero,
                          SECRET IN(128 * seed_bytes) const u8* one,
                          SECRET OUT(leaf_bytes(k)) u8* leaves, OUT(sum_bytes(k)) u8* sums) {
  for (u32 base = 0; base < 128; base += k, leaves += seed_bytes << k) {
    Seed::at(zero, base).put(leaves, 0);
    Seed::at(one, base).put(leaves, 1);
    for (u32 level = 1; level < k; ++level, sums += sizeof(Children)) {
      Children sum = {Seed::at(zero, base + level), Seed::at(one, base + level)};
      for (u32 node = 0; node < 1u << level; ++node) {
        const auto [left, right] = split(leaves, node);
        left.put(leaves, node);
        right.put(leaves, node + (1u << level));
        sum = {sum.left ^ left, sum.right ^ right};
      }
      store(sums, sum);
    }
  }
}

// Rebuilds the trees from the keys chosen by the complement of delta. Leaf x lands at x ^ delta, so the
// unknown one is always number 0, and no address depends on delta.
KERNEL void ot_puncture_trees(u32 k, SECRET IN(16) const u8* delta,
                              SECRET IN(128 * seed_bytes) const u8* keys, IN(sum_bytes(k)) const u8* sums,
                              SECRET OUT(leaf_bytes(k)) u8* leaves) {
  for (u32 base = 0; base < 128; base += k, leaves += seed_bytes << k) {
    Seed::at(keys, base).put(leaves, 1);
    for (u32 level = 1; level < k; ++level, sums += sizeof(Children)) {
      const u32 turn = bit_mask(delta, base + level);
      const auto sum = load<Children>(sums);
      Seed sibling = Seed::at(keys, base + level) ^ (sum.left & turn) ^ (sum.right & ~turn);
      for (u32 node = 1; node < 1u << level; ++node) {
        const auto [left, right] = split(leaves, node);
        const Seed swap = (left ^ right) & turn;
        (left ^ swap).put(leaves, node);
        (right ^ swap).put(leaves, node + (1u << level));
        sibling = sibling ^ right ^ swap;
      }
      sibling.put(leaves, 1u << level);
    }
  }
}

// Extends by 128 * `squares` OTs. Each group sends a column that corrects its sum to the choices.
// If `drawn` is 1, the first group's sum becomes the choices, and that group sends nothing.
KERNEL void ot_extend_receiver(u32 k, SECRET IN(leaf_bytes(k)) const u8* leaves, u32 tile, u32 squares,
                               u32 drawn, SECRET INOUT(16 * squares) u8* choices,
                               OUT(correction_bytes(k, squares, drawn)) u8* corrections,
                               SECRET OUT(128 * 16 * squares) u8* blocks) {
  ASSERT(k <= 8 && 128 % k == 0 && drawn <= 1);
  Strip strip;
  for (u32 first = 0; first < squares; first += tile_squares, ++tile) {
    const u32 used = std::min(tile_squares, squares - first);
    for (u32 group = 0; group < 128 / k; ++group) {
      Column planes[8];
      const Column total = sum_leaves(leaves + (group * seed_bytes << k), k, 0, tile, planes);
      for (u32 bit = 0; bit < k; ++bit) strip.set(group * k + bit, planes[bit]);
      for (u32 i = 0; i < used; ++i) {
        u8* choice = choices + 16 * (first + i);
        if (group < drawn) {
          lanes::write(choice, total.parts[i]);
        } else {
          lanes::write(corrections, total.parts[i] ^ lanes::read(choice));
          corrections += 16;
        }
      }
    }
    for (u32 i = 0; i < used; ++i) strip.write_rows(i, blocks + 128 * 16 * (first + i), 16);
  }
}

KERNEL void ot_extend_sender(u32 k, SECRET IN(leaf_bytes(k)) const u8* leaves,
                             SECRET IN(16) const u8* delta, u32 tile, u32 squares, u32 drawn,
                             IN(correction_bytes(k, squares, drawn)) const u8* corrections,
                             SECRET OUT(128 * 16 * squares) u8* blocks) {
  ASSERT(k <= 8 && 128 % k == 0 && drawn <= 1);
  Strip strip;
  for (u32 first = 0; first < squares; first += tile_squares, ++tile) {
    const u32 used = std::min(tile_squares, squares - first);
    for (u32 group = 0; group < 128 / k; ++group) {
      Column planes[8];
      sum_leaves(leaves + (group * seed_bytes << k), k, 1, tile, planes);
      const u32 corrected = group < drawn ? 0 : used;
      for (u32 bit = 0; bit < k; ++bit) {
        const u32 mask = bit_mask(delta, group * k + bit);
        for (u32 i = 0; i < corrected; ++i) planes[bit].parts[i] ^= lanes::read(corrections + 16 * i) & mask;
        strip.set(group * k + bit, planes[bit]);
      }
      corrections += 16 * corrected;
    }
    for (u32 i = 0; i < used; ++i) strip.write_rows(i, blocks + 128 * 16 * (first + i), 16);
  }
}
