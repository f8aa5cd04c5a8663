// Moves shares between the circuit's rows of `width` bytes and planes. The indexes are public.
#include "circuit/planes.hpp"

// The 8 * width planes of `count` rows, padded with rows of zeros to whole bytes.
KERNEL void circuit_read_rows(SECRET IN(ANY) const u8* rows, u32 width,
                              IN(count) const u32* indexes, u32 count,
                              SECRET OUT(8 * width * ceil_div(count, 8)) u8* planes) {
  circuit::slice((count + 7) / 8, 8 * width, planes,
                 [=](u32 row, u32 at) -> u8 { return row < count ? rows[indexes[row] * width + at] : 0; });
}

// XORs such planes into the rows.
KERNEL void circuit_add_rows(SECRET INOUT(ANY) u8* rows, u32 width, IN(count) const u32* indexes,
                             u32 count, IN(8 * width * ceil_div(count, 8)) const u8* planes) {
  const u32 bytes = (count + 7) / 8;
  for (u32 row = 0; row < count; ++row) {
    for (u32 at = 0; at < width; ++at) {
      u32 byte = 0;
      for (u32 plane = 8 * at; plane < 8 * at + 8; ++plane)
        byte = byte << 1 | (planes[plane * bytes + row / 8] >> row % 8 & 1);
      rows[indexes[row] * width + at] ^= byte;
    }
  }
}
