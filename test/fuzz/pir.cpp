// Feeds a peer's bytes to the kernels of private information retrieval: buckets and answers to the client's,
// and keys, queries and a shard's results to the sender's.
#include "pir/encrypt.cpp"
#include "pir/search.cpp"
#include "pirsender/encode.cpp"
#include "pirsender/expand.cpp"
#include "pirsender/fold.cpp"
#include "support.hpp"

namespace pir {
namespace {

// The input is far shorter than a polynomial, so it is repeated.
Buffer repeated(FuzzedDataProvider& input, u32 bytes) {
  const auto pattern = input.ConsumeBytes<u8>(input.ConsumeIntegralInRange(0, 300));
  Buffer all(bytes);
  for (u32 at = 0; at < bytes && !pattern.empty(); ++at) all[at] = pattern[at % pattern.size()];
  return all;
}

// Any layout that a client accepts.
Layout some_layout(FuzzedDataProvider& input, u32 most_segments) {
  Layout layout{};
  layout.parts = input.ConsumeIntegralInRange(1u, most_segments);
  layout.segments = input.ConsumeIntegralInRange(1u, most_segments);
  layout.segment_buckets = input.ConsumeIntegralInRange(1, 2);
  layout.tag_bytes = input.ConsumeIntegralInRange(1, 8);
  layout.sealed_bytes = input.ConsumeBool() ? 0 : input.ConsumeIntegralInRange(31, 4126);
  layout.choices = input.ConsumeIntegralInRange(1, 2);
  layout.pages = input.ConsumeIntegralInRange(1u, max_pages);
  layout.capacity =
      4 * (bucket_bytes(layout) - check_bytes) / (4 * (layout.tag_bytes + layout.sealed_bytes) + 1);
  return layout;
}

// A forger can compute the check, so the search must bear any bitmap behind one.
void search_forged(FuzzedDataProvider& input) {
  const Layout layout = some_layout(input, 1 << 20);
  const u32 stashed = input.ConsumeIntegralInRange(0, 3), size = bucket_bytes(layout);
  const Buffer id = some_bytes(input, id_bytes), stash = repeated(input, stashed * stash_entry_bytes(layout));
  const Buffer buckets = repeated(input, layout.choices * size), sealed(layout.sealed_bytes);
  Place places[2];
  locate(layout, id, places);
  bool crowded = false;
  for (u32 choice = 0; choice < layout.choices; ++choice) {
    const auto [part, bucket, slot] = places[choice];
    require(part < layout.parts && bucket < layout.segments * layout.segment_buckets &&
            slot < layout.capacity);
    u8* content = buckets + choice * size;
    store(content + size - check_bytes, bucket_check(layout, part, bucket, content));
    u32 ones = 0;
    for (u32 at = 0; at < bitmap_bytes(layout); ++at) ones += std::popcount(content[at]);
    crowded |= ones > layout.capacity;
  }
  u8 found = 0;
  require((pir_search(layout, id, 1, buckets, stash, stashed, &found, sealed) == Status::ok) != crowded);
}

// Every record is found, in its buckets or among the overflow, until a bit of a bucket is changed.
void encode_and_search(FuzzedDataProvider& input) {
  const Layout layout = some_layout(input, 2);
  const u32 count = input.ConsumeIntegralInRange(1, 24), size = bucket_bytes(layout);
  const u32 stride = layout.sealed_bytes > 0 ? filter::sealed_offset + layout.sealed_bytes : id_bytes;
  const u32 segments = layout.parts * layout.segments, total = segments * layout.segment_buckets;
  const u32 wanted = input.ConsumeIntegralInRange(0u, count - 1);
  const u32 victim = input.ConsumeIntegralInRange(0u, layout.choices * size - 1);
  const Buffer records(count * stride), table(total * size), overflow(4 * count), loads(4 * total);
  const Buffer entries(total * layout.capacity * sizeof(Entry));
  for (u32 at = 0; at < count; ++at)
    std::memcpy(records + at * stride, some_bytes(input, id_bytes), id_bytes);
  const u32 overflowed = pir_encode(layout, 0, segments, records, count, stride, table, overflow.as<u32>(),
                                    entries.as<Entry>(), loads.as<u32>());
  const u8* id = records + wanted * stride;
  const Buffer buckets(layout.choices * size), sealed(layout.sealed_bytes);
  Place places[2];
  locate(layout, id, places);
  for (u32 choice = 0; choice < layout.choices; ++choice) {
    const u32 at = places[choice].part * layout.segments * layout.segment_buckets + places[choice].bucket;
    std::memcpy(buckets + choice * size, table + at * size, size);
  }
  u8 found = 0;
  require(pir_search(layout, id, 1, buckets, id, 0, &found, sealed) == Status::ok);
  require(found || std::count(overflow.as<u32>(), overflow.as<u32>() + overflowed, wanted) == 1);
  buckets[victim] ^= 1;
  require(pir_search(layout, id, 1, buckets, id, 0, &found, sealed) != Status::ok);
}

void open_forged(FuzzedDataProvider& input) {
  const Buffer secret = some_bytes(input, secret_bytes), page(page_bytes);
  pir_open(secret, repeated(input, answer_bytes), 1, page, std::make_unique<Client>().get());
}

void round_forged(FuzzedDataProvider& input) {
  const auto root = std::make_unique<Pair>();
  std::memcpy(root.get(), repeated(input, sizeof(Pair)), sizeof(Pair));
  static_cast<void>(pir_round(root.get(), 1, Buffer(answer_bytes)));
}

// The first rotation reads all of a request. The later steps see only words, which may be anything.
void rotate_forged(FuzzedDataProvider& input) {
  static const auto tables = std::make_unique<Tables>();
  [[maybe_unused]] static const bool ready = (pir_tables(tables.get()), true);
  static const auto keys = std::make_unique<Key[]>(key_count);
  const Buffer seed = some_bytes(input, seed_bytes);
  if (pir_read_keys(tables.get(), seed, repeated(input, key_count * key_bytes), keys.get()) != Status::ok)
    return;
  pir_rotate(tables.get(), seed, keys.get(), repeated(input, query_bytes), input.ConsumeIntegral<u32>(), 2, 0,
             2, std::make_unique<Ciphertext[]>(2).get(), std::make_unique<Switcher>().get());
}

}  // namespace
}  // namespace pir

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  using namespace pir;
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({search_forged, encode_and_search, open_forged, round_forged, rotate_forged})(input);
  return 0;
}
