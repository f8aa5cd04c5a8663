// Expansions of Ferret (Yang, Weng, Lan, Zhang and Wang 2020), hashed to random OTs as they are made.
// A group is four trees whose leaves interleave, so a Node holds the blocks of four consecutive OTs.
#include <algorithm>
#include <string_view>

#include "silent/matrix.hpp"
#include "silent/trees.hpp"

namespace silent {
namespace {

constexpr u32 group_ots = 4 * leaf_count;
constexpr u32 iteration_groups = 292;
constexpr u32 unhashed = 0;

// The secret has 2^18 places, or the first release's 2^17.
constexpr bool is_secret_size(u32 secret_bits) { return secret_bits == 17 || secret_bits == 18; }
[[maybe_unused]] constexpr u32 base_ots(u32 secret_bits) {
  return (1 << secret_bits) + iteration_groups * Group::base_ots;
}
constexpr bool is_pad_length(u32 bits) { return bits == 1 || (bits % 8 == 0 && bits <= 512); }
[[maybe_unused]] constexpr u32 pad_bytes(u32 count, u32 bits) {
  return bits == unhashed ? count * block_bytes : ceil_div(count * bits, 8);
}
[[maybe_unused]] constexpr u32 tree_bytes(u32 count) {
  return ceil_div(count, group_ots) * Group::message_bytes;
}

// A public key for one purpose, from the source's own.
struct Subkey {
  Subkey(const u8* key, std::string_view label) {
    blake3::hash(blake3::Key(key), reinterpret_cast<const u8*>(label.data()), label.size(), bytes,
                 sizeof bytes);
  }
  u8 bytes[32];
};

// Sets the bits of four consecutive OTs, from bit l of lane l.
void put_nibble(u32x4 words, u32 leaf, u8* bits) {
  words &= u32x4{1, 2, 4, 8};
  bits[leaf / 2] |= (words[0] | words[1] | words[2] | words[3]) << 4 * (leaf % 2);
}

// The OTs that one group gives to a call.
struct Part {
  u32 serial;
  u32 first;
  u32 count;

  u32 leaves() const { return (count + 3) / 4; }
};

class Expansion {
 public:
  Expansion(const u8* key, const u8* base, u32 secret_bits, u32 bits)
      : tree_key_(Subkey(key, "trees").bytes),
        pad_key_(Subkey(key, "pads").bytes),
        matrix_key_(key, "matrix"),
        base_(base),
        secret_bits_(secret_bits),
        bits_(bits) {}

  Group trees(const Part& part) const {
    const u32 first_base = (1 << secret_bits_) + part.serial % iteration_groups * Group::base_ots;
    return {tree_key_, part.serial, base_, first_base};
  }

  // Adds the product of the matrix and the secret to the leaves. Calls visit(leaf, columns) with the places
  // in the secret of each leaf's four OTs.
  template <class Visit>
  void encode(const Part& part, Node* leaves, Visit visit) const {
    Columns stream(matrix_key_.bytes, secret_bits_, part.serial);
    for (u32 leaf = 0; leaf < part.leaves(); ++leaf) {
      const u32* columns = stream.next_leaf();
      Node sums{};
      // Unrolled further, V8 would load all the blocks first, and spill them.
#pragma unroll 2
      for (u32 i = 0; i < row_weight; ++i) {
#pragma unroll
        for (u32 lane = 0; lane < 4; ++lane)
          sums.words[lane] ^= lanes::read(base_ + columns[lane * row_weight + i] * block_bytes);
      }
      lanes::transpose(sums.words);
      leaves[leaf] = leaves[leaf] ^ sums;
      visit(leaf, columns);
    }
  }

  // The pads of the blocks plus `offset`.
  void write_pads(const Part& part, const Node* leaves, const Node& offset, u8* out) const {
    const auto hash_each = [&]<u32 Words>(auto write) {
      for (u32 leaf = 0; leaf < part.leaves(); ++leaf) {
        u32x4 pads[Words];
        blake3::hash_words<4, Words>(pad_key_, tweak_of(part.serial, leaf), (leaves[leaf] ^ offset).words,
                                     pads);
        write(leaf, pads);
      }
    };
    const auto rows_of = [&](u32 bytes) {
      return [=](u32 leaf, const u32x4* pads) {
        const u32 used = std::min(4u, part.count - 4 * leaf);
        lanes::scatter(pads, bytes, used, out + (part.first + 4 * leaf) * bytes, bytes);
      };
    };
    if (bits_ == unhashed) {
      for (u32 leaf = 0; leaf < part.leaves(); ++leaf) rows_of(block_bytes)(leaf, leaves[leaf].words);
    } else if (bits_ == 1) {
      hash_each.operator()<1>(
          [&](u32 leaf, const u32x4* pads) { put_nibble(pads[0], leaf, out + part.first / 8); });
    } else if (bits_ == 16 && part.count % 4 == 0) {
      hash_each.operator()<1>([&](u32 leaf, const u32x4* pads) {
        const auto bytes = (lanes::u8x16)pads[0];
        store(out + 2 * (part.first + 4 * leaf),
              __builtin_shufflevector(bytes, bytes, 0, 1, 4, 5, 8, 9, 12, 13));
      });
    } else if (bits_ == 64) {
      hash_each.operator()<4>(rows_of(8));
    } else {
      hash_each.operator()<16>(rows_of(bits_ / 8));
    }
  }

 private:
  blake3::Key tree_key_;
  blake3::Key pad_key_;
  Subkey matrix_key_;
  const u8* base_;
  u32 secret_bits_;
  u32 bits_;
};

}  // namespace

// Makes `count` OTs from the groups that the source numbers from `serial` on, all of one iteration. A pad has
// `bits` bits: one, or whole bytes up to 64. With `unhashed`, `zero` takes the blocks, and `one` is left out.
KERNEL void silent_expand_sender(IN(blake3::key_bytes) const u8* key,
                                 SECRET IN(block_bytes) const u8* delta,
                                 SECRET IN(base_ots(secret_bits) * block_bytes) const u8* base,
                                 u32 secret_bits, u32 serial, u32 count, u32 bits,
                                 SCRATCH(leaf_count) Node* leaves, OUT(tree_bytes(count)) u8* message,
                                 SECRET OUT(pad_bytes(count, bits)) u8* zero,
                                 SECRET OPTIONAL OUT(pad_bytes(count, bits)) u8* one) {
  ASSERT(is_secret_size(secret_bits) && is_pad_length(bits) && (one || bits == unhashed));
  const Expansion expansion(key, base, secret_bits, bits);
  const Node offset = Node::read(delta, 0);
  for (u32 first = 0; first < count; first += group_ots, message += Group::message_bytes) {
    const Part part{serial++, first, std::min(group_ots, count - first)};
    expansion.trees(part).grow(offset, message, leaves);
    expansion.encode(part, leaves, [](u32, const u32*) {});
    expansion.write_pads(part, leaves, {}, zero);
    if (bits != unhashed) expansion.write_pads(part, leaves, offset, one);
  }
}

// The receiver's choices are the same product over the base's choices, plus the noise.
KERNEL void silent_expand_receiver(
    IN(blake3::key_bytes) const u8* key,
    SECRET IN(ceil_div(base_ots(secret_bits), 8)) const u8* base_choices,
    SECRET IN(base_ots(secret_bits) * block_bytes) const u8* base, u32 secret_bits, u32 serial,
    u32 count, u32 bits, SCRATCH(leaf_count) Node* leaves, IN(tree_bytes(count)) const u8* message,
    SECRET OUT(ceil_div(count, 8)) u8* choices, SECRET OUT(pad_bytes(count, bits)) u8* pads) {
  ASSERT(is_secret_size(secret_bits) && is_pad_length(bits));
  const Expansion expansion(key, base, secret_bits, bits);
  for (u32 first = 0; first < count; first += group_ots, message += Group::message_bytes) {
    const Part part{serial++, first, std::min(group_ots, count - first)};
    const u32x4 noisy = expansion.trees(part).rebuild(base_choices, message, leaves);
    expansion.encode(part, leaves, [&](u32 leaf, const u32* columns) {
      u32 sums[4] = {};
#pragma unroll
      for (u32 i = 0; i < 4 * row_weight; ++i)
        sums[i / row_weight] ^= load<u32>(base_choices + columns[i] / 32 * 4) >> columns[i] % 32;
      const u32x4 products = {sums[0], sums[1] << 1, sums[2] << 2, sums[3] << 3};
      put_nibble(products ^ (u32x4)(noisy == leaf), leaf, choices + first / 8);
    });
    expansion.write_pads(part, leaves, {}, pads);
  }
}

}  // namespace silent
