#include <algorithm>

#include "common/blake3.hpp"

// Keyed BLAKE3 of the keyed BLAKE3 hashes of each 1,024 bytes, which fill all four lanes.
KERNEL void checksum_parts(IN(blake3::key_bytes) const u8* key_bytes, IN(bytes) const u8* data,
                           u32 bytes, SCRATCH(32 * ceil_div(bytes, blake3::chunk_bytes)) u8* leaves,
                           OUT(32) u8* out) {
  const blake3::Key key(key_bytes);
  const u32 count = ceil_div(bytes, blake3::chunk_bytes);
  for (u32 first = 0; first < count; first += 4) {
    u32 offsets[5];
    for (u32 i = 0; i < 5; ++i) offsets[i] = std::min((first + i) * blake3::chunk_bytes, bytes);
    blake3::hash_packed(key, data, offsets, std::min(count - first, 4u), leaves + 32 * first, 32);
  }
  blake3::hash(key, leaves, 32 * count, out, 32);
}
