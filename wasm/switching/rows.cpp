// The small steps between the protocols' blocks, on packed rows.
#include "switching/bits.hpp"

namespace switching {
namespace {

struct Wide {
  u64 low;
  u64 high;

  Wide operator+(Wide other) const { return {low + other.low, high + other.high + (low + other.low < low)}; }
  Wide operator-(Wide other) const { return {low - other.low, high - other.high - (low < other.low)}; }
  Wide operator&(u64 mask) const { return {low & mask, high & mask}; }
};

constexpr u32 none = 0xffffffff;

}  // namespace

KERNEL void rows_xor(IN(bytes) const u8* a, IN(bytes) const u8* b, u32 bytes, OUT(bytes) u8* out) {
  for (u32 at = 0; at < bytes; at++) out[at] = a[at] ^ b[at];
}

KERNEL void rows_select(SECRET IN(ceil_div(count, 8)) const u8* bits, IN(count * width) const u8* if_clear,
                        IN(count * width) const u8* if_set, u32 count, u32 width,
                        OUT(count * width) u8* out) {
  for (u32 row = 0, at = 0; row < count; row++) {
    const u64 mask = bit_mask(bits, row);
    const auto select = [&]<class Word>(Word) {
      const Word clear = load<Word>(if_clear + at);
      store<Word>(out + at, clear ^ ((clear ^ load<Word>(if_set + at)) & mask));
    };
    const u32 end = at + width;
    for (; at + 8 <= end; at += 8) select(u64{});
    for (; at < end; at++) select(u8{});
  }
}

// Spreads rows of 8 to 16 bytes over rows of 16.
KERNEL void rows_widen(IN(count * width) const u8* rows, u32 count, u32 width,
                       SECRET OUT(16 * count) u8* out) {
  ASSERT(width >= 8 && width <= 16);
  for (u32 row = 0; row < count; row++, rows += width, out += 16) {
    store(out, load<u64>(rows));
    store(out + width - 8, load<u64>(rows + width - 8));
  }
}

// Sets bit i where the rows i, of 8 to 16 bytes, are equal.
KERNEL void rows_equal(IN(count * width) const u8* a, IN(count * width) const u8* b, u32 count,
                       u32 width, OUT(ceil_div(count, 8)) u8* bits) {
  ASSERT(width >= 8 && width <= 16);
  const auto differ = [&](u32 at) { return load<u64>(a + at) ^ load<u64>(b + at); };
  for (u32 row = 0; row < count; row++) {
    bits[row >> 3] |= ((differ(row * width) | differ(row * width + width - 8)) == 0) << (row & 7);
  }
}

// Sets bit i where word i is not `none`.
KERNEL void rows_present(IN(count) const u32* words, u32 count, OUT(ceil_div(count, 8)) u8* bits) {
  for (u32 row = 0; row < count; row++) bits[row >> 3] |= (words[row] != none) << (row & 7);
}

// Correlated OT modulo 2^128: the receiver will hold pad 0 plus its choice times the value.
// Adds each column's pads 0 to `totals`. A row's pads change places where its public bit of `flips` is set.
KERNEL void sum_correct(SECRET IN(count * columns) const Wide* values, IN(ceil_div(count, 8)) const u8* flips,
                        SECRET IN(count * columns) const Wide* pads0,
                        SECRET IN(count * columns) const Wide* pads1, u32 count, u32 columns,
                        OUT(count * columns) Wide* corrections, INOUT(columns) Wide* totals) {
  for (u32 row = 0, at = 0; row < count; row++) {
    const bool flipped = bit_mask(flips, row);
    const Wide *zero = flipped ? pads1 : pads0, *one = flipped ? pads0 : pads1;
    for (u32 column = 0; column < columns; column++, at++) {
      corrections[at] = zero[at] + values[at] - one[at];
      totals[column] = totals[column] + zero[at];
    }
  }
}

KERNEL void sum_collect(SECRET IN(ceil_div(count, 8)) const u8* choices,
                        SECRET IN(count * columns) const Wide* pads,
                        IN(count * columns) const Wide* corrections, u32 count, u32 columns,
                        INOUT(columns) Wide* totals) {
  for (u32 row = 0, at = 0; row < count; row++) {
    const u64 chosen = bit_mask(choices, row);
    for (u32 column = 0; column < columns; column++, at++) {
      totals[column] = totals[column] + pads[at] + (corrections[at] & chosen);
    }
  }
}

}  // namespace switching
