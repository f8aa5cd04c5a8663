// Labels in a pairing: padded to one width, and encrypted by ChaCha20 under a key from their OPRF output.
// Each key seals one label. The tag comes from the same hash and commits the sender to it, so there is no
// MAC.
#include <algorithm>

#include "common/chacha.hpp"

using lanes::u32x4;

// An OPRF output is a tag and a receipt of 16 bytes each, and then the label's key.
constexpr u32 output_bytes = 64;
constexpr u32 key_offset = 32;
constexpr u32 no_label = ~0u;

namespace {

void add_streams(u32 count, u32 width, const u8* outputs, u8* labels) {
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    const u8* keys = outputs + first * output_bytes + key_offset;
    u32x4 state[16] = {lanes::splat(0x61707865), lanes::splat(0x3320646e), lanes::splat(0x79622d32),
                       lanes::splat(0x6b206574)};
    lanes::gather(keys, output_bytes, used, state + 4);
    lanes::gather(keys + 16, output_bytes, used, state + 8);
    for (u32 at = 0; at < width; at += 64, state[12] += 1) {
      u32x4 words[16];
      u8 streams[4][64];
      chacha::permute(state, words);
      lanes::scatter(words, 64, 4, streams[0], 64);
      for (u32 lane = 0; lane < used; ++lane) {
        u8* label = labels + (first + lane) * width + at;
        for (u32 i = 0; i < std::min(64u, width - at); ++i) label[i] ^= streams[lane][i];
      }
    }
  }
}

}  // namespace

// Row i holds label n = numbers[i], which is `texts` from offsets[n] to offsets[n + 1], or none for all ones.
KERNEL void prty_seal_labels(u32 count, u32 width, SECRET IN(count * output_bytes) const u8* outputs,
                             SECRET IN(ANY) const u8* texts, SECRET IN(ANY) const u32* offsets,
                             SECRET IN(count) const u32* numbers, OUT(count * width) u8* sealed) {
  for (u32 i = 0; i < count; ++i) {
    if (numbers[i] == no_label) continue;
    const u32 start = offsets[numbers[i]], bytes = offsets[numbers[i] + 1] - start;
    ASSERT(bytes <= width);
    std::memcpy(sealed + i * width, texts + start, bytes);
  }
  add_streams(count, width, outputs, sealed);
}

KERNEL void prty_open_labels(u32 count, u32 width, SECRET IN(count * output_bytes) const u8* outputs,
                             SECRET INOUT(count * width) u8* labels) {
  add_streams(count, width, outputs, labels);
}
