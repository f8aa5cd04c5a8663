// Feeds a peer's corrections and sealed messages to the OT kernels, at counts that end anywhere in a tile.
// links: wasm/ot/*.cpp
#include "ot/tile.hpp"
#include "support.hpp"

using namespace ot;

KERNEL void ot_code_receive(u32 row_bytes, const u8* keys, const u8* zero, const u8* one, u32 tile,
                            const u8* inputs, const u32* entries, u32 count, u32 bytes, u8* corrections,
                            u8* outputs, void* t, void* u);
KERNEL void ot_code_send(u32 row_bytes, const u8* seeds, const u8* secret, u32 tile, const u8* corrections,
                         u32 count, u8* matrix, void* rows);
KERNEL Status ot_code_evaluate(u32 row_bytes, const u8* keys, const u8* secret, const u8* matrix,
                               u32 first_row, u32 row_count, const u8* inputs, u32 count, u32 bytes, u8* out,
                               const u32* rows);
KERNEL void ot_code_evaluate_choices(u32 row_bytes, const u8* keys, const u8* secret, const u8* matrix,
                                     u32 first_row, u32 row_count, const u8* digests, u32 count, u32 bytes,
                                     u8* out);
KERNEL void ot_puncture_trees(u32 k, const u8* delta, const u8* keys, const u8* sums, u8* leaves);
KERNEL void ot_extend_sender(u32 k, const u8* leaves, const u8* delta, u32 tile, u32 squares, u32 drawn,
                             const u8* corrections, u8* blocks);
KERNEL void ot_seal(const u8* key, u64 first, const u8* blocks, const u8* delta, u32 count, u32 bytes,
                    const u8* zero, const u8* one, u8* sealed);
KERNEL void ot_open(const u8* key, u64 first, const u8* blocks, const u8* choices, u32 count, u32 bytes,
                    const u8* sealed, u8* messages);

namespace {

constexpr u32 tile_bytes = 64 * tile_rows;

// Both of a column's seeds are equal here, so the sender knows the one that any secret chooses.
void code_extension(FuzzedDataProvider& input) {
  const u32 row_bytes = input.PickValueInArray({32, 56, 64}), input_bytes = row_bytes == 32 ? 1 : 16;
  const u32 count = input.ConsumeIntegralInRange<u32>(1, 140),
            bytes = input.ConsumeIntegralInRange<u32>(1, 64);
  const Buffer keys = some_bytes(input, 64), secret = some_bytes(input, row_bytes);
  const Buffer inputs = some_bytes(input, count * input_bytes), seeds(8 * row_bytes * seed_bytes);
  const Buffer corrections(count * row_bytes), matrix(corrections.size), own(count * bytes), theirs(own.size);
  ot_code_receive(row_bytes, keys, seeds, seeds, 0, inputs, nullptr, count, bytes, corrections, own,
                  Buffer(tile_bytes), Buffer(tile_bytes));
  ot_code_send(row_bytes, seeds, secret, 0, corrections, count, matrix, Buffer(tile_bytes));

  std::vector<u32> rows(count);
  for (u32 row = 0; row < count; ++row) rows[row] = row;
  const auto evaluate = [&] {
    return ot_code_evaluate(row_bytes, keys, secret, matrix, 0, count, inputs, count, bytes, theirs,
                            rows.data());
  };
  require(evaluate() == Status::ok && std::memcmp(own, theirs, own.size) == 0);
  rows.back() = input.ConsumeIntegral<u32>();
  require(evaluate() == (rows.back() < count ? Status::ok : failed()));
  if (count < 3) return;
  ot_code_evaluate_choices(row_bytes, keys, secret, matrix, 0, count, inputs, count, bytes,
                           Buffer(3 * own.size));
}

void soft_spoken(FuzzedDataProvider& input) {
  const u32 k = input.PickValueInArray({1, 2, 4}), groups = 128 / k, drawn = input.ConsumeBool();
  const u32 squares = input.ConsumeIntegralInRange<u32>(1, tile_squares + 1);
  const Buffer delta = some_bytes(input, 16), leaves(groups * seed_bytes << k);
  ot_puncture_trees(k, delta, Buffer(128 * seed_bytes), some_bytes(input, groups * (k - 1) * 2 * seed_bytes),
                    leaves);
  ot_extend_sender(k, leaves, delta, 0, squares, drawn, some_bytes(input, (groups - drawn) * 16 * squares),
                   Buffer(128 * 16 * squares));
}

// With a delta of zero, one block opens either message.
void chosen(FuzzedDataProvider& input) {
  const u32 count = input.ConsumeIntegralInRange<u32>(1, 9), bytes = input.ConsumeIntegralInRange<u32>(1, 70);
  const Buffer key(32), choices = some_bytes(input, (count + 7) / 8), blocks = some_bytes(input, 16 * count);
  const Buffer zero = some_bytes(input, count * bytes), one = some_bytes(input, count * bytes);
  const Buffer sealed(2 * zero.size), opened(zero.size);
  ot_seal(key, 0, blocks, Buffer(16), count, bytes, zero, one, sealed);
  ot_open(key, 0, blocks, choices, count, bytes, sealed, opened);
  for (u32 i = 0; i < count; ++i) {
    require(std::memcmp(opened + i * bytes, (bit_mask(choices, i) ? one : zero) + i * bytes, bytes) == 0);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({code_extension, soft_spoken, chosen})(input);
  return 0;
}
