// One digit of a batched comparison, bit-sliced over groups of 128 rows.
//
// The parties hold shares of a carry: how the digits so far compare. For each digit u that the bound
// might have, and each share c that its holder might hold, the table has that holder's next share under
// two pads: one from the key of u, and one from the row's OT for c.
#include <algorithm>

#include "common/blake3.hpp"
#include "common/chacha.hpp"
#include "common/transpose.hpp"

namespace {

using lanes::u32x4;

constexpr u32 max_digit_bits = 6;
constexpr u32 key_bytes = 32;
constexpr u32 group_rows = 128;
// One quad of a key's stream pads both entries of eight groups.
constexpr u32 tile_groups = 8;

enum Relation : u32 { above, below, equal };

constexpr u32 entry_count(u32 digit_bits) { return (2 << digit_bits) - 1; }

// The key of one digit, from the OT pad for each of its bits (Naor and Pinkas 1999).
void derive_key(const u8* pads, u32 digit_bits, u8* key) {
  static constexpr char domain[key_bytes] = "veilset comparison digit key 1";
  blake3::hash(blake3::Key(reinterpret_cast<const u8*>(domain)), pads, digit_bits * key_bytes, key,
               key_bytes);
}

// One digit of 128 values, as a plane for each bit, least significant first.
struct Digits {
  u32x4 planes[max_digit_bits];

  // Inverting the sign bit orders signed values as unsigned ones. Reads 8 bytes past the values.
  void read(const u8* values, u32 shift, u32 digit_bits, u32 sign_bit) {
    u32x4 all[group_rows];
    transpose::square(values, 8, reinterpret_cast<u8*>(all), 16);
    all[sign_bit] = ~all[sign_bit];
    std::copy_n(all + shift, digit_bits, planes);
  }

  // Yang et al., Equation 3: this digit decides, unless it equals u.
  u32x4 next_carry(u32 u, u32 digit_bits, Relation relation, u32x4 carry) const {
    for (u32 bit = 0; bit < digit_bits; ++bit) {
      const u32x4 differs = planes[bit] ^ lanes::splat(0 - (u >> bit & 1));
      const u32x4 verdict = relation == above ? planes[bit] : relation == below ? ~planes[bit] : u32x4{};
      carry = (verdict & differs) | (carry & ~differs);
    }
    return carry;
  }
};

}  // namespace

// For the holder of the values. Its next share is chosen to make entry (0, 0) zero, which is not sent.
KERNEL void compare_write_table(SECRET IN(digit_bits * key_bytes) const u8* zero_pads,
                                SECRET IN(digit_bits * key_bytes) const u8* one_pads, u32 digit_bits,
                                u32 shift, u32 sign_bit, Relation relation, u32 first_tile, u32 groups,
                                SECRET IN(8 * (groups * group_rows + 1)) const u8* values,
                                SECRET IN(groups) const u32x4* shares,
                                SECRET IN(groups) const u32x4* row_zero,
                                SECRET IN(groups) const u32x4* row_one,
                                SECRET OUT(groups) u32x4* next_shares,
                                OUT(groups * entry_count(digit_bits)) u32x4* table) {
  ASSERT(digit_bits <= max_digit_bits && shift + digit_bits <= 64 && sign_bit < 64);
  u8 keys[1 << max_digit_bits][key_bytes];
  for (u32 u = 0; u < 1u << digit_bits; ++u) {
    u8 pads[max_digit_bits * key_bytes];
    for (u32 at = 0; at < digit_bits * key_bytes; ++at)
      pads[at] = (u >> at / key_bytes & 1 ? one_pads : zero_pads)[at];
    derive_key(pads, digit_bits, keys[u]);
  }
  for (u32 first = 0; first < groups; first += tile_groups) {
    const u32 size = std::min(tile_groups, groups - first);
    Digits digits[tile_groups];
    for (u32 i = 0; i < size; ++i)
      digits[i].read(values + (first + i) * group_rows * 8, shift, digit_bits, sign_bit);
    for (u32 u = 0; u < 1u << digit_bits; ++u) {
      u32x4 stream[2 * tile_groups];
      chacha::quad(keys[u], 0, first_tile + first / tile_groups, stream);
      for (u32 i = 0, group = first; i < size; ++i, ++group) {
        const u32x4 if_zero =
            digits[i].next_carry(u, digit_bits, relation, shares[group]) ^ row_zero[group] ^ stream[2 * i];
        const u32x4 if_one = digits[i].next_carry(u, digit_bits, relation, ~shares[group]) ^ row_one[group] ^
                             stream[2 * i + 1];
        u32x4* entries = table + group * entry_count(digit_bits);
        if (u == 0)
          next_shares[group] = if_zero;
        else
          entries[2 * u - 1] = if_zero ^ next_shares[group];
        entries[2 * u] = if_one ^ next_shares[group];
      }
    }
  }
}

// For the holder of the bound. It reads every entry, so that no address depends on its digit.
KERNEL void compare_read_table(SECRET IN(digit_bits * key_bytes) const u8* pads, u32 digit_bits,
                               u32 digit, u32 first_tile, u32 groups,
                               SECRET IN(groups) const u32x4* shares,
                               SECRET IN(groups) const u32x4* row_pads,
                               IN(groups * entry_count(digit_bits)) const u32x4* table,
                               SECRET OUT(groups) u32x4* next_shares) {
  ASSERT(digit_bits <= max_digit_bits);
  u8 key[key_bytes];
  derive_key(pads, digit_bits, key);
  u32x4 stream[2 * tile_groups];
  for (u32 group = 0; group < groups; ++group, table += entry_count(digit_bits)) {
    const u32 i = group % tile_groups;
    if (i == 0) chacha::quad(key, 0, first_tile + group / tile_groups, stream);
    u32x4 if_zero = stream[2 * i];
    u32x4 if_one = stream[2 * i + 1];
    for (u32 u = 0; u < 1u << digit_bits; ++u) {
      const u32 wanted = opaque(0 - u32{u == digit});
      if (u != 0) if_zero ^= table[2 * u - 1] & wanted;
      if_one ^= table[2 * u] & wanted;
    }
    next_shares[group] = ((if_one & shares[group]) | (if_zero & ~shares[group])) ^ row_pads[group];
  }
}
