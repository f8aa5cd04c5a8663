// Bare loops, by which the benchmark times the floors of symmetric protocols.
#include "common/blake3.hpp"
#include "common/chacha.hpp"

// Runs so many BLAKE3 hashes of a block and ChaCha20 blocks, each on four lanes.
KERNEL void symmetric_repeat(u32 hashes, u32 blocks, SCRATCH(32) u8* key, SCRATCH(16) lanes::u32x4* words) {
  const blake3::Key keyed(key);
  while (hashes-- > 0) blake3::hash_words<4, 4>(keyed, blake3::consecutive(hashes), keyed.words, words);
  while (blocks-- > 0) chacha::quad(key, 0, blocks, words);
}
