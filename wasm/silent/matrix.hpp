// The public matrix of learning parity with noise: for each OT, the ten places of the secret that it adds up.
#pragma once

#include "common/chacha.hpp"

namespace silent {

constexpr u32 row_weight = 10;

// The places of one group's OTs, in order. No bit of the keystream is used twice.
class Columns {
 public:
  // The key must outlive it.
  Columns(const u8* key, u32 secret_bits, u32 serial)
      : key_(key), secret_bits_(secret_bits), serial_(serial) {}

  // The places of the next four OTs, valid until the next call.
  const u32* next_leaf() {
    if (used_ == drawn_) secret_bits_ == 17 ? refill<17, 1>() : refill<18, 5>();
    used_ += leaf_columns;
    return columns_ + used_ - leaf_columns;
  }

 private:
  static constexpr u32 leaf_columns = 4 * row_weight;
  // The matrix and its key are public, so its stream need only be free of structure.
  static constexpr u32 rounds = 8;

  // Most words of a block give two places each. The second lacks a few bits, which the last words supply.
  // `Quads` times four blocks give places for a whole number of leaves.
  template <u32 Bits, u32 Quads>
  [[gnu::noinline]] void refill() {
    constexpr u32 lacking = 2 * Bits - 32, split_words = 256 / Bits, mask = (1 << Bits) - 1;
    constexpr u32 count = Quads * 8 * split_words;
    static_assert(split_words * lacking <= 32 * (16 - split_words));
    static_assert(count % leaf_columns == 0 && count <= sizeof columns_ / sizeof(u32));
    for (u32* out = columns_; out < columns_ + count; out += 8 * split_words) {
      lanes::u32x4 words[16];
      chacha::four_blocks<rounds>(key_, serial_, 4 * quads_++, words);
#pragma unroll
      for (u32 w = 0; w < split_words; ++w) {
        const lanes::u32x4 supplied = words[split_words + w * lacking / 32] >> w * lacking % 32;
        store(out + 8 * w, words[w] & mask);
        store(out + 8 * w + 4, (words[w] >> Bits | supplied << (32 - Bits)) & mask);
      }
    }
    used_ = 0, drawn_ = count;
  }

  const u8* key_;
  u32 secret_bits_;
  u32 serial_;
  u32 quads_ = 0;
  u32 used_ = 0;
  u32 drawn_ = 0;
  u32 columns_[14 * leaf_columns];
};

}  // namespace silent
