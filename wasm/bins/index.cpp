// A hash index over rows of at least 4 bytes, for removing repeats and for matching tags.
// Its hash is keyed in secret, so nobody can choose rows that pile up.
#include <array>
#include <bit>

#include "bins/choices.hpp"
#include "bins/rows.hpp"

namespace {

using namespace bins;
using lanes::u32x4;

// Hashes and first probes are taken a block at a time, so that cache misses overlap.
constexpr u32 block = 128;
// A glance covers this many slots. At half load, one run in sixteen is longer.
constexpr u32 window = 8;
// Tells a position among a peer's tags from the number of a row. Both stay below it.
constexpr u32 matched = 0x80000000;

// The hash takes one word of key for every four bytes of a row, rounded up to an even number.
[[maybe_unused]] constexpr u32 key_words(u32 width) { return 2 * ceil_div(width, 8); }

// Linear probing. A slot is 0, or holds row + 1 in its low bits and part of the hash above them.
struct Index {
  const u8* rows;
  u32 width;
  const u32* key;
  u32* slots;
  u32 slot_count;  // twice the number of rows, plus 1
  u32 row_mask = std::bit_ceil(slot_count / 2 + 1) - 1;

  // NH (Black et al. 1999), then mixed so that both halves depend on every bit.
  u64 hash(const u8* row) const {
    u64 sum = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (u32 at = 0; at < width; at += 8) {
      const u32 low = load<u32>(row + std::min(at, width - 4)) + key[at / 4];
      const u32 high = load<u32>(row + std::min(at + 4, width - 4)) + key[at / 4 + 1];
      sum += u64{low} * high;
    }
    sum = (sum ^ sum >> 32) * 0x9e3779b97f4a7c15;
    return sum ^ sum >> 32;
  }

  u32 home(u64 hash) const { return static_cast<u32>((hash >> 32) * slot_count >> 32); }
  u32 check(u64 hash) const { return static_cast<u32>(hash) & ~row_mask; }
  u32 row_in(u32 slot) const { return (slot & row_mask) - 1; }

  // The slot that holds `row`, or the empty one where it belongs.
  u32& find(const u8* row, u64 hash) const {
    for (u32 at = home(hash);; at = at + 1 == slot_count ? 0 : at + 1) {
      u32& slot = slots[at];
      if (slot == 0) return slot;
      if ((slot & ~row_mask) == check(hash) && equal_rows(row, rows + row_in(slot) * width, width))
        return slot;
    }
  }

  void hash_and_touch(const u8* wanted, u32 count, u64* hashes) const {
    for (u32 i = 0; i < count; ++i) hashes[i] = hash(wanted + i * width);
    for (u32 i = 0; i < count; ++i) {
      const u32 at = home(hashes[i]);
      touch(slots + at), touch(slots + std::min(at + window, slot_count) - 1);
    }
  }

  // Without a branch: 0 if no row has this hash. Otherwise the low bits are likely to be that row's slot.
  u32 glance(u64 hash) const {
    if (home(hash) + window > slot_count) return none;
    u32x4 empty{}, alike{};
    for (u32 at = 0; at < window; at += 4) {
      const auto four = load<u32x4>(slots + home(hash) + at);
      empty |= (u32x4)(four == 0);
      alike |= four & (u32x4)((four & ~row_mask) == check(hash));
    }
    return __builtin_reduce_or(alike) | (~__builtin_reduce_or(empty) & ~row_mask);
  }
};

}  // namespace

// Adds rows start..end, and writes for each the first row that equals it.
KERNEL void bins_index_rows(IN(end * width) const u8* rows, u32 width, IN(key_words(width)) const u32* key,
                            INOUT(slot_count) u32* slots,
                            u32 slot_count, u32 start, u32 end, INOUT(end) u32* originals) {
  ASSERT(width >= 4 && slot_count > 2 * end);
  const Index index{rows, width, key, slots, slot_count};
  std::array<u64, block> hashes;
  for (u32 first = start; first < end; first += block) {
    const u32 size = std::min(block, end - first);
    index.hash_and_touch(rows + first * width, size, hashes.data());
    for (u32 i = 0, row = first; i < size; ++i, ++row) {
      u32& slot = index.find(rows + row * width, hashes[i]);
      if (slot == 0) slot = index.check(hashes[i]) | (row + 1);
      originals[row] = index.row_in(slot);
    }
  }
}

// Turns originals into class numbers in place, and lists the rows that begin a class.
// Returns the number of classes so far.
KERNEL u32 bins_number_classes(INOUT(end) u32* originals, u32 start, u32 end, u32 class_count,
                               OUT(end - start) u32* firsts) {
  for (u32 row = start; row < end; ++row) {
    if (originals[row] == row) {
      *firsts++ = row;
      originals[row] = class_count++;
    } else {
      originals[row] = originals[originals[row]];
    }
  }
  return class_count;
}

// Notes the position of each indexed row that is among `tags`, in the place of that row's own number.
KERNEL void bins_match_tags(IN(floor_div(slot_count, 2) * width) const u8* rows, u32 width,
                            IN(key_words(width)) const u32* key, INOUT(slot_count) u32* slots,
                            u32 slot_count, IN(count * width) const u8* tags, u32 count,
                            u32 first_position, INOUT(floor_div(slot_count, 2)) u32* originals) {
  ASSERT(width >= 4 && u64{first_position} + count <= matched);
  const Index index{rows, width, key, slots, slot_count};
  std::array<u64, block> hashes;
  std::array<u32, block> suspects, guesses;
  for (u32 first = 0; first < count; first += block) {
    const u32 size = std::min(block, count - first);
    index.hash_and_touch(tags + first * width, size, hashes.data());
    for (u32 i = 0; i < size; ++i) guesses[i] = index.glance(hashes[i]);
    u32 used = 0;
    for (u32 i = 0; i < size; ++i) suspects[used] = i, used += guesses[i] != 0;
    for (u32 i = 0; i < used; ++i) {
      const u32 row = index.row_in(guesses[suspects[i]]);
      if (row < slot_count / 2) touch(rows + row * width), touch(originals + row);
    }
    for (u32 i = 0; i < used; ++i) {
      const u32 at = first + suspects[i];
      const u32 slot = index.find(tags + at * width, hashes[suspects[i]]);
      if (slot != 0) originals[index.row_in(slot)] = matched | (first_position + at);
    }
  }
}

KERNEL void bins_read_matches(IN(end) const u32* originals, u32 start, u32 end,
                              OUT(end - start) u32* positions) {
  for (u32 row = start; row < end; ++row) {
    const u32 note = originals[originals[row] & matched ? row : originals[row]];
    *positions++ = note & matched ? note & ~matched : none;
  }
}
