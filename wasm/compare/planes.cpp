// Steps on planes of packed bits.
#include "common/blake3.hpp"

using lanes::u32x4;

// Hashes 8 * bytes correlated OTs, numbered from `first`, to pads of one bit: bit i % 4 of OT i's hash.
// `zero` takes those of the blocks. With a `delta`, `one` takes those of the blocks plus delta.
KERNEL void compare_hash_bits(IN(blake3::key_bytes) const u8* key, u64 first,
                              SECRET IN(16 * 8 * bytes) const u8* blocks, u32 bytes,
                              SECRET OUT(bytes) u8* zero, SECRET OPTIONAL IN(16) const u8* delta,
                              SECRET OPTIONAL OUT(bytes) u8* one) {
  ASSERT(!delta == !one);
  const blake3::Key keyed(key);
  for (u32 i = 0; i < 8 * bytes; i += 4) {
    u32x4 words[4], pads[4];
    const auto hash_into = [&](u8* plane) {
      blake3::hash_words<4, 4>(keyed, blake3::consecutive(first + i), words, pads);
      const u32x4 bits = pads[0] & u32x4{1, 2, 4, 8};
      plane[i / 8] |= (bits[0] | bits[1] | bits[2] | bits[3]) << i % 8;
    };
    lanes::gather(blocks + 16 * i, 16, 4, words);
    hash_into(zero);
    if (!delta) continue;
    for (u32 w = 0; w < 4; ++w) words[w] ^= load<u32>(delta + 4 * w);
    hash_into(one);
  }
}

// Beaver's step, given the opened d = x ^ a and e = y ^ b, and shares of the triple (a, b, ab ^ cross).
// Only the leader adds de, which would otherwise cancel.
KERNEL void compare_finish_and(u32 bytes, IN(bytes) const u8* d, IN(bytes) const u8* e,
                               SECRET IN(bytes) const u8* a, SECRET IN(bytes) const u8* b,
                               SECRET IN(bytes) const u8* cross, bool leader,
                               SECRET OUT(bytes) u8* out) {
  for (u32 i = 0; i < bytes; ++i) {
    out[i] = (a[i] & b[i]) ^ cross[i] ^ (d[i] & b[i]) ^ (e[i] & a[i]) ^ (d[i] & e[i] & (0 - leader));
  }
}
