// One level of a test of equality by small tables (Chandran, Gupta and Shah 2022).
//
// A row's string is cut into digits of four bits. A digit spends four random OTs with pads of 16 bits, and
// the receiver's four choices are its digit. Mask v is the XOR, over i, of bit v of OT i's pad for bit i of
// v, so the receiver knows only the mask at its own digit. Each side ends with a bit for each digit, and the
// two bits are equal exactly if the digits are.
#include "common/kernel.hpp"

namespace {

[[maybe_unused]] constexpr u32 digit_ots = 4;
constexpr u32 pad_bytes = 2;
// Of a table's 16 entries, the first is always zero, and is not sent.
constexpr u32 table_bits = 15;
[[maybe_unused]] constexpr u32 most_digits = 32;

constexpr u32 share_bytes(u32 digits) { return ceil_div(digits, 8); }
[[maybe_unused]] constexpr u32 table_bytes(u32 rows, u32 digits) {
  return ceil_div(rows * digits * table_bits, 8);
}

u32 digit_at(const u8* string, u32 index) { return string[index / 2] >> 4 * (index % 2) & 15; }

// The XOR of a digit's four pads.
u32 fold(u64 pads) {
  pads ^= pads >> 32;
  return (pads ^ pads >> 16) & 0xffff;
}

void write_bits(u32 bits, u32 digits, u8* out) {
  for (u32 at = 0; at < share_bytes(digits); ++at) out[at] = bits >> 8 * at;
}

}  // namespace

// The sender's 16 masks for each of `count` digits.
KERNEL void totals_sender_masks(u32 count, SECRET IN(count * digit_ots * pad_bytes) const u8* zero,
                                SECRET IN(count * digit_ots * pad_bytes) const u8* one,
                                SECRET OUT(count * pad_bytes) u8* masks) {
  // In pad i, the entries whose number has bit i.
  constexpr u64 chooses_one = 0xff00'f0f0'cccc'aaaa;
  for (u32 i = 0; i < count; ++i) {
    const u64 pads = (load<u64>(zero + 8 * i) & ~chooses_one) | (load<u64>(one + 8 * i) & chooses_one);
    store<u16>(masks + pad_bytes * i, fold(pads));
  }
}

// Writes the receiver's choices over the first digits of each string, and gives its one mask for each digit.
KERNEL void totals_receiver_masks(u32 rows, u32 digits, u32 width,
                                  SECRET IN(ceil_div(rows * digits, 2)) const u8* choices,
                                  SECRET IN(rows * digits * digit_ots * pad_bytes) const u8* pads,
                                  SECRET INOUT(rows * width) u8* strings,
                                  SECRET OUT(rows * share_bytes(digits)) u8* masks) {
  ASSERT(digits <= most_digits && digits <= 2 * width);
  for (u32 row = 0, next = 0; row < rows; ++row, strings += width) {
    u32 known = 0;
    for (u32 index = 0; index < digits; ++index, ++next) {
      const u32 digit = digit_at(choices, next);
      strings[index / 2] ^= (digit_at(strings, index) ^ digit) << 4 * (index % 2);
      known |= (fold(load<u64>(pads + 8 * next)) >> digit & 1) << index;
    }
    write_bits(known, digits, masks + row * share_bytes(digits));
  }
}

// Entry v of a digit's table is mask v, plus 1 if v is that digit, plus the bit that makes entry 0 zero.
KERNEL void totals_write_tables(u32 rows, u32 digits, u32 width,
                                SECRET IN(rows * width) const u8* strings,
                                SECRET IN(rows * digits * pad_bytes) const u8* masks,
                                OUT(table_bytes(rows, digits)) u8* tables,
                                SECRET OUT(rows * share_bytes(digits)) u8* shares) {
  ASSERT(digits <= most_digits && digits <= 2 * width);
  u64 pending = 0;
  u32 pending_bits = 0;
  for (u32 row = 0; row < rows; ++row, strings += width) {
    u32 own = 0;
    for (u32 index = 0; index < digits; ++index, masks += pad_bytes) {
      const u32 entries = load<u16>(masks) ^ 1u << digit_at(strings, index);
      own |= (~entries & 1) << index;
      pending |= u64{((entries ^ (0 - (entries & 1))) & 0xffff) >> 1} << pending_bits;
      pending_bits += table_bits;
      if (pending_bits < 32) continue;
      store<u32>(tables, pending);
      tables += 4, pending >>= 32, pending_bits -= 32;
    }
    write_bits(own, digits, shares + row * share_bytes(digits));
  }
  for (u32 bit = 0; bit < pending_bits; bit += 8) *tables++ = pending >> bit;
}

// Unmasks each table's entry at the receiver's digit.
KERNEL void totals_read_tables(u32 rows, u32 digits, u32 width,
                               SECRET IN(rows * width) const u8* strings,
                               SECRET IN(rows * share_bytes(digits)) const u8* masks,
                               IN(table_bytes(rows, digits)) const u8* tables,
                               SECRET OUT(rows * share_bytes(digits)) u8* shares) {
  ASSERT(digits <= most_digits && digits <= 2 * width);
  u32 pending = 0, pending_bits = 0;
  for (u32 row = 0; row < rows; ++row, strings += width) {
    u32 entries = 0;
    for (u32 index = 0; index < digits; ++index) {
      for (; pending_bits < table_bits; pending_bits += 8) pending |= u32{*tables++} << pending_bits;
      entries |= (pending << 1 >> digit_at(strings, index) & 1) << index;
      pending >>= table_bits, pending_bits -= table_bits;
    }
    for (u32 at = 0; at < share_bytes(digits); ++at) *shares++ = *masks++ ^ entries >> 8 * at;
  }
}
