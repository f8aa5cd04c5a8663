// Match tags: what sender and client both derive from an item's id.
//
// An item takes one slot, which holds its x. The sender interpolates polynomials that send x to the
// item's tag and to its sealed label, one polynomial for each part of them.
#pragma once

#include <bit>

#include "common/blake3.hpp"

namespace fhe {

constexpr u32 id_bytes = 16;

// The last slots of every ciphertext hold no bin. Their polynomial is always 1 + x + x^2 + ...
constexpr u32 check_slots = 4;

// The public shape of a table.
struct Layout {
  u32 degree;
  u32 plain_modulus;
  u32 terms;
  u32 bins;
  // Adjacent slots that serve one bin, each with partitions of its own.
  u32 copies;
  u32 tag_parts;
  u32 label_parts;
  u32 sealed_bytes;

  u32 parts() const { return tag_parts + label_parts; }
  u32 label_part_bits() const { return std::bit_width(plain_modulus) - 1; }
  // A value below t from a uniform word. None is likelier than ceil(2^32 / t) / 2^32.
  u32 residue(u32 word) const { return static_cast<u32>(u64{word} * plain_modulus >> 32); }
};

constexpr u32 entry_bytes(const Layout& layout) { return 4 + id_bytes + layout.sealed_bytes; }

struct Digest {
  u8 bin_choices[16];
  u32 x;
  u32 tag[11];
};

// Calls visit(index, digest) for `count` ids, `stride` bytes apart.
template <typename Visit>
void digest_ids(const u8* ids, u32 stride, u32 count, Visit visit) {
  static constexpr char domain[33] = "veilset fhe match tags version 1";
  const blake3::Key key(reinterpret_cast<const u8*>(domain));
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = count - first < 4 ? count - first : 4;
    lanes::u32x4 message[4], words[16];
    lanes::gather(ids + first * stride, stride, used, message);
    blake3::hash_words<4, 16>(key, {}, message, words);
    Digest digests[4];
    lanes::scatter(words, sizeof(Digest), 4, reinterpret_cast<u8*>(digests), sizeof(Digest));
    for (u32 lane = 0; lane < used; ++lane) visit(first + lane, digests[lane]);
  }
}

}  // namespace fhe
