// Feeds a peer's elements to the kernels that decode them.
// links: wasm/curve/*.cpp
#include "curve/group.hpp"
#include "support.hpp"

using namespace curve;

KERNEL Status curve_check(const u8* element);
KERNEL Status curve_add(const u8* left, const u8* right, u32 count, bool subtract, u8* out);

namespace {

// About one in four such strings is an element, against one in sixteen of all.
Buffer some_elements(FuzzedDataProvider& input, u32 count) {
  Buffer elements = some_bytes(input, count * element_bytes);
  for (u32 at = 0; at < elements.size; at += element_bytes) {
    if (input.ConsumeBool()) continue;
    elements[at] &= 0xfe;
    elements[at + element_bytes - 1] &= 0x7f;
  }
  return elements;
}

// An element has one encoding, so whatever decodes must encode to the same bytes.
void round_trip(FuzzedDataProvider& input) {
  const Buffer element = some_elements(input, 1), again(element_bytes);
  Point point;
  if (decode(point, element, 0, 1) != Status::ok) return;
  encode(point, again, 0, 1);
  require(std::memcmp(element, again, element_bytes) == 0);
}

// A batch is refused for the first element that is refused alone, whatever its lane.
void batch(FuzzedDataProvider& input) {
  const u32 count = input.ConsumeIntegralInRange<u32>(1, lane_count + 2);
  const Buffer elements = some_elements(input, count), differences(elements.size);
  u32 good = 0;
  while (good < count && curve_check(elements + good * element_bytes) == Status::ok) ++good;
  require(curve_add(elements, elements, count, true, differences) ==
          (good < count ? failed(good) : Status::ok));
  require(std::all_of(&differences[0], &differences[differences.size], [](u8 byte) { return byte == 0; }));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({round_trip, batch})(input);
  return 0;
}
