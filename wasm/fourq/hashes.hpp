// The suite's hashes. Each is keyed BLAKE3, under a key that spells its purpose.
#pragma once

#include "common/blake3.hpp"
#include "fourq/curve.hpp"

namespace fourq {

// "veilset fourq ", the purpose, and zeros.
blake3::Key key_for(std::string_view purpose);

// Reduces the 64-byte hash of 32 bytes.
Scalar hash_to_scalar(std::string_view purpose, const u8* bytes);

// The scalar k behind a sender's 32-byte key.
inline Scalar scalar_of(const u8* key) { return hash_to_scalar("key", key); }

}  // namespace fourq
