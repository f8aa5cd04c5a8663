// Feeds the filter's kernels what a peer or a file could.
#include "support.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): a target is one translation unit.
#include "filter/checksum.cpp"
#include "filter/cuckoo.cpp"
#include "filter/encode.cpp"
#include "filter/labels.cpp"
#include "filter/records.cpp"
#include "sketch/sketch.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace {

using namespace filter;

struct Code {
  Buffer bytes;
  u32 count;
};

struct Table {
  Buffer cells;
  u32 buckets;
};

Shape some_shape(FuzzedDataProvider& input) {
  const u32 part_bits = input.ConsumeIntegralInRange<u32>(0, 31);
  const u64 most = std::min<u64>(u64{4096} << part_bits, 0xfffffffe);
  const u64 slots = input.ConsumeIntegralInRange<u64>(1, most);
  const u64 span = ((slots - 1) >> part_bits) + 2;
  return {static_cast<u32>(slots), input.ConsumeIntegralInRange<u32>(4, 64), part_bits,
          static_cast<u32>(span), input.PickValueInArray({0u, 31u})};
}

Code some_code(FuzzedDataProvider& input) {
  return {some_bytes(input, input.ConsumeIntegral<u8>()), input.ConsumeIntegralInRange<u32>(0, 40)};
}

Status patch(const Shape& shape, Table& table, const Code& removed, const Code& added, u32 more_buckets) {
  const u32 buckets = (shape.span + 126) / 127 + more_buckets;
  Buffer out(table_bytes(shape, buckets));
  const Status outcome =
      cuckoo_patch(shape, table.cells, table.buckets, removed.bytes, removed.bytes.size, removed.count,
                   added.bytes, added.bytes.size, added.count, Buffer(shape.sealed_bytes), out, buckets);
  table = {std::move(out), buckets};
  return outcome;
}

void hostile_codes(FuzzedDataProvider& input) {
  const Shape shape = some_shape(input);
  Table table = {Buffer(0), 0};
  for (u32 round = 0; round < 3; ++round) {
    const Code removed = round == 0 ? Code{Buffer(0), 0} : some_code(input);
    const Code added = some_code(input);
    if (patch(shape, table, removed, added, input.ConsumeIntegralInRange<u32>(0, 12)) != Status::ok) return;
  }
}

// A cached table's cells may be anything. Every place that is looked up must lie within them.
void hostile_table(FuzzedDataProvider& input) {
  const Shape shape = some_shape(input);
  const u32 buckets = (shape.span + 126) / 127 + input.ConsumeIntegralInRange<u32>(0, 2);
  const Buffer id = some_bytes(input, id_bytes), places(32);
  cuckoo_locate(shape, id, &buckets, 1, places);
  require(load<u32>(places) < buckets && load<u32>(places + 16) < buckets);

  const Code removed = some_code(input), added = some_code(input);
  Table table = {some_bytes(input, table_bytes(shape, buckets)), buckets};
  (void)patch(shape, table, removed, added, input.ConsumeIntegralInRange<u32>(0, 12));
}

// Whatever the encoder accepts must decode, and delete again to an empty table.
void round_trip(FuzzedDataProvider& input) {
  Shape shape = some_shape(input);
  shape.sealed_bytes = 0;
  const u32 given = input.ConsumeIntegralInRange<u32>(1, 40);
  Buffer records = some_bytes(input, given * id_bytes);
  u32 count = given, conflict = 0;
  if (input.ConsumeBool()) {
    Buffer sorted(records.size);
    count =
        records_sort(records, given, id_bytes, id_bytes, std::vector<Place>(given).data(), sorted, &conflict);
    records = std::move(sorted);
  }
  const Buffer out((count * (shape.low_bits + rice_shift(shape, count) + 3) + 7) / 8);
  u32 bytes = 0;
  if (tags_encode(shape, records, count, id_bytes, 0, out.size, out, &bytes) != Status::ok) return;

  const Code code = {Buffer(std::vector<u8>(out.data.get(), out.data.get() + bytes)), count};
  const Code none = {Buffer(0), 0};
  Table table = {Buffer(0), 0};
  for (const Code* added : {&code, &none}) {
    const Status outcome = patch(shape, table, none, *added, input.ConsumeIntegralInRange<u32>(0, 12));
    if (outcome == failed(crowded)) return;
    require(outcome == Status::ok);
  }
  require(patch(shape, table, code, none, 0) == Status::ok);
  require(std::all_of(table.cells.data.get(), table.cells.data.get() + table.cells.size,
                      [](u8 b) { return b == 0; }));
}

void hostile_labels(FuzzedDataProvider& input) {
  const u32 label_bytes = input.PickValueInArray({1u, 14u, 190u, 191u, 4096u});
  const Buffer output = some_bytes(input, output_bytes), sealed = some_bytes(input, label_bytes + 30);
  require(labels_open(output, sealed, 1, label_bytes, Buffer(label_bytes + header_bytes)) == failed());
}

// A saved set's records, in any order.
void hostile_records(FuzzedDataProvider& input) {
  const u32 stride = input.PickValueInArray({id_bytes, 63u});
  const u32 held = input.ConsumeIntegralInRange<u32>(0, 6), changed = input.ConsumeIntegralInRange<u32>(0, 4);
  const Buffer old = some_bytes(input, held * stride), removals = some_bytes(input, changed * id_bytes),
               additions = some_bytes(input, changed * stride);
  u32 sum[8] = {}, counts[5] = {};
  if (records_digest(Buffer(32), old, held, stride, sum) != Status::ok) return;
  records_apply(old, held, removals, changed, additions, changed, stride, Buffer((held + changed) * stride),
                Buffer(std::min(held, 2 * changed) * stride), Buffer(changed * stride), counts);
  require(counts[0] == held - counts[1] + counts[2]);
}

// A saved set's updates, which need not follow from each other.
void hostile_history(FuzzedDataProvider& input) {
  const u32 stride = input.PickValueInArray({id_bytes, 63u});
  std::vector<u32> ends(2 * input.ConsumeIntegralInRange<u32>(1, 3));
  u32 count = 0, counts[2] = {};
  for (u32& end : ends) end = count += input.ConsumeIntegralInRange<u32>(0, 3);
  records_net(some_bytes(input, count * stride), count, ends.data(), static_cast<u32>(ends.size()), stride,
              Buffer(count * sizeof(Place)).as<Place>(), Buffer(count * stride), Buffer(count * stride),
              counts);
  require(counts[0] + counts[1] <= count);
}

// A client's sketch: that of some records, with any of its bytes changed.
void hostile_sketch(FuzzedDataProvider& input) {
  const Shape shape = some_shape(input);
  const u32 stride = shape.sealed_bytes > 0 ? sealed_offset + shape.sealed_bytes : id_bytes;
  const u32 cells = quarters * input.ConsumeIntegralInRange<u32>(1, 8);
  const u32 count = input.ConsumeIntegralInRange<u32>(0, 4);
  const Buffer ours(sketch_bytes(cells)), theirs(sketch_bytes(cells)), packed(packed_bytes(shape, cells));
  const Buffer records = some_bytes(input, count * stride);
  sketch_records(shape, records, count, stride, 0, ours, cells);
  sketch_records(shape, some_bytes(input, 2 * stride), 2, stride, input.ConsumeBool(), theirs, cells);
  sketch_pack(shape, theirs, 1, cells, packed);
  while (input.remaining_bytes() > 0)
    packed.data[input.ConsumeIntegralInRange<u32>(0, packed.size - 1)] = input.ConsumeIntegral<u8>();

  std::vector<Cell> differences(cells);
  std::vector<u32> positions(cells);
  u32 found = 0;
  if (sketch_peel(shape, ours, cells, packed, differences.data(), positions.data(), &found) != Status::ok)
    return;
  for (u32 start = 0, end = 0; start < found; start = end) {
    while (end < found && positions[end] / shape.span == positions[start] / shape.span) ++end;
    u32 counts[3] = {};
    sketch_resolve(shape, &differences[start], end - start, records, count, stride,
                   Buffer(13 * (end - start) + 8), Buffer(count * stride), counts);
  }
}

// A chunk or a cache entry, of any length.
void any_length(FuzzedDataProvider& input) {
  const u32 bytes = input.ConsumeIntegralInRange<u32>(0, 6000);
  checksum_parts(Buffer(32), some_bytes(input, bytes), bytes, Buffer((bytes + 1023) / 1024 * 32), Buffer(32));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const u8* data, size_t size) {
  FuzzedDataProvider input(data, size);
  input.PickValueInArray({hostile_codes, hostile_table, round_trip, hostile_labels, hostile_records,
                          hostile_history, hostile_sketch, any_length})(input);
  return 0;
}
