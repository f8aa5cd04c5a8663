#include <algorithm>

#include "common/blake3.hpp"

// Hashes each 16-byte OPRF output with its 16-byte mask, to a tag of at most 16 bytes.
KERNEL void compare_hash_tags(IN(blake3::key_bytes) const u8* key,
                              SECRET IN(16 * count) const u8* outputs,
                              SECRET IN(16 * count) const u8* masks, u32 count, u32 width,
                              OUT(count * width) u8* tags) {
  ASSERT(width <= 16);
  const blake3::Key keyed(key);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(4u, count - first);
    lanes::u32x4 words[8];
    lanes::gather(outputs + 16 * first, 16, used, words);
    lanes::gather(masks + 16 * first, 16, used, words + 4);
    blake3::hash_words<8, 4>(keyed, {}, words, words);
    lanes::scatter(words, width, used, tags + first * width, width);
  }
}
