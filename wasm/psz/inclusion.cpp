// Set inclusion by 1-out-of-256 OT (Pinkas, Schneider and Zohner 2014, sections 5.1 and 5.2).
// Bin b uses OTs b * letters to b * letters + letters - 1, one for each letter of its item.
#include <algorithm>

#include "bins/choices.hpp"
#include "common/blake3.hpp"

using lanes::u32x4;

namespace {

constexpr u32 ways = 3;
constexpr u32 pad_bytes = 16;

// The words, of at most 16 letters, of four digests. They are hashed anew, to be independent of the bins.
void spell(const blake3::Key& key, const u8* digests, u32 count, u32 letters, u8* out, u32 stride) {
  u32x4 words[4];
  lanes::gather(digests, 16, count, words);
  blake3::hash_words<4, 4>(key, {}, words, words);
  lanes::scatter(words, letters, count, out, stride);
}

// A mask is the hash of the XOR of an item's pads, tweaked by its bin and hash index. The bare XOR would
// let the masks of items that share letters cancel.
template <typename Locate>
void make_masks(const u8* mask_key, const u8* pads, u32 count, u32 letters, u32 bytes, u8* masks,
                Locate locate) {
  const blake3::Key key(mask_key);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(4u, count - first);
    u32x4 sums[4] = {};
    blake3::Tweak tweak{};
    for (u32 lane = 0; lane < used; ++lane) {
      for (u32 letter = 0; letter < letters; ++letter, pads += pad_bytes) sums[lane] ^= lanes::read(pads);
      const auto [bin, hash_index] = locate(first + lane);
      tweak.low[lane] = bin, tweak.high[lane] = hash_index;
    }
    lanes::transpose(sums);
    blake3::hash_words<4, 4>(key, tweak, sums, sums);
    lanes::scatter(sums, bytes, used, masks + first * bytes, bytes);
  }
}

}  // namespace

// The receiver's choices: the letters of each bin's item.
KERNEL void psz_choices(IN(blake3::key_bytes) const u8* word_key,
                        SECRET IN(16 * count) const u8* digests, u32 count, u32 letters,
                        SECRET OUT(count * letters) u8* choices) {
  ASSERT(letters <= 16);
  const blake3::Key key(word_key);
  for (u32 i = 0; i < count; i += 4) {
    spell(key, digests + 16 * i, std::min(4u, count - i), letters, choices + i * letters, letters);
  }
}

// The sender's questions: for each item, each of its bins and each letter, the OT and the letter.
KERNEL void psz_questions(IN(blake3::key_bytes) const u8* word_key,
                          SECRET IN(16 * count) const u8* digests, u32 count, u32 letters,
                          u32 bin_count, SECRET OUT(ways * count * letters) u32* ots,
                          SECRET OUT(ways * count * letters) u8* choices) {
  ASSERT(letters <= 16);
  const blake3::Key key(word_key);
  for (u32 i = 0; i < count; i += 4) {
    spell(key, digests + 16 * i, std::min(4u, count - i), letters, choices + i * ways * letters,
          ways * letters);
  }
  for (u32 i = 0; i < count; ++i) {
    const u8* word = choices;
    for (const u32 bin : bins::choices(digests + 16 * i, bin_count)) {
      for (u32 letter = 0; letter < letters; ++letter)
        *ots++ = bin * letters + letter, *choices++ = word[letter];
    }
  }
}

KERNEL void psz_receiver_masks(IN(blake3::key_bytes) const u8* key,
                               SECRET IN(count * letters * pad_bytes) const u8* pads, u32 first_bin,
                               SECRET IN(count) const u32* entries, u32 count, u32 letters, u32 bytes,
                               SECRET OUT(count * bytes) u8* masks) {
  make_masks(key, pads, count, letters, bytes, masks,
             [&](u32 i) { return std::array{first_bin + i, entries[i] & 3}; });
}

KERNEL void psz_sender_masks(IN(blake3::key_bytes) const u8* key,
                             SECRET IN(ways * count * letters * pad_bytes) const u8* pads,
                             SECRET IN(ways * count * letters) const u32* ots, u32 count, u32 letters,
                             u32 bytes, OUT(ways * count * bytes) u8* masks) {
  make_masks(key, pads, ways * count, letters, bytes, masks,
             [&](u32 i) { return std::array{ots[i * letters] / letters, i % ways}; });
}
