// A peer chooses the tables, the corrections, and through its sizes and terms the shape of every step.
// links: wasm/totals/equality.cpp wasm/totals/network.cpp wasm/totals/weights.cpp
#include "support.hpp"
#include "switching/network.hpp"

KERNEL void totals_sender_masks(u32 count, const u8* zero, const u8* one, u8* masks);
KERNEL void totals_receiver_masks(u32 rows, u32 digits, u32 width, const u8* choices, const u8* pads,
                                  u8* strings, u8* masks);
KERNEL void totals_write_tables(u32 rows, u32 digits, u32 width, const u8* strings, const u8* masks,
                                u8* tables, u8* shares);
KERNEL void totals_read_tables(u32 rows, u32 digits, u32 width, const u8* strings, const u8* masks,
                               const u8* tables, u8* shares);
KERNEL void totals_correct_switches(u8* wires, u32 inputs, u32 outputs, u32 start, u32 count, const u8* flips,
                                    const u8* zero, const u8* one, u8* corrections);
KERNEL void totals_cross_switches(u8* wires, u32 inputs, u32 outputs, u32 start, u32 count,
                                  const u8* settings, const u8* pads, const u8* corrections);
KERNEL void totals_offer_rows(u32 rows, u32 columns, const u8* widths, u32 row_bytes, const void* values,
                              const u8* flags, const u8* flips, const u8* zero, const u8* one,
                              u8* corrections, u8* totals);
KERNEL void totals_take_rows(u32 rows, u32 columns, const u8* widths, u32 row_bytes, const u8* flags,
                             const u8* pads, const u8* corrections, u8* totals);

namespace {

using u128 = unsigned __int128;

bool bit_at(const Buffer& bits, u32 index) { return bits[index / 8] >> index % 8 & 1; }

Buffer chosen(const Buffer& choices, const Buffer& zero, const Buffer& one, u32 bytes) {
  Buffer pads(zero.size);
  for (u32 at = 0; at < pads.size; at++) pads[at] = (bit_at(choices, at / bytes) ? one : zero)[at];
  return pads;
}

void equality(FuzzedDataProvider& input) {
  const u32 rows = input.ConsumeIntegralInRange<u32>(1, 5), digits = input.ConsumeIntegralInRange<u32>(1, 17);
  const u32 width = input.ConsumeIntegralInRange<u32>(ceil_div(digits, 2), 9), count = rows * digits;
  const u32 share_bytes = ceil_div(digits, 8);
  const Buffer choices = some_bytes(input, ceil_div(count, 2)), ours = some_bytes(input, rows * width);
  const Buffer zero = some_bytes(input, 8 * count), one = some_bytes(input, 8 * count), theirs(ours.size);
  const Buffer masks(2 * count), known(rows * share_bytes), kept(known.size), read(known.size);
  const Buffer tables(ceil_div(15 * count, 8));
  totals_sender_masks(count, zero, one, masks);
  totals_receiver_masks(rows, digits, width, choices, chosen(choices, zero, one, 2), theirs, known);
  totals_write_tables(rows, digits, width, ours, masks, tables, kept);
  totals_read_tables(rows, digits, width, theirs, known, tables, read);
  for (u32 row = 0; row < rows; row++) {
    for (u32 digit = 0; digit < digits; digit++) {
      const u32 at = row * width + digit / 2, bit = 8 * row * share_bytes + digit;
      const bool is_equal = ((ours[at] ^ theirs[at]) >> 4 * (digit % 2) & 15) == 0;
      require((bit_at(kept, bit) == bit_at(read, bit)) == is_equal);
    }
  }
  totals_read_tables(rows, digits, width, theirs, known, some_bytes(input, tables.size), read);
}

// The OTs may outnumber the switches, since they come in whole bytes.
void network(FuzzedDataProvider& input) {
  const u32 inputs = input.ConsumeIntegralInRange<u32>(1, 70),
            outputs = input.ConsumeIntegralInRange<u32>(1, inputs);
  const u32 start = 8 * input.ConsumeIntegralInRange<u32>(0, 40),
            bytes = input.ConsumeIntegralInRange<u32>(1, 60);
  const Buffer settings = some_bytes(input, bytes), flips = some_bytes(input, bytes);
  const Buffer zero = some_bytes(input, bytes), one = some_bytes(input, bytes), pads(bytes),
               corrections(bytes);
  for (u32 at = 0; at < bytes; at++)
    pads[at] = zero[at] ^ ((zero[at] ^ one[at]) & (settings[at] ^ flips[at]));
  const Buffer held(inputs), crossed(inputs), plain(inputs);
  for (u32 wire = 0; wire < inputs; wire++) held[wire] = plain[wire] = input.ConsumeBool();
  totals_correct_switches(held, inputs, outputs, start, 8 * bytes, flips, zero, one, corrections);
  totals_cross_switches(crossed, inputs, outputs, start, 8 * bytes, settings, pads, corrections);
  switching::Network(inputs, outputs).for_each_switch(start, 8 * bytes, [&](u32 index, u32 upper, u32 lower) {
    if (bit_at(settings, index)) std::swap(plain[upper], plain[lower]);
  });
  for (u32 wire = 0; wire < inputs; wire++) require((held[wire] ^ crossed[wire]) == plain[wire]);
}

void weights(FuzzedDataProvider& input) {
  const u32 rows = input.ConsumeIntegralInRange<u32>(1, 9), columns = input.ConsumeIntegralInRange<u32>(1, 3);
  const Buffer widths(columns);
  u32 row_bytes = 0;
  for (u32 column = 0; column < columns; column++)
    row_bytes += widths[column] = input.ConsumeIntegralInRange<u8>(1, 16);
  const Buffer ours = some_bytes(input, ceil_div(rows, 8)), theirs = some_bytes(input, ours.size),
               flips(ours.size);
  const Buffer values = some_bytes(input, 16 * rows * columns), corrections(rows * row_bytes);
  const Buffer zero = some_bytes(input, corrections.size), one = some_bytes(input, corrections.size);
  const Buffer kept(16 * columns), taken(kept.size);
  totals_offer_rows(rows, columns, widths, row_bytes, values, ours, flips, zero, one, corrections, kept);
  totals_take_rows(rows, columns, widths, row_bytes, theirs, chosen(theirs, zero, one, row_bytes),
                   corrections, taken);
  for (u32 column = 0; column < columns; column++) {
    u128 rest = load<u128>(kept + 16 * column) + load<u128>(taken + 16 * column);
    for (u32 row = 0; row < rows; row++) {
      if (bit_at(ours, row) != bit_at(theirs, row))
        rest -= load<u128>(values + 16 * (row * columns + column));
    }
    require(rest << (128 - 8 * widths[column]) == 0);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({equality, network, weights})(input);
  return 0;
}
