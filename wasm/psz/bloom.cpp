// The random garbled Bloom filter (Pinkas, Schneider and Zohner 2014, section 4.3).
#include <algorithm>
#include <array>

#include "common/blake3.hpp"
#include "common/chacha.hpp"

using lanes::u32x4;

namespace {

constexpr u32 hash_count = 128;
constexpr u32 share_bytes = 16;

// An item's distinct positions in a filter of `size` >= hash_count bits. A repeat would cancel its share.
std::array<u32, hash_count> positions(const u8* digest, u32 size) {
  u8 seed[chacha::key_bytes] = {};
  lanes::write(seed, lanes::read(digest));
  chacha::Generator generator(seed, 0);
  std::array<u32, hash_count> found;
  // Most draws are known to be new by their low bits alone.
  u32 seen[256] = {};
  for (u32 count = 0; count < hash_count;) {
    const u32 position = generator.below(size);
    u32& word = seen[position / 32 % 256];
    const u32 bit = 1u << position % 32;
    const auto end = found.begin() + count;
    if (word & bit && std::any_of(found.begin(), end, [&](u32 other) { return other == position; })) continue;
    word |= bit;
    found[count++] = position;
  }
  return found;
}

}  // namespace

KERNEL void psz_bloom_insert(SECRET IN(16 * count) const u8* digests, u32 count, u32 size,
                             SECRET INOUT(ceil_div(size, 8)) u8* filter) {
  ASSERT(size >= hash_count);
  for (u32 i = 0; i < count; ++i) {
    for (const u32 position : positions(digests + 16 * i, size)) filter[position / 8] |= 1 << position % 8;
  }
}

// A mask is the hash of an item and the XOR of the shares at its positions.
KERNEL void psz_bloom_masks(IN(blake3::key_bytes) const u8* mask_key,
                            SECRET IN(size * share_bytes) const u8* shares, u32 size,
                            SECRET IN(16 * count) const u8* digests, u32 count, u32 bytes,
                            OUT(count * bytes) u8* masks) {
  ASSERT(size >= hash_count && bytes <= 16);
  const blake3::Key key(mask_key);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(4u, count - first);
    u32x4 words[8] = {};
    lanes::gather(digests + 16 * first, 16, used, words);
    for (u32 lane = 0; lane < used; ++lane) {
      u32x4 sum{};
      for (const u32 position : positions(digests + 16 * (first + lane), size)) {
        sum ^= lanes::read(shares + position * share_bytes);
      }
      words[4 + lane] = sum;
    }
    lanes::transpose(words + 4);
    blake3::hash_words<8, 4>(key, {}, words, words);
    lanes::scatter(words, bytes, used, masks + first * bytes, bytes);
  }
}
