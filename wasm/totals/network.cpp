// Oblivious switching as in switching/evaluate.cpp, on wires of one bit. A wire is the low bit of a byte.
// Pads and corrections are packed bits, and those past the network's last switch are not used.
#include "switching/network.hpp"

namespace {

u32 bit_at(const u8* bits, u32 index) { return bits[index / 8] >> index % 8 & 1; }

}  // namespace

// The holder's side of `count` switches from `start`. An OT's pads change places where `flips` is set.
KERNEL void totals_correct_switches(SECRET INOUT(inputs) u8* wires, u32 inputs, u32 outputs, u32 start,
                                    u32 count, IN(ceil_div(count, 8)) const u8* flips,
                                    SECRET IN(ceil_div(count, 8)) const u8* zero,
                                    SECRET IN(ceil_div(count, 8)) const u8* one,
                                    OUT(ceil_div(count, 8)) u8* corrections) {
  ASSERT(outputs <= inputs);
  switching::Network(inputs, outputs).for_each_switch(start, count, [&](u32 index, u32 upper, u32 lower) {
    const u32 difference = bit_at(zero, index) ^ bit_at(one, index);
    const u32 pad = bit_at(zero, index) ^ (difference & bit_at(flips, index));
    corrections[index / 8] |= (wires[upper] ^ wires[lower] ^ difference) << index % 8;
    wires[upper] ^= pad;
    wires[lower] ^= pad;
  });
}

// The chooser's side. Bit i of `settings` belongs to switch start + i.
KERNEL void totals_cross_switches(SECRET INOUT(inputs) u8* wires, u32 inputs, u32 outputs, u32 start,
                                  u32 count, SECRET IN(ceil_div(count, 8)) const u8* settings,
                                  SECRET IN(ceil_div(count, 8)) const u8* pads,
                                  IN(ceil_div(count, 8)) const u8* corrections) {
  ASSERT(outputs <= inputs);
  switching::Network(inputs, outputs).for_each_switch(start, count, [&](u32 index, u32 upper, u32 lower) {
    const u32 if_crossed = wires[upper] ^ wires[lower] ^ bit_at(corrections, index);
    const u32 change = bit_at(pads, index) ^ (if_crossed & bit_at(settings, index));
    wires[upper] ^= change;
    wires[lower] ^= change;
  });
}
