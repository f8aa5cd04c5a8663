// Uniform permutations, and reordering rows by index.
#include "bins/choices.hpp"
#include "bins/rows.hpp"

using namespace bins;

// Grows a uniform permutation of `size` elements towards `count` by inside-out Fisher–Yates, until
// the random words run out. Biased words are rejected (Lemire 2019). Returns the new size.
KERNEL u32 bins_shuffle(SECRET INOUT(count) u32* permutation, u32 size, u32 count,
                        SECRET IN(word_count) const u32* words, u32 word_count) {
  for (u32 i = 0; i < word_count && size < count; ++i) {
    const u32 range = size + 1;
    const u64 product = u64{words[i]} * range;
    const u32 fraction = static_cast<u32>(product);
    if (fraction < range && fraction < -range % range) continue;
    const u32 other = static_cast<u32>(product >> 32);
    permutation[size] = permutation[other];
    permutation[other] = size++;
  }
  return size;
}

// Leaves zeros for `none`. Fails if an index is out of range.
KERNEL Status bins_gather(IN(row_count * width) const u8* rows, u32 row_count, u32 width,
                          IN(count) const u32* indexes, u32 count, u32 shift,
                          SECRET OUT(count * width) u8* out) {
  constexpr u32 block = 128;
  for (u32 first = 0; first < count; first += block) {
    u32 places[block], used = 0;
    for (u32 i = first; i < std::min(count, first + block); ++i) places[used] = i, used += indexes[i] != none;
    for (u32 i = 0; i < used; ++i) {
      const u32 row = indexes[places[i]] >> shift;
      if (row >= row_count) return failed();
      touch(rows + row * width);
    }
    for (u32 i = 0; i < used; ++i)
      copy_row(out + places[i] * width, rows + (indexes[places[i]] >> shift) * width, width);
  }
  return Status::ok;
}
