// The sender's table: simple hashing, partitioning and interpolation.
//
// An entry is a record in one of its three bins: the bin's number, the id, and the sealed label.
#include <algorithm>

#include "bins/choices.hpp"
#include "fhe/dealer.hpp"

namespace fhe {
namespace {

template <typename Visit>
void visit_bins(const Layout& layout, const u8* records, u32 stride, u32 count, Visit visit) {
  digest_ids(records, stride, count, [&](u32 index, const Digest& digest) {
    for (const u32 bin : bins::choices(digest.bin_choices, layout.bins)) visit(index, bin);
  });
}

}  // namespace

// Counts the records that fall into each bin.
KERNEL void fhe_count_entries(const Layout& layout, IN(count * stride) const u8* records, u32 stride,
                              u32 count, OUT(layout.bins) u32* loads) {
  visit_bins(layout, records, stride, count, [&](u32, u32 bin) { ++loads[bin]; });
}

// Writes the entries of each bin from its place on, counted in entries. Skips a bin whose place is `none`.
KERNEL void fhe_place_entries(const Layout& layout, IN(count * stride) const u8* records, u32 stride,
                              u32 count, IN(layout.bins) u32* places, u32 total,
                              OUT(total * entry_bytes(layout)) u8* entries) {
  const u32 sealed_bytes = layout.sealed_bytes, size = entry_bytes(layout);
  visit_bins(layout, records, stride, count, [&](u32 index, u32 bin) {
    if (places[bin] == bins::none) return;
    const u8* record = records + index * stride;
    ASSERT(places[bin] < total);
    u8* entry = entries + places[bin]++ * size;
    store(entry, bin);
    std::memcpy(entry + 4, record, id_bytes);
    if (sealed_bytes != 0) std::memcpy(entry + 4 + id_bytes, record + stride - sealed_bytes, sealed_bytes);
  });
}

// Interpolates the entries of `bin_count` bins, whose numbers ascend, and writes how many partitions each
// has. `rows` are a Dealer's. A bin that needs more than `groups` is left out.
KERNEL void fhe_interpolate_bins(const Layout& layout, IN(bin_count) const u32* bin_numbers,
                                 u32 bin_count, IN(entry_count * entry_bytes(layout)) const u8* entries,
                                 u32 entry_count, u32 groups, OUT(bin_count) u32* partitions,
                                 OUT(dealt_bytes(layout, groups, bin_count)) u8* rows,
                                 SCRATCH(dealer_bytes(layout, entry_count, bin_count)) u8* scratch) {
  const u32 size = entry_bytes(layout);
  u32 bin = 0;
  // Entries come in runs of one bin.
  const auto bin_of = [&](u32 entry) {
    const u32 number = load<u32>(entries + entry * size);
    if (bin_numbers[bin] != number)
      bin = std::lower_bound(bin_numbers, bin_numbers + bin_count, number) - bin_numbers;
    return bin;
  };
  Dealer dealer(layout, entries + 4, size, entry_count, bin_count, bin_of, scratch);
  for (u32 b = 0; b < bin_count; ++b) {
    partitions[b] = dealer.partitions_needed(b);
    if (partitions[b] <= groups * layout.copies) dealer.deal(b, partitions[b], 0, rows);
  }
}

}  // namespace fhe
