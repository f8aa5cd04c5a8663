// Feeds a peer's tags to the index and to the sort, and crowded digests to cuckoo hashing.
// links: wasm/bins/*.cpp
#include <set>
#include <string>

#include "bins/choices.hpp"
#include "support.hpp"

using namespace bins;

KERNEL void bins_index_rows(const u8* rows, u32 width, const u32* key, u32* slots, u32 slot_count, u32 start,
                            u32 end, u32* originals);
KERNEL void bins_match_tags(const u8* rows, u32 width, const u32* key, u32* slots, u32 slot_count,
                            const u8* tags, u32 count, u32 first_position, u32* originals);
KERNEL void bins_read_matches(const u32* originals, u32 start, u32 end, u32* positions);
KERNEL void bins_deal_tags(const u8* tags, u32 width, u32 start, u32 end, u32 bucket_bits, u32* cursors,
                           u8* records);
KERNEL void bins_sort_buckets(const u8* records, u32 width, const u32* offsets, u32 bucket_count,
                              u32 bucket_bits, u32 total, u64* keys, u8* sorted, u32* order);
KERNEL void bins_clear(u32* entries, u32 count);
KERNEL Status bins_cuckoo(const u8* digests, u32 stride, u32 start, u32 end, u32* entries, u32 bin_count,
                          void* queue, u32 capacity);

namespace {

// Each row has one byte that is not zero, so that many are equal or nearly so.
Buffer some_rows(FuzzedDataProvider& input, u32 width) {
  Buffer rows(width * input.ConsumeIntegralInRange<u32>(0, 150));
  for (u32 at = 0; at < rows.size; at += width) {
    const u8 choice = input.ConsumeIntegral<u8>();
    rows[at + choice % width] = choice;
  }
  return rows;
}

std::string row_of(const Buffer& rows, u32 width, u32 row) { return {rows.as<char>() + row * width, width}; }

// The key is the fuzzer's too, so rows may pile up in any slot.
void match(FuzzedDataProvider& input) {
  const u32 width = input.ConsumeIntegralInRange<u32>(4, 20);
  const Buffer key = some_bytes(input, (width + 7) / 8 * 8);
  const Buffer own = some_rows(input, width), theirs = some_rows(input, width);
  const u32 count = own.size / width, slot_count = 2 * count + 1;
  const Buffer slots(4 * slot_count), originals(4 * count), positions(4 * count);
  bins_index_rows(own, width, key.as<u32>(), slots.as<u32>(), slot_count, 0, count, originals.as<u32>());
  bins_match_tags(own, width, key.as<u32>(), slots.as<u32>(), slot_count, theirs, theirs.size / width, 0,
                  originals.as<u32>());
  bins_read_matches(originals.as<u32>(), 0, count, positions.as<u32>());

  std::set<std::string> sent;
  for (u32 row = 0; row < theirs.size / width; ++row) sent.insert(row_of(theirs, width, row));
  for (u32 row = 0; row < count; ++row) {
    const u32 position = positions.as<u32>()[row];
    const std::string tag = row_of(own, width, row);
    require(position == none ? !sent.contains(tag) : row_of(theirs, width, position) == tag);
  }
}

void sort(FuzzedDataProvider& input) {
  const u32 width = input.ConsumeIntegralInRange<u32>(4, 20);
  const Buffer tags = some_rows(input, width);
  const u32 count = tags.size / width;
  const Buffer records(count * (width + 4)), keys(8 * count), sorted(tags.size), order(4 * count);
  u32 offsets[2] = {};
  bins_deal_tags(tags, width, 0, count, 0, offsets + 1, records);
  bins_sort_buckets(records, width, offsets, 1, 0, count, keys.as<u64>(), sorted, order.as<u32>());
  for (u32 row = 0; row < count; ++row) {
    require(row_of(sorted, width, row) == row_of(tags, width, order.as<u32>()[row]));
    require(row == 0 || row_of(sorted, width, row - 1) <= row_of(sorted, width, row));
  }
}

// Hall's condition: a placement exists unless some set of bins wholly holds more items than bins.
void cuckoo(FuzzedDataProvider& input) {
  const u32 bin_count = input.ConsumeIntegralInRange<u32>(3, 9);
  const u32 count = input.ConsumeIntegralInRange<u32>(0, bin_count + 1);
  const Buffer digests = some_bytes(input, 16 * count), entries(4 * bin_count), queue(12 * bin_count);
  std::vector<u32> needs(count);
  for (u32 item = 0; item < count; ++item) {
    for (const u32 bin : choices(digests + 16 * item, bin_count)) needs[item] |= 1u << bin;
  }
  bool fits = true;
  for (u32 set = 0; set < 1u << bin_count; ++set) {
    fits &=
        std::ranges::count_if(needs, [&](u32 need) { return (need & ~set) == 0; }) <= __builtin_popcount(set);
  }
  bins_clear(entries.as<u32>(), bin_count);
  require(bins_cuckoo(digests, 16, 0, count, entries.as<u32>(), bin_count, queue, bin_count) ==
          (fits ? Status::ok : failed()));
  if (!fits) return;
  std::set<u32> placed;
  for (u32 bin = 0; bin < bin_count; ++bin) {
    const u32 entry = entries.as<u32>()[bin];
    if (entry == none) continue;
    require(placed.insert(item_of(entry)).second);
    require(choices(digests + 16 * item_of(entry), bin_count)[choice_of(entry)] == bin);
  }
  require(placed.size() == count);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({match, sort, cuckoo})(input);
  return 0;
}
