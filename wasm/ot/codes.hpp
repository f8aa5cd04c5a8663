// The codes of 1-out-of-N OT extension. Two codewords differ in at least 128 bits.
#pragma once

#include "common/blake3.hpp"

namespace ot {

using lanes::u32x4;

// Walsh-Hadamard, for 256 letters (Kolesnikov and Kumaresan 2013): bit j is the parity of letter & j.
struct HadamardCode {
  static constexpr u32 words = 8;
  static constexpr u32 input_bytes = 1;

  static void encode(const blake3::Key&, const u8* letters, u32 count, u32x4* codeword) {
    constexpr u32 patterns[5] = {0xaaaaaaaa, 0xcccccccc, 0xf0f0f0f0, 0xff00ff00, 0xffff0000};
    u32x4 letter{};
    for (u32 lane = 0; lane < count; ++lane) letter[lane] = letters[lane];
    const auto has_bit = [&](u32 bit) { return u32x4{} - (letter >> bit & 1); };
    codeword[0] = u32x4{};
    for (u32 bit = 0; bit < 5; ++bit) codeword[0] ^= has_bit(bit) & patterns[bit];
    for (u32 bit = 0; bit < 3; ++bit) {
      for (u32 w = 0; w < 1u << bit; ++w) codeword[w + (1u << bit)] = codeword[w] ^ has_bit(5 + bit);
    }
  }
};

// A pseudorandom code, for 16-byte inputs (Kolesnikov, Kumaresan, Rosulek and Trieu 2016).
template <u32 Words>
struct PseudorandomCode {
  static constexpr u32 words = Words;  // NOLINT(bugprone-dynamic-static-initializers): it is constexpr
  static constexpr u32 input_bytes = 16;

  static void encode(const blake3::Key& key, const u8* digests, u32 count, u32x4* codeword) {
    u32x4 message[4];
    lanes::gather(digests, input_bytes, count, message);
    blake3::hash_words<4, 16>(key, {}, message, codeword);
  }
};

// A code is named by the bytes of its codewords: 32, 56 or 64.
template <typename Visitor>
void with_code(u32 row_bytes, Visitor visit) {
  ASSERT(row_bytes == 32 || row_bytes == 56 || row_bytes == 64);
  if (row_bytes == 32) return visit(HadamardCode{});
  if (row_bytes == 56) return visit(PseudorandomCode<14>{});
  visit(PseudorandomCode<16>{});
}

constexpr u32 input_bytes_of(u32 row_bytes) { return row_bytes == 32 ? HadamardCode::input_bytes : 16; }

}  // namespace ot
