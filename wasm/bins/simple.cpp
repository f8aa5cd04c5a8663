// Simple hashing, as a counting sort of every item's three entries by bin.
#include "bins/choices.hpp"

using namespace bins;

KERNEL void bins_count_loads(IN(end * stride) const u8* digests, u32 stride, u32 start, u32 end,
                             INOUT(bin_count) u32* loads, u32 bin_count) {
  for (u32 item = start; item < end; ++item) {
    for (const u32 bin : choices(digests + item * stride, bin_count)) ++loads[bin];
  }
}

// Replaces each count by the sum of those before it, starting from `total`. Returns the new total.
KERNEL u32 bins_prefix_sums(INOUT(length) u32* counts, u32 length, u32 total) {
  for (u32 i = 0; i < length; ++i) {
    const u32 count = counts[i];
    counts[i] = total;
    total += count;
  }
  return total;
}

// Advances each bin's cursor from its start to its end.
KERNEL void bins_place_entries(IN(end * stride) const u8* digests, u32 stride, u32 start, u32 end,
                               INOUT(bin_count) u32* cursors, u32 bin_count, INOUT(3 * end) u32* entries) {
  for (u32 item = start; item < end; ++item) {
    const auto candidates = choices(digests + item * stride, bin_count);
    for (u32 choice = 0; choice < 3; ++choice)
      entries[cursors[candidates[choice]]++] = entry_of(item, choice);
  }
}

KERNEL void bins_choices(IN(count * stride) const u8* digests, u32 stride, u32 count, u32 bin_count,
                         OUT(3 * count) u32* out) {
  ASSERT(stride >= 16 && bin_count >= 3);
  for (u32 item = 0; item < count; ++item, out += 3) store(out, choices(digests + item * stride, bin_count));
}
