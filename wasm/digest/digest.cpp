// Keyed BLAKE3 of packed keys of any length, and of rows of one length.
#include "common/blake3.hpp"

KERNEL void digest_packed(IN(blake3::key_bytes) const u8* key, SECRET IN(ANY) const u8* bytes,
                          IN(count + 1) const u32* offsets, u32 count,
                          OUT(count * width) u8* hashes, u32 width) {
  ASSERT(width <= 32);
  blake3::hash_packed(blake3::Key(key), bytes, offsets, count, hashes, width);
}

KERNEL void digest_rows(IN(blake3::key_bytes) const u8* key,
                        IN(count * row_bytes) const u8* rows, u32 row_bytes, u32 count,
                        OUT(count * width) u8* hashes, u32 width) {
  ASSERT(width <= 32);
  blake3::hash_each(blake3::Key(key), rows, [&](u32 i) { return i * row_bytes; }, count, hashes, width);
}
