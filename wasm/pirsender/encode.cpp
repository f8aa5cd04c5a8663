// Lays out segments of the table. Each is a function of its own records alone, so an update encodes it anew,
// and replicas agree.
#include <utility>

#include "pir/bucket.hpp"

namespace pir {
namespace {

// After this many moves an entry goes to the stash.
constexpr u32 max_moves = 500;

// A record in a bucket, and where else it may lie.
struct Entry {
  struct Position {
    u16 bucket, slot;
  };

  u32 record;
  Position here, other;
};

class Buckets {
 public:
  Buckets(const Layout& layout, Entry* entries, u32* loads)
      : layout_(layout), entries_(entries), loads_(loads) {}

  // Returns false if `entry`, which may have become another, finds no room. `walk` seeds the random moves.
  bool insert(Entry& entry, u64 walk) {
    if (loads_[entry.other.bucket] < loads_[entry.here.bucket]) std::swap(entry.here, entry.other);
    for (u32 moves = 0; loads_[entry.here.bucket] == layout_.capacity; ++moves) {
      if (layout_.choices == 1 || moves == max_moves) return false;
      // Cuckoo hashing: a random entry gives way, and tries its other bucket.
      walk = walk * 6364136223846793005 + 1;
      u64 fraction = walk;
      std::swap(entry, entries_of(entry.here.bucket)[take_digit(fraction, layout_.capacity)]);
      std::swap(entry.here, entry.other);
    }
    entries_of(entry.here.bucket)[loads_[entry.here.bucket]++] = entry;
    return true;
  }

  // Writes all of a bucket but its check, over zeros.
  void write(u32 bucket, const u8* records, u32 stride, u8* out) {
    Entry* entries = entries_of(bucket);
    // With one choice they are in order already.
    for (u32 k = 1; k < loads_[bucket]; ++k) {
      for (u32 at = k; at > 0 && entries[at].here.slot < entries[at - 1].here.slot; --at) {
        std::swap(entries[at], entries[at - 1]);
      }
    }
    u8* to = out + bitmap_bytes(layout_);
    for (u32 k = 0; k < loads_[bucket]; ++k) {
      const u8* record = records + entries[k].record * stride;
      const u32 bit = entries[k].here.slot + k;
      out[bit / 8] |= 1 << bit % 8;
      lanes::write_part(to, lanes::drop_bytes(lanes::read(record), tag_offset), layout_.tag_bytes);
      to += layout_.tag_bytes;
      if (layout_.sealed_bytes > 0) std::memcpy(to, record + filter::sealed_offset, layout_.sealed_bytes);
      to += layout_.sealed_bytes;
    }
  }

 private:
  Entry* entries_of(u32 bucket) { return entries_ + bucket * layout_.capacity; }

  const Layout layout_;
  Entry* entries_;
  u32* loads_;
};

}  // namespace

// Encodes `segments` segments from number `first` on, counted through all the parts. The records are sorted,
// and those of other segments are passed over. Returns how many found no room, and lists their positions
// among the records in `overflow`.
KERNEL u32 pir_encode(const Layout& layout, u32 first, u32 segments,
                      IN(count * stride) const u8* records, u32 count, u32 stride,
                      OUT(segments * layout.segment_buckets * bucket_bytes(layout)) u8* buckets,
                      OUT(count) u32* overflow,
                      SCRATCH(segments * layout.segment_buckets * layout.capacity) Entry* entries,
                      SCRATCH(segments * layout.segment_buckets) u32* loads) {
  const u32 part_buckets = layout.segments * layout.segment_buckets;
  const u32 start = first * layout.segment_buckets, total = segments * layout.segment_buckets;
  ASSERT(layout.choices <= 2 && layout.pages <= max_pages && total <= 0xffff);
  Buckets table(layout, entries, loads);
  const auto offset = [&](const Place& place) { return place.part * part_buckets + place.bucket - start; };
  const auto position = [&](const Place& place) {
    return Entry::Position{static_cast<u16>(offset(place)), static_cast<u16>(place.slot)};
  };
  u32 overflowed = 0;
  for (u32 record = 0; record < count; ++record) {
    const u8* id = records + record * stride;
    Place places[2];
    locate(layout, id, places);
    if (offset(places[0]) >= total) continue;
    Entry entry{record, position(places[0]), position(places[layout.choices - 1])};
    if (!table.insert(entry, load<u64>(id + tag_offset))) overflow[overflowed++] = entry.record;
  }
  for (u32 at = 0; at < total; ++at, buckets += bucket_bytes(layout)) {
    table.write(at, records, stride, buckets);
    const u64 check = bucket_check(layout, (start + at) / part_buckets, (start + at) % part_buckets, buckets);
    store(buckets + bucket_bytes(layout) - check_bytes, check);
  }
  return overflowed;
}

}  // namespace pir
