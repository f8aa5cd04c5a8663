// Feeds a peer's sealed messages to the kernel that opens them.
#include "secretstream/secretstream.cpp"

#include "support.hpp"

namespace {

// Whatever the key, the four lanes give what single blocks give.
void lanes_agree(FuzzedDataProvider& input) {
  const Buffer key = some_bytes(input, 32), data(input.ConsumeRemainingBytes<u8>());
  Poly1305 wide(key), narrow(key);
  const u32 taken = wide.absorb_blocks(data, data.size);
  for (u32 at = 0; at < taken; at += 16) narrow.absorb_blocks(data + at, 16);
  u8 tags[2][mac_bytes];
  wide.finish(tags[0]);
  narrow.finish(tags[1]);
  require(taken == data.size / 16 * 16 && std::memcmp(tags[0], tags[1], mac_bytes) == 0);
}

// A sealed message is refused with one byte changed. Unchanged, it opens, and leaves both sides in one state.
void round_trip(FuzzedDataProvider& input) {
  State sending = load<State>(some_bytes(input, sizeof(State))), receiving = sending;
  const auto given = input.ConsumeRemainingBytes<u8>();
  if (given.size() < 1 + mac_bytes) return;
  const Buffer sealed(given);
  const u32 bytes = sealed.size - 1 - mac_bytes;
  secretstream_push(&sending, sealed, bytes);
  u8& victim = sealed[load<u32>(&given[1 + bytes]) % sealed.size];
  victim ^= 1;
  require(secretstream_pull(&receiving, sealed, bytes) == failed());
  victim ^= 1;
  require(secretstream_pull(&receiving, sealed, bytes) == Status::ok);
  require(std::memcmp(sealed, given.data(), 1 + bytes) == 0);
  require(std::memcmp(&sending, &receiving, sizeof(State)) == 0);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  (input.ConsumeBool() ? lanes_agree : round_trip)(input);
  return 0;
}
