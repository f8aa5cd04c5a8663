// Finds the difference of two filters from a sketch of one: an invertible Bloom table, with an estimator of
// the difference's size. A sketch is a sum over the entries, so subtracting two leaves only those that
// differ. Entries are OPRF outputs, which nobody can choose, so a quick mixer serves as the hash.
#include <algorithm>

#include "filter/cuckoo.hpp"
#include "filter/rice.hpp"

namespace filter {

// Each entry lies in one cell of each quarter of the table.
constexpr u32 quarters = 4;
constexpr u32 counter_count = 256;
constexpr u32 check_bytes = 3;
constexpr u32 mask_24 = 0xffffff;
// Honest tables peel in a few dozen sweeps.
constexpr u32 max_sweeps = 200;

// An entry, or in a table the XOR of several. A label's nonce is its keyed digest, and `label` is 24 bits of
// that. `check` is the signed sum of the entries' checksums.
struct Cell {
  u64 low;
  u32 position;  // part * span + slot
  u32 label;
  u32 check;

  void add(const Cell& other, u32 checksum) {
    low ^= other.low, position ^= other.position, label ^= other.label;
    check += checksum;
  }
};

// What precedes the cells. `digest` sums a hash of each tag and whole nonce, and confirms a result. Each
// entry adds or takes 1 in one of the `counters`, so that their squares sum to about the number of entries.
struct Summary {
  u64 digest;
  u16 counters[counter_count];
};

constexpr u32 sketch_bytes(u32 cells) { return sizeof(Summary) + cells * sizeof(Cell); }

// A position is below span * 2^part_bits, which these bytes hold.
constexpr u32 position_bytes(const Shape& shape) {
  return shape.part_bits < 24 && shape.span < (1 << (24 - shape.part_bits)) ? 3 : 4;
}

constexpr u32 packed_bytes(const Shape& shape, u32 cells) {
  const u32 label_bytes = shape.sealed_bytes > 0 ? 3 : 0;
  return sizeof(Summary) +
         cells * (ceil_div(shape.low_bits, 8) + position_bytes(shape) + label_bytes + check_bytes);
}

namespace {

u64 mix(u64 word) {
  word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
  word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
  return word ^ word >> 32;
}

u32 label_of(const Shape& shape, const u8* sealed) {
  return shape.sealed_bytes > 0 ? load<u32>(sealed) & mask_24 : 0;
}

struct Hashes {
  u64 first, second, third;

  explicit Hashes(const Cell& entry)
      : first(mix(entry.low ^ mix(u64{entry.label} << 32 | entry.position) ^ 0x9e3779b97f4a7c15)),
        second(mix(first + 1)),
        third(mix(first + 2)) {}

  u32 check() const { return static_cast<u32>(first) & mask_24; }

  u32 cell(u32 quarter, u32 quarter_cells) const {
    const auto word = static_cast<u32>((quarter < 2 ? second : third) >> (quarter % 2 * 32));
    return quarter * quarter_cells + static_cast<u32>(u64{word} * quarter_cells >> 32);
  }
};

class Sketch {
 public:
  Sketch(u8* bytes, u32 cells)
      : summary(*reinterpret_cast<Summary*>(bytes)),
        table(reinterpret_cast<Cell*>(bytes + sizeof(Summary))),
        quarter_cells(cells / quarters) {
    ASSERT(cells > 0 && cells % quarters == 0);
  }

  // `sign` is 1 or -1.
  void toggle(const Cell& entry, const Hashes& hashes, u32 sign) {
    for (u32 quarter = 0; quarter < quarters; ++quarter)
      table[hashes.cell(quarter, quarter_cells)].add(entry, sign * hashes.check());
  }

  void add(const Shape& shape, u32 part, Tag tag, const u8* sealed, u32 sign) {
    const Cell entry = {tag.low, part * shape.span + tag.slot, label_of(shape, sealed), 0};
    const Hashes hashes(entry);
    toggle(entry, hashes, sign);
    const u64 nonce = shape.sealed_bytes > 0 ? mix(load<u64>(sealed + 4)) : 0;
    summary.digest += static_cast<u64>(static_cast<i32>(sign)) * mix(hashes.third ^ nonce);
    summary.counters[hashes.first >> 56] += static_cast<u16>(sign * (1 - (hashes.first >> 54 & 2)));
  }

  void add(const Sketch& other) {
    summary.digest += other.summary.digest;
    for (u32 i = 0; i < counter_count; ++i) summary.counters[i] += other.summary.counters[i];
    for (u32 i = 0; i < quarters * quarter_cells; ++i) table[i].add(other.table[i], other.table[i].check);
  }

  Summary& summary;
  Cell* const table;
  const u32 quarter_cells;
};

// Visits the fields of each cell in their order on the wire, with the bytes that each takes there.
template <typename Visit>
void each_field(const Shape& shape, Cell* table, u32 cells, Visit visit) {
  for (u32 i = 0; i < cells; ++i) {
    visit(table[i].low, ceil_div(shape.low_bits, 8), false);
    visit(table[i].position, position_bytes(shape), false);
    visit(table[i].label, shape.sealed_bytes > 0 ? 3u : 0u, false);
    visit(table[i].check, check_bytes, true);
  }
}

bool precedes(const Cell& a, const Cell& b) {
  return a.position != b.position ? a.position < b.position : a.low < b.low;
}

}  // namespace

// Adds a sender's records to a sketch, or takes them out.
KERNEL void sketch_records(const Shape& shape, IN(count * stride) const u8* records, u32 count,
                           u32 stride, u32 remove, INOUT(sketch_bytes(cells)) u8* sketch, u32 cells) {
  Sketch sum(sketch, cells);
  for (u32 i = 0; i < count; ++i, records += stride) {
    const Id id = read_id(records);
    const auto part = static_cast<u32>(id.high >> 32 >> (32 - shape.part_bits));
    sum.add(shape, part, shape.tag_of(id), shape.sealed_bytes > 0 ? records + sealed_offset : nullptr,
            remove ? ~0u : 1);
  }
}

// Adds one part of a client's filter to a sketch.
KERNEL void sketch_part(const Shape& shape, u32 part, IN(ANY) u8* table, u32 buckets,
                        INOUT(sketch_bytes(cells)) u8* sketch, u32 cells) {
  Sketch sum(sketch, cells);
  Cuckoo(shape, table, buckets).each([&](Tag tag, const u8* sealed) {
    sum.add(shape, part, tag, sealed, 1);
    return true;
  });
}

// The sum of `count` sketches, as it is sent. It starts with the 8 bytes of its digest.
KERNEL void sketch_pack(const Shape& shape, IN(count * sketch_bytes(cells)) u8* sketches, u32 count,
                        u32 cells, OUT(packed_bytes(shape, cells)) u8* packed) {
  Sketch sum(sketches, cells);
  for (u32 i = 1; i < count; ++i) sum.add(Sketch(sketches + i * sketch_bytes(cells), cells));
  std::memcpy(packed, &sum.summary, sizeof(Summary));
  packed += sizeof(Summary);
  each_field(shape, sum.table, cells, [&](auto& field, u32 bytes, bool) {
    std::memcpy(packed, &field, bytes);
    packed += bytes;
  });
}

// Subtracts a peer's sketch from our own, and peels off every cell that holds one entry alone. Gives the
// entries that differ in ascending order, their positions, and in `counts` their number. If that fails,
// `counts` has an estimate of it instead.
KERNEL Status sketch_peel(const Shape& shape, IN(sketch_bytes(cells)) u8* sketch, u32 cells,
                          IN(packed_bytes(shape, cells)) const u8* packed, OUT(cells) Cell* differences,
                          OUT(cells) u32* positions, OUT(1) u32* counts) {
  Sketch rest(sketch, cells);
  const auto theirs = load<Summary>(packed);
  u64 squares = 0;
  for (u32 i = 0; i < counter_count; ++i) {
    const i64 counter = static_cast<std::int16_t>(rest.summary.counters[i] - theirs.counters[i]);
    squares += static_cast<u64>(counter * counter);
  }
  counts[0] = static_cast<u32>(std::min<u64>(squares, ~0u));
  packed += sizeof(Summary);
  each_field(shape, rest.table, cells, [&]<typename Word>(Word& field, u32 bytes, bool is_sum) {
    Word value = 0;
    std::memcpy(&value, packed, bytes);
    packed += bytes;
    field = is_sum ? field - value : field ^ value;
  });

  const auto is_empty = [](const Cell& cell) {
    return (cell.low | cell.position | cell.label | (cell.check & mask_24)) == 0;
  };
  u32 count = 0;
  for (u32 sweep = 0, before = ~0u; count != before && sweep < max_sweeps; ++sweep) {
    before = count;
    for (u32 i = 0; i < cells && count < cells; ++i) {
      Cell entry = rest.table[i];
      if (is_empty(entry)) continue;
      const Hashes hashes(entry);
      const bool is_ours = ((entry.check - hashes.check()) & mask_24) == 0;
      const bool is_theirs = ((entry.check + hashes.check()) & mask_24) == 0;
      if (is_ours == is_theirs || hashes.cell(i / rest.quarter_cells, rest.quarter_cells) != i) continue;
      const bool is_tag =
          entry.low <= shape.low_mask() && entry.position / shape.span >> shape.part_bits == 0;
      if (!is_tag) return failed();
      rest.toggle(entry, hashes, is_ours ? ~0u : 1);
      entry.check = is_ours;
      differences[count++] = entry;
    }
  }
  if (!std::all_of(rest.table, rest.table + cells, is_empty)) return failed();
  std::sort(differences, differences + count, precedes);
  for (u32 i = 0; i < count; ++i) positions[i] = differences[i].position;
  counts[0] = count;
  return Status::ok;
}

// Turns one part's differences into the Rice code of the tags that only the peer has, and the records that
// only we have. Those must be among the ascending `candidates`. `counts` gets the code's tags and bytes, then
// the records.
KERNEL void sketch_resolve(const Shape& shape, IN(count) const Cell* differences, u32 count,
                           IN(candidate_count * stride) const u8* candidates, u32 candidate_count,
                           u32 stride, OUT(13 * count + 8) u8* removed,
                           OUT(candidate_count * stride) u8* added, OUT(3) u32* counts) {
  const auto tag_of = [&](const Cell& entry) { return Tag{entry.position % shape.span, entry.low}; };
  const Cell* const end = differences + count;
  counts[0] =
      static_cast<u32>(std::count_if(differences, end, [](const Cell& entry) { return !entry.check; }));
  RiceWriter writer(shape, counts[0], removed);
  for (const Cell* entry = differences; entry != end; ++entry) {
    if (!entry->check) writer.write(tag_of(*entry));
  }
  counts[1] = static_cast<u32>(writer.finish() - removed);

  const Cell* first = differences;
  for (u32 i = 0; i < candidate_count; ++i, candidates += stride) {
    const Tag tag = shape.tag_of(read_id(candidates));
    const Cell wanted = {tag.low, tag.slot, 0, 0};
    const auto local = [&](const Cell* entry) { return Cell{entry->low, tag_of(*entry).slot, 0, 0}; };
    while (first != end && precedes(local(first), wanted)) ++first;
    const u32 label = label_of(shape, shape.sealed_bytes > 0 ? candidates + sealed_offset : nullptr);
    for (const Cell* entry = first; entry != end && !precedes(wanted, local(entry)); ++entry) {
      if (!entry->check || entry->label != label) continue;
      std::memcpy(added + counts[2]++ * stride, candidates, stride);
      break;
    }
  }
}

}  // namespace filter
