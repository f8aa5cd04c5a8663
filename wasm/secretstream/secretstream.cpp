// libsodium's crypto_secretstream_xchacha20poly1305, byte for byte, without additional data.
//
//   sealed = encrypted tag (1) | encrypted message | MAC (16)
//
// Both kernels work in place. Block 0 of the keystream keys the MAC, block 1 hides the tag, and the
// message starts at block 2.
#include "common/chacha.hpp"
#include "common/poly1305.hpp"

using lanes::u32x4;

namespace {

constexpr u32 block_bytes = 64;
constexpr u32 mac_bytes = 16;
constexpr u8 rekey_tag = 2;

// The last two fields are RFC 8439's nonce.
struct [[gnu::packed]] State {
  u8 key[chacha::key_bytes];
  u32 counter;
  u64 chain;
};

void crypt(const State& state, u32 first_block, u8* data, u32 bytes) {
  u64 block = u64{state.counter} << 32 | first_block;
  for (u32 at = 0; at < bytes; at += chacha::quad_bytes, block += 4) {
    u32x4 words[16];
    chacha::four_blocks(state.key, state.chain, block, words);
    if (bytes - at < chacha::quad_bytes) {
      u8 last[chacha::quad_bytes];
      lanes::scatter(words, block_bytes, 4, last, block_bytes);
      for (u32 i = 0; at + i < bytes; ++i) data[at + i] ^= last[i];
      return;
    }
    for (u32 part = 0; part < 4; ++part) {
      lanes::transpose(words + 4 * part);
      for (u32 lane = 0; lane < 4; ++lane) {
        u8* piece = data + at + block_bytes * lane + 16 * part;
        lanes::write(piece, lanes::read(piece) ^ words[4 * part + lane]);
      }
    }
  }
}

// The first two blocks of the keystream.
struct Head {
  explicit Head(const State& state) { crypt(state, 0, bytes, sizeof bytes); }
  u8 tag_mask() const { return bytes[block_bytes]; }

  void authenticate(const u8* sealed, u32 message_bytes, u8* mac) const {
    Poly1305 poly(bytes);
    u8 tag_block[block_bytes];
    std::memcpy(tag_block, bytes + block_bytes, block_bytes);
    tag_block[0] = sealed[0];
    poly.absorb_blocks(tag_block, block_bytes);
    const u32 taken = poly.absorb_blocks(sealed + 1, message_bytes), rest = message_bytes - taken;
    // libsodium pads with as many zeros as there are odd bytes, and not up to a whole block.
    u8 tail[2 * 15 + 16] = {};
    std::memcpy(tail, sealed + 1 + taken, rest);
    store(tail + 2 * rest + 8, u64{block_bytes} + message_bytes);
    poly.absorb_final(tail, 2 * rest + 16);
    poly.finish(mac);
  }

  u8 bytes[2 * block_bytes] = {};
};

void advance(State& state, u8 tag, const u8* mac) {
  state.chain ^= load<u64>(mac);
  if (++state.counter != 0 && !(tag & rekey_tag)) return;
  u8 next[chacha::key_bytes + sizeof(u64)];
  std::memcpy(next, state.key, chacha::key_bytes);
  store(next + chacha::key_bytes, u64{state.chain});
  crypt(state, 0, next, sizeof next);
  std::memcpy(state.key, next, chacha::key_bytes);
  state.counter = 1;
  state.chain = load<u64>(next + chacha::key_bytes);
}

}  // namespace

// `sealed` arrives with the plain tag and message.
KERNEL void secretstream_push(SECRET INOUT(1) State* state,
                              INOUT(1 + message_bytes + mac_bytes) u8* sealed, u32 message_bytes) {
  const Head head(*state);
  const u8 tag = sealed[0];
  u8* mac = sealed + 1 + message_bytes;
  sealed[0] ^= head.tag_mask();
  crypt(*state, 2, sealed + 1, message_bytes);
  head.authenticate(sealed, message_bytes, mac);
  advance(*state, tag, mac);
}

// Fails, and changes nothing, unless `sealed` is authentic.
KERNEL Status secretstream_pull(SECRET INOUT(1) State* state,
                                INOUT(1 + message_bytes + mac_bytes) u8* sealed, u32 message_bytes) {
  const Head head(*state);
  const u8* given = sealed + 1 + message_bytes;
  u8 mac[mac_bytes];
  head.authenticate(sealed, message_bytes, mac);
  const u64 difference = (load<u64>(mac) ^ load<u64>(given)) | (load<u64>(mac + 8) ^ load<u64>(given + 8));
  if (opaque(difference) != 0) return failed();
  sealed[0] ^= head.tag_mask();
  crypt(*state, 2, sealed + 1, message_bytes);
  advance(*state, sealed[0], mac);
  return Status::ok;
}
