// Feeds a peer's elements and proofs to FourQ's kernels.
// links: wasm/fourq/*.cpp
#include "fourq/batch.hpp"
#include "support.hpp"

using namespace fourq;

KERNEL void fourq_public_key(const u8* key, u8* public_key);
KERNEL Status fourq_blind_evaluate(const u8* key, const u8* blinded, u32 count, Group* groups, u8* out,
                                   Kept* kept);
struct Proof;
KERNEL Status fourq_verify(const u8* public_key, const u8* seed, const u8* request_parts,
                           const u8* reply_parts, u32 count, const Proof* proof);

namespace {

// About half of all strings without the unused bit are elements.
Buffer some_elements(FuzzedDataProvider& input, u32 count) {
  Buffer elements = some_bytes(input, count * element_bytes);
  for (u32 at = 0; at < elements.size; at += element_bytes) {
    if (!input.ConsumeBool()) elements[at + 15] &= 0x7f;
  }
  return elements;
}

// Whatever decodes lies on the curve, and has no other encoding.
void round_trip(FuzzedDataProvider& input) {
  const Buffer element = some_elements(input, 1), again(element_bytes);
  Affine point;
  if (wasm_v128_any_true(decode(point, read_words(element, 0, 1)))) return;
  const Fe xx = square(point.x), yy = square(point.y);
  require(wasm_i32x4_all_true(is_zero(yy - xx - Curve::one - Curve::d * xx * yy)));
  write_words(encode(point), again, 0, 1);
  require(std::memcmp(element, again, element_bytes) == 0);
}

// A batch is refused for the first element that is refused alone, whatever its lane, and then has no output.
void batch(FuzzedDataProvider& input) {
  const u32 count = input.ConsumeIntegralInRange<u32>(1, lane_count + 2);
  const Buffer key = some_bytes(input, 32), elements = some_elements(input, count);
  const Buffer groups(group_count(count) * sizeof(Group)), kept(count * sizeof(Kept)), out(elements.size);
  Cleared point;
  u32 good = 0;
  while (good < count && receive(point, elements + good * element_bytes, 0, 1, nullptr) == Status::ok) ++good;
  const Status status = fourq_blind_evaluate(key, elements, count, groups.as<Group>(), out, kept.as<Kept>());
  require(status == (good < count ? failed(good) : Status::ok));
  require(std::all_of(&out[0], &out[out.size], [](u8 byte) { return byte == 0; }) == (good < count));
}

void forged_proof(FuzzedDataProvider& input) {
  const Buffer key = some_bytes(input, 32), public_key(element_bytes), proof = some_bytes(input, 64);
  fourq_public_key(key, public_key);
  const Buffer seed = some_bytes(input, 32), requests = some_elements(input, 1);
  require(fourq_verify(public_key, seed, requests, some_elements(input, 1), 1, proof.as<Proof>()) !=
          Status::ok);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({round_trip, batch, forged_proof})(input);
  return 0;
}
