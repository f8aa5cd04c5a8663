// Labels under ChaCha20-Poly1305 (RFC 8439), in batches. Of an item's 64-byte OPRF output, the
// first half keys the label's digest and the second half its encryption.
//
//   sealed = nonce (12) | encrypted header (2) and padded label | authenticator (16)
#include "common/blake3.hpp"
#include "common/chacha.hpp"
#include "common/poly1305.hpp"
#include "filter/id.hpp"

namespace filter {
namespace {

constexpr u32 output_bytes = 64;
constexpr u32 nonce_bytes = 12;
constexpr u32 header_bytes = 2;
constexpr u32 tag_bytes = 16;
constexpr u32 max_label_bytes = 4096;

[[maybe_unused]] constexpr u32 sealed_bytes(u32 label_bytes) {
  return nonce_bytes + header_bytes + label_bytes + tag_bytes;
}

class Cipher {
 public:
  Cipher(const u8* output, const u8* nonce, u32 bytes) : bytes_(bytes) {
    // The nonce's first word takes the place of the upper half of the original 64-bit counter.
    const u64 first_quad = u64{load<u32>(nonce)} << 30;
    for (u32 quad = 0; quad * chacha::quad_bytes < key_block_bytes + bytes; ++quad) {
      lanes::u32x4 words[16];
      chacha::quad(output + 32, load<u64>(nonce + 4), first_quad + quad, words);
      lanes::scatter(words, 64, 4, stream_ + quad * chacha::quad_bytes, 64);
    }
  }

  void crypt(const u8* in, u8* out) const {
    for (u32 i = 0; i < bytes_; ++i) out[i] = in[i] ^ stream_[key_block_bytes + i];
  }

  void authenticate(const u8* ciphertext, u8* tag) const {
    Poly1305 mac(stream_);
    mac.absorb_padded(ciphertext, bytes_);
    mac.absorb(0, bytes_);
    mac.finish(tag);
  }

 private:
  static constexpr u32 key_block_bytes = 64;
  u32 bytes_;
  u8 stream_[max_label_bytes + chacha::quad_bytes];
};

}  // namespace

// Writes drafts: id, label digest, sealed label, position. Label i is `texts` from offsets[i] to
// offsets[i + 1], header included, and fits `label_bytes`.
KERNEL void labels_seal(SECRET IN(count * output_bytes) const u8* outputs, IN(ANY) const u8* texts,
                        IN(count + 1) const u32* offsets,
                        IN(count) const u32* positions, u32 count, u32 label_bytes,
                        OUT(count * (sealed_offset + sealed_bytes(label_bytes) + sizeof(u32)))
                            u8* drafts) {
  ASSERT(label_bytes <= max_label_bytes);
  const u32 text_bytes = header_bytes + label_bytes;
  for (u32 i = 0; i < count; ++i, outputs += output_bytes) {
    u8* text = drafts + sealed_offset + nonce_bytes;
    std::memcpy(drafts, outputs, id_bytes);
    std::memcpy(text, texts + offsets[i], offsets[i + 1] - offsets[i]);
    blake3::hash(blake3::Key(outputs), text, text_bytes, drafts + id_bytes, sealed_offset - id_bytes);
    // The digest is the nonce, as in SIV mode. It repeats only for the same label, and all replicas seal
    // alike.
    std::memcpy(drafts + sealed_offset, drafts + id_bytes, nonce_bytes);
    const Cipher cipher(outputs, drafts + sealed_offset, text_bytes);
    cipher.crypt(text, text);
    cipher.authenticate(text, text + text_bytes);
    drafts = text + text_bytes + tag_bytes;
    store(drafts, positions[i]);
    drafts += sizeof(u32);
  }
}

// Writes each header and padded label. Fails at the first that is not authentic.
KERNEL Status labels_open(SECRET IN(count * output_bytes) const u8* outputs,
                          IN(count * sealed_bytes(label_bytes)) const u8* sealed, u32 count,
                          u32 label_bytes, SECRET OUT(count * (header_bytes + label_bytes)) u8* texts) {
  ASSERT(label_bytes <= max_label_bytes);
  const u32 text_bytes = header_bytes + label_bytes;
  for (u32 i = 0; i < count; ++i, outputs += output_bytes, texts += text_bytes) {
    const u8* ciphertext = sealed + nonce_bytes;
    const u8* given = ciphertext + text_bytes;
    const Cipher cipher(outputs, sealed, text_bytes);
    u8 tag[tag_bytes];
    cipher.authenticate(ciphertext, tag);
    const u64 difference = (load<u64>(tag) ^ load<u64>(given)) | (load<u64>(tag + 8) ^ load<u64>(given + 8));
    if (opaque(difference) != 0) return failed();
    cipher.crypt(ciphertext, texts);
    sealed = given + tag_bytes;
  }
  return Status::ok;
}

}  // namespace filter
