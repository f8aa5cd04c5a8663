// Feeds a peer's tags, corrections and sealed labels to the kernels of prty, at sizes that end anywhere.
// links: wasm/prty/*.cpp
#include "prty/code.hpp"
#include "support.hpp"

KERNEL void prty_pack_tags(u32 total, u32 high_bits, u32 first, u32 count, u32 stride, const u8* tags,
                           u8* gaps, u8* body);
KERNEL Status prty_unpack_tags(u32 total, u32 high_bits, u32 first, u32 count, const u8* gaps, u32* cursor,
                               const u8* body, const u8* previous, u8* tags);
KERNEL void prty_merge_tags(u32 own_count, u32 stride, const u8* own, u32 count, const u8* theirs,
                            u32* places);
KERNEL void prty_open_labels(u32 count, u32 width, const u8* outputs, u8* labels);
KERNEL void prty_extend_sender(u32 value_bytes, const u8* leaves, const u8* delta, u32 tile, u32 squares,
                               const u8* corrections, u8* rows);
KERNEL void prty_evaluate(const u8* store_key, const u8* output_key, u32 value_bytes, u32 columns,
                          const u8* rows, const u8* delta, u32 count, const u8* digests, u32 output_bytes,
                          const u32* places, u8* outputs, void* located, u32* order, u32* cursors,
                          u8* subsets);

namespace {

// Whatever passes, in two batches, rises strictly, packs to the same gaps, and is found by the merge.
void tags(FuzzedDataProvider& input) {
  const u32 total = input.ConsumeIntegralInRange<u32>(1, 20), high_bits = 31 - __builtin_clz(total);
  const u32 split = input.ConsumeIntegralInRange<u32>(1, total);
  const auto body_bytes = [&](u32 count) { return 12 * count + ceil_div(count * (32 - high_bits), 8); };
  const Buffer gaps = some_bytes(input, ceil_div(total + (1 << high_bits), 8)), list(16 * total);
  u32 cursor = 0;
  const auto unpack = [&](u32 first, u32 count) {
    const u8* previous = first > 0 ? list + 16 * (first - 1) : nullptr;
    return count == 0 ||
           prty_unpack_tags(total, high_bits, first, count, gaps, &cursor,
                            some_bytes(input, body_bytes(count)), previous, list + 16 * first) == Status::ok;
  };
  if (!unpack(0, split) || !unpack(split, total - split)) return;
  for (u32 i = 1; i < total; ++i) require(std::memcmp(list + 16 * (i - 1), list + 16 * i, 16) < 0);

  const Buffer repacked(gaps.size);
  prty_pack_tags(total, high_bits, 0, total, 16, list, repacked, Buffer(body_bytes(total)));
  require(std::memcmp(repacked, gaps, gaps.size) == 0);

  const u32 own = input.ConsumeIntegralInRange<u32>(0, total);
  const Buffer places(4 * own);
  prty_merge_tags(own, 16, list + 16 * (total - own), split, list, places.as<u32>());
  for (u32 i = 0, rank = total - own; i < own; ++i, ++rank)
    require(places.as<u32>()[i] == (rank < split ? rank : ~0u));
}

void labels(FuzzedDataProvider& input) {
  const u32 count = input.ConsumeIntegralInRange<u32>(1, 9),
            width = input.ConsumeIntegralInRange<u32>(3, 140);
  const Buffer outputs = some_bytes(input, 64 * count), sealed = some_bytes(input, count * width);
  const Buffer toggled(sealed.size);
  std::memcpy(toggled, sealed, sealed.size);
  for (u32 pass = 0; pass < 2; ++pass) prty_open_labels(count, width, outputs, toggled);
  require(std::memcmp(toggled, sealed, sealed.size) == 0);
}

// The store ends as near the last row as the decoder allows.
void extension(FuzzedDataProvider& input) {
  const u32 value_bytes = input.ConsumeIntegralInRange<u32>(8, 16),
            row_bytes = 16 * prty::strips_for(value_bytes);
  const u32 squares = input.ConsumeIntegralInRange<u32>(3, 5),
            count = input.ConsumeIntegralInRange<u32>(1, 140);
  const u32 columns = 128 * squares - input.ConsumeIntegralInRange<u32>(4, 128);
  const u32 output_bytes = input.ConsumeIntegralInRange<u32>(1, 64);
  const Buffer key = some_bytes(input, 32), delta = some_bytes(input, row_bytes);
  const Buffer digests = some_bytes(input, 16 * count), rows(128 * squares * row_bytes);
  prty_extend_sender(value_bytes, Buffer(2 * row_bytes * 16 * 32), delta, 0, squares,
                     some_bytes(input, rows.size / 4), rows);
  std::vector<u32> places(count), order(count), cursors(columns / 4 + 1);
  for (u32 i = 0; i < count; ++i) places[i] = count - 1 - i;
  prty_evaluate(key, key, value_bytes, columns, rows, delta, count, digests, output_bytes, places.data(),
                Buffer(count * output_bytes), Buffer(64 * count), order.data(), cursors.data(),
                Buffer(128 * 16 * row_bytes));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({tags, labels, extension})(input);
  return 0;
}
