// Where an id lies in the table, and the format of a bucket:
//
//   bitmap | entries, each a tag and a sealed label | zeros | check (8)
//
// Entries are in the order of their slots, and entry k sets bit slot + k of the bitmap. Nothing here branches
// on an id or divides it, since a client's ids are secret.
#pragma once

#include <algorithm>

#include "common/blake3.hpp"
#include "filter/id.hpp"
#include "pir/page.hpp"

namespace pir {

using filter::id_bytes;

// A table is parts of segments of buckets, each for an equal range of ids.
struct Layout {
  u32 parts;
  u32 segments;         // in a part
  u32 segment_buckets;  // in a segment
  u32 pages;            // in a bucket
  u32 capacity;         // entries in a bucket
  u32 tag_bytes;
  u32 sealed_bytes;
  u32 choices;  // An id may lie in one bucket, or in either of two in the same segment.
};

constexpr u32 max_pages = 2;
constexpr u32 check_bytes = 8;
// The first 8 bytes of an id give its place, and its tag follows.
constexpr u32 tag_offset = 8;

constexpr u32 bucket_bytes(const Layout& layout) { return layout.pages * page_bytes; }
constexpr u32 stash_entry_bytes(const Layout& layout) { return id_bytes + layout.sealed_bytes; }

// Slots and entries are both below the capacity, so the bitmap needs twice as many bits.
inline u32 bitmap_bytes(const Layout& layout) { return ceil_div(layout.capacity, 4); }

struct Place {
  u32 part;
  u32 bucket;  // Counted from the start of its part.
  u32 slot;
};

// Multiplies a fraction of 2^64 by `count`. Returns the whole number, and leaves the new fraction.
inline u32 take_digit(u64& fraction, u32 count) {
  const u64 low = (fraction & 0xffffffff) * count, high = (fraction >> 32) * count + (low >> 32);
  fraction *= count;
  return static_cast<u32>(high >> 32);
}

// Writes one place for each choice.
inline void locate(const Layout& layout, const u8* id, Place* places) {
  u64 fraction = filter::read_id(id).high;
  const u32 part = take_digit(fraction, layout.parts);
  const u32 first = take_digit(fraction, layout.segments) * layout.segment_buckets;
  for (u32 choice = 0; choice < layout.choices; ++choice) {
    if (choice == 1) {
      constexpr u8 key[blake3::key_bytes] = "veilset pir second choice";
      blake3::hash(blake3::Key(key), id, id_bytes, reinterpret_cast<u8*>(&fraction), sizeof fraction);
    }
    const u32 bucket = first + take_digit(fraction, layout.segment_buckets);
    places[choice] = {part, bucket, take_digit(fraction, layout.capacity)};
  }
}

// A check is keyed by the layout and the place, so that another bucket, or a stale layout, is noticed.
inline blake3::Key check_key(const Layout& layout, u32 part, u32 bucket) {
  const u32 words[8] = {layout.parts,
                        layout.segments,
                        layout.segment_buckets,
                        layout.choices,
                        layout.tag_bytes,
                        layout.sealed_bytes,
                        part,
                        bucket};
  return blake3::Key(reinterpret_cast<const u8*>(words));
}

// The hash of the hashes of each 1,024 bytes before the check, which fill all four lanes.
inline u64 bucket_check(const Layout& layout, u32 part, u32 bucket, const u8* content) {
  const blake3::Key key = check_key(layout, part, bucket);
  const u32 bytes = bucket_bytes(layout) - check_bytes, count = ceil_div(bytes, blake3::chunk_bytes);
  u8 leaves[32 * ceil_div(max_pages * page_bytes, blake3::chunk_bytes)], check[check_bytes];
  const auto offset_of = [&](u32 i) { return std::min(i * blake3::chunk_bytes, bytes); };
  blake3::hash_each(key, content, offset_of, count, leaves, 32);
  blake3::hash(key, leaves, 32 * count, check, check_bytes);
  return load<u64>(check);
}

}  // namespace pir
