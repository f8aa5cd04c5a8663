// From correlated OT to random and chosen-message OT (Ishai, Kilian, Nissim and Petrank 2003).
#include <algorithm>

#include "common/blake3.hpp"
#include "ot/tile.hpp"

using namespace ot;

namespace {

// Pad i is the hash of block i ^ offset under tweak first + i. Pads over 16 bytes add a counter.
void make_pads(const u8* hash_key, u64 first, const u8* blocks, u32x4 offset, u32 count, u32 bytes,
               u8* pads) {
  const blake3::Key key(hash_key);
  for (u32 i = 0; i < count; i += 4) {
    const u32 used = std::min(4u, count - i);
    const blake3::Tweak tweak = blake3::consecutive(first + i);
    u32x4 message[5], pad[16];
    lanes::gather(blocks + 16 * i, 16, used, message);
    for (u32 w = 0; w < 4; ++w) message[w] ^= offset[w];
    if (bytes <= 16) {
      blake3::hash_words<4, 4>(key, tweak, message, pad);
      lanes::scatter(pad, bytes, used, pads + i * bytes, bytes);
      continue;
    }
    for (u32 at = 0; at < bytes; at += blake3::block_bytes) {
      message[4] = lanes::splat(at / blake3::block_bytes);
      blake3::hash_words<5, 16>(key, tweak, message, pad);
      lanes::scatter(pad, std::min(blake3::block_bytes, bytes - at), used, pads + i * bytes + at, bytes);
    }
  }
}

}  // namespace

KERNEL void ot_pads(IN(blake3::key_bytes) const u8* key, u64 first,
                    SECRET IN(16 * count) const u8* blocks, SECRET IN(16) const u8* offset,
                    u32 count, u32 bytes, SECRET OUT(count * bytes) u8* pads) {
  make_pads(key, first, blocks, lanes::read(offset), count, bytes, pads);
}

// `sealed` takes all the messages for choice 0, then all those for choice 1.
KERNEL void ot_seal(IN(blake3::key_bytes) const u8* key, u64 first,
                    SECRET IN(16 * count) const u8* blocks, SECRET IN(16) const u8* delta,
                    u32 count, u32 bytes, IN(count * bytes) const u8* zero, IN(count * bytes) const u8* one,
                    OUT(2 * count * bytes) u8* sealed) {
  const u32 half = count * bytes;
  make_pads(key, first, blocks, u32x4{}, count, bytes, sealed);
  make_pads(key, first, blocks, lanes::read(delta), count, bytes, sealed + half);
  for (u32 i = 0; i < half; ++i) sealed[i] ^= zero[i];
  for (u32 i = 0; i < half; ++i) sealed[half + i] ^= one[i];
}

KERNEL void ot_open(IN(blake3::key_bytes) const u8* key, u64 first,
                    SECRET IN(16 * count) const u8* blocks,
                    SECRET IN(ceil_div(count, 8)) const u8* choices, u32 count, u32 bytes,
                    IN(2 * count * bytes) const u8* sealed, OUT(count * bytes) u8* messages) {
  make_pads(key, first, blocks, u32x4{}, count, bytes, messages);
  const u8* other = sealed + count * bytes;
  for (u32 i = 0, at = 0; i < count; ++i) {
    const u32 mask = bit_mask(choices, i);
    const u32 end = at + bytes;
    for (; at + 4 <= end; at += 4) {
      const u32 chosen = (load<u32>(sealed + at) & ~mask) | (load<u32>(other + at) & mask);
      store(messages + at, load<u32>(messages + at) ^ chosen);
    }
    for (; at < end; ++at) messages[at] ^= static_cast<u8>((sealed[at] & ~mask) | (other[at] & mask));
  }
}
