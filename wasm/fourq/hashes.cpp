#include "fourq/hashes.hpp"

namespace fourq {

blake3::Key key_for(std::string_view purpose) {
  constexpr std::string_view prefix = "veilset fourq ";
  ASSERT(prefix.size() + purpose.size() <= blake3::key_bytes);
  u8 bytes[blake3::key_bytes] = {};
  std::copy(purpose.begin(), purpose.end(), std::copy(prefix.begin(), prefix.end(), bytes));
  return blake3::Key(bytes);
}

Scalar hash_to_scalar(std::string_view purpose, const u8* bytes) {
  u32x4 words[16];
  blake3::hash_words<8, 16>(key_for(purpose), {}, read_words(bytes, 0, 1).data(), words);
  u8 wide[64];
  lanes::scatter(words, sizeof wide, 1, wide, 0);
  return Scalar::reduce_wide(wide);
}

}  // namespace fourq
