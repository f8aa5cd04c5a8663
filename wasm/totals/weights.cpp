// Additive shares of the sum of the sender's rows whose shared flag is set, by one OT a row.
//
// Column c is shared modulo 2^(8 widths[c]), and a pad holds the columns side by side. Values and totals
// are held in 128 bits, of which only that many count.
#include <numeric>

#include "switching/bits.hpp"

namespace {

using u128 = unsigned __int128;

constexpr u32 total_bytes = 16;

u128 mask_of(const u8* bits, u32 index) { return static_cast<i64>(switching::bit_mask(bits, index)); }

u128 read_number(const u8* from, u32 bytes) {
  u128 number = 0;
  while (bytes-- > 0) number = number << 8 | from[bytes];
  return number;
}

void add_to(u8* total, u128 term) { store(total, load<u128>(total) + term); }

}  // namespace

// With the pads p0 and p1, its flag e and the value w, the sender sends p0 - p1 + (1 - 2e) w, and keeps
// e w - p0. An OT's pads change places where `flips` is set.
KERNEL void totals_offer_rows(u32 rows, u32 columns, IN(columns) const u8* widths, u32 row_bytes,
                              SECRET IN(rows * columns * total_bytes) const void* values,
                              SECRET IN(ceil_div(rows, 8)) const u8* flags,
                              IN(ceil_div(rows, 8)) const u8* flips,
                              SECRET IN(rows * row_bytes) const u8* zero,
                              SECRET IN(rows * row_bytes) const u8* one,
                              OUT(rows * row_bytes) u8* corrections,
                              SECRET INOUT(columns * total_bytes) u8* totals) {
  ASSERT(std::accumulate(widths, widths + columns, 0u) == row_bytes);
  const auto* value = static_cast<const u8*>(values);
  for (u32 row = 0, at = 0; row < rows; ++row) {
    const u128 flag = mask_of(flags, row), flipped = mask_of(flips, row);
    for (u32 column = 0; column < columns; at += widths[column++], value += total_bytes) {
      const u128 first = read_number(zero + at, widths[column]),
                 second = read_number(one + at, widths[column]);
      const u128 swap = (first ^ second) & flipped, weight = load<u128>(value);
      u128 correction = (first ^ swap) - (second ^ swap) + (weight & ~flag) - (weight & flag);
      for (u32 byte = 0; byte < widths[column]; ++byte, correction >>= 8) corrections[at + byte] = correction;
      add_to(totals + column * total_bytes, (weight & flag) - (first ^ swap));
    }
  }
}

// The receiver chose by its flag. It keeps its pad, and where the flag is set the correction too.
KERNEL void totals_take_rows(u32 rows, u32 columns, IN(columns) const u8* widths, u32 row_bytes,
                             SECRET IN(ceil_div(rows, 8)) const u8* flags,
                             SECRET IN(rows * row_bytes) const u8* pads,
                             IN(rows * row_bytes) const u8* corrections,
                             SECRET INOUT(columns * total_bytes) u8* totals) {
  ASSERT(std::accumulate(widths, widths + columns, 0u) == row_bytes);
  for (u32 row = 0, at = 0; row < rows; ++row) {
    const u128 flag = mask_of(flags, row);
    for (u32 column = 0; column < columns; at += widths[column++]) {
      const u128 correction = read_number(corrections + at, widths[column]);
      add_to(totals + column * total_bytes, read_number(pads + at, widths[column]) + (correction & flag));
    }
  }
}
