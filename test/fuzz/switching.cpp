// A peer's counts shape the network and the key-value store, and its bytes fill them.
// links: wasm/switching/*.cpp
#include <numeric>

#include "support.hpp"
#include "switching/network.hpp"

KERNEL u32 switching_route(void* saved, u32* work, u32 inputs, u32 outputs, u8* settings, u32 steps);
KERNEL void switching_correct(u8* wires, u32 inputs, u32 outputs, u32 width, u32 added, u32 start, u32 count,
                              const u8* flips, const u8* pads0, const u8* pads1, u8* corrections);
KERNEL void switching_cross(u8* wires, u32 inputs, u32 outputs, u32 width, u32 added, u32 start, u32 count,
                            const u8* settings, const u8* pads, const u8* corrections);
KERNEL Status okvs_encode(const u8* seed, u32 columns, u32 width, const u8* digests, u32 count, u32 ways,
                          const u8* values, void* pivots, void* table, void* sums, u8* encoded);
KERNEL void okvs_decode(const u8* seed, u32 columns, u32 width, const u8* encoded, const u8* digests,
                        const u8* ways, u32 count, void* sums, u8* out);

namespace {

bool bit_at(const Buffer& bits, u32 index) { return bits[index / 8] >> index % 8 & 1; }

void network(FuzzedDataProvider& input) {
  const u32 inputs = input.ConsumeIntegralInRange<u32>(2, 70);
  const u32 outputs = input.ConsumeIntegralInRange<u32>(1, inputs);
  const u32 width = input.ConsumeIntegralInRange<u32>(1, 20),
            steps = input.ConsumeIntegralInRange<u32>(1, 200);
  const switching::Layer last = switching::Network(inputs, outputs).outward(0);
  const u32 count = last.first + last.switches;

  std::vector<u32> permutation(inputs);
  std::iota(permutation.begin(), permutation.end(), 0);
  for (u32 at = 1; at < inputs; at++)
    std::swap(permutation[at], permutation[input.ConsumeIntegralInRange<u32>(0, at)]);
  const Buffer cursor(20), work(12 * inputs), settings((count + 7) / 8);
  std::copy(permutation.begin(), permutation.end(), work.as<u32>());
  while (switching_route(cursor, work.as<u32>(), inputs, outputs, settings, steps) > 0) {
  }

  const Buffer held = some_bytes(input, inputs * width), flips = some_bytes(input, settings.size);
  const Buffer zero = some_bytes(input, count * width), one(zero.size), chosen(zero.size);
  for (u32 at = 0; at < zero.size; at++) {
    one[at] = at;
    chosen[at] = (bit_at(settings, at / width) == bit_at(flips, at / width) ? zero : one)[at];
  }
  const std::vector<u8> rows(held + 0, held + held.size);
  const Buffer switched(held.size), corrections(zero.size);
  switching_correct(held, inputs, outputs, width, 0, 0, count, flips, zero, one, corrections);
  switching_cross(switched, inputs, outputs, width, 0, 0, count, settings, chosen, corrections);
  for (u32 at = 0; at < outputs * width; at++)
    require((held[at] ^ switched[at]) == rows[permutation[at / width] * width + at % width]);
}

// Few columns put bands at both ends of the store.
void key_values(FuzzedDataProvider& input) {
  const u32 columns = input.ConsumeIntegralInRange<u32>(256, 300),
            count = input.ConsumeIntegralInRange<u32>(0, 100);
  const u32 width = input.ConsumeIntegralInRange<u32>(8, 16), value_bytes = width == 8 ? 8 : 16;
  const u32 sum_bytes = 4 * (columns + 260) * value_bytes;
  const Buffer seed = some_bytes(input, 32), ways = some_bytes(input, count), digests(16 * count);
  const Buffer values = some_bytes(input, 3 * count * width), encoded = some_bytes(input, columns * width);
  for (u32 key = 0; key < count; key++) digests[16 * key] = key, ways[key] %= 3;
  const bool is_solved = okvs_encode(seed, columns, width, digests, count, 3, values, Buffer(32 * columns),
                                     Buffer(columns * value_bytes), Buffer(sum_bytes), encoded) == Status::ok;
  const Buffer decoded(count * width);
  okvs_decode(seed, columns, width, encoded, digests, ways, count, Buffer(sum_bytes), decoded);
  for (u32 at = 0; is_solved && at < decoded.size; at++)
    require(decoded[at] == values[(3 * (at / width) + ways[at / width]) * width + at % width]);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.ConsumeBool() ? network(input) : key_values(input);
  return 0;
}
