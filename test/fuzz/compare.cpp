// A peer chooses the length of a comparison's digits, and through its sizes the shape of silent OT's draws.
// links: wasm/compare/digits.cpp wasm/silent/ferret.cpp
#include "support.hpp"

KERNEL void compare_write_table(const u8* zero_pads, const u8* one_pads, u32 digit_bits, u32 shift,
                                u32 sign_bit, u32 relation, u32 first_tile, u32 groups, const u8* values,
                                const void* shares, const void* row_zero, const void* row_one,
                                void* next_shares, void* table);
KERNEL void compare_read_table(const u8* pads, u32 digit_bits, u32 digit, u32 first_tile, u32 groups,
                               const void* shares, const void* row_pads, const void* table,
                               void* next_shares);
KERNEL void silent_expand_sender(const u8* key, const u8* delta, const u8* base, u32 secret_bits, u32 serial,
                                 u32 count, u32 bits, void* leaves, u8* message, u8* zero, u8* one);
KERNEL void silent_expand_receiver(const u8* key, const u8* base_choices, const u8* base, u32 secret_bits,
                                   u32 serial, u32 count, u32 bits, void* leaves, const u8* message,
                                   u8* choices, u8* pads);

namespace {

bool bit_at(const Buffer& bits, u32 index) { return bits[index / 8] >> index % 8 & 1; }

// The carries are clear, so the shares must say whether each digit is above the bound's.
void tables(FuzzedDataProvider& input) {
  const u32 bits = input.ConsumeIntegralInRange<u32>(1, 6), groups = input.ConsumeIntegralInRange<u32>(1, 10);
  const u32 shift = input.ConsumeIntegralInRange<u32>(0, 63 - bits), tile = input.ConsumeIntegral<u16>();
  const u32 digit = input.ConsumeIntegralInRange<u32>(0, (1 << bits) - 1), plane = 16 * groups;
  const Buffer zero = some_bytes(input, 32 * bits), one = some_bytes(input, 32 * bits), chosen(32 * bits);
  for (u32 at = 0; at < chosen.size; at++) chosen[at] = (digit >> at / 32 & 1 ? one : zero)[at];
  const Buffer values = some_bytes(input, 8 * (8 * plane + 1)), clear(plane), ours(plane), theirs(plane);
  const Buffer table(plane * ((2 << bits) - 1));
  compare_write_table(zero, one, bits, shift, 63, 0, tile, groups, values, clear, clear, clear, ours, table);
  compare_read_table(chosen, bits, digit, tile, groups, clear, clear, table, theirs);
  for (u32 row = 0; row < 8 * plane; row++) {
    const bool is_above = (load<u64>(values + 8 * row) >> shift) % (1 << bits) > digit;
    require((bit_at(ours, row) != bit_at(theirs, row)) == is_above);
  }
}

// Zeros on both sides are a correlated base, whatever delta is.
void silent(FuzzedDataProvider& input) {
  static const Buffer base(16 * 274'992), base_choices(274'992 / 8), leaves(16 * 8192);
  const u32 bytes = input.ConsumeIntegralInRange<u32>(0, 64), bits = bytes == 0 ? 1 : 8 * bytes;
  const u32 count = input.ConsumeIntegralInRange<u32>(1, 40) * (bits == 1 ? 8 : 1);
  const u32 secret_bits = input.ConsumeIntegralInRange<u32>(17, 18);
  const u32 serial = input.ConsumeIntegral<u32>();
  const Buffer key = some_bytes(input, 32), delta = some_bytes(input, 16), message(4 * 15 * 16);
  const Buffer zero(count * bits / 8), one(zero.size), pads(zero.size), choices((count + 7) / 8);
  silent_expand_sender(key, delta, base, secret_bits, serial, count, bits, leaves, message, zero, one);
  silent_expand_receiver(key, base_choices, base, secret_bits, serial, count, bits, leaves, message, choices,
                         pads);
  for (u32 at = 0; at < count * bits; at++)
    require(bit_at(pads, at) == bit_at(bit_at(choices, at / bits) ? one : zero, at));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.ConsumeIntegral<u8>() % 8 == 1 ? silent(input) : tables(input);
  return 0;
}
