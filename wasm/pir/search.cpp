// The client's side of the table: which buckets to fetch, and whether they hold its ids. The buckets tell
// which ids were asked, so every entry is read in the same way, whatever matches.
#include "pir/bucket.hpp"

namespace pir {
namespace {

// 1 or 0, for numbers below 2^31.
u32 is_below(u32 a, u32 b) { return opaque((a - b) >> 31); }

u32 same_bytes(const u8* a, const u8* b, u32 bytes) {
  u32 difference = 0;
  for (u32 i = 0; i < bytes; ++i) difference |= a[i] ^ b[i];
  return is_below(difference, 1);
}

// What one id has matched so far. A later match replaces an earlier one.
struct Match {
  void take_if(u32 condition, const u8* label) {
    const u8 mask = 0 - opaque(condition);
    for (u32 i = 0; i < sealed_bytes; ++i) sealed[i] ^= (sealed[i] ^ label[i]) & mask;
    found |= condition;
  }

  u8* sealed;
  u32 sealed_bytes;
  u32 found = 0;
};

// Returns 1 if the bucket is the one at `place`, and whole.
u32 search_bucket(const Layout& layout, const Place& place, const u8* id, const u8* bucket, Match& match) {
  // The ones that follow exactly `slot` zeros are entries `first` to `end`.
  u32 ones = 0, first = 0, end = 0;
  for (u32 i = 0; i < 8 * bitmap_bytes(layout); ++i) {
    const u32 bit = bucket[i / 8] >> i % 8 & 1, slot = i - ones;
    first += bit & is_below(slot, place.slot), end += bit & is_below(slot, place.slot + 1), ones += bit;
  }
  const u8* entry = bucket + bitmap_bytes(layout);
  for (u32 k = 0; k < layout.capacity; ++k, entry += layout.tag_bytes + layout.sealed_bytes) {
    const u32 in_slot = is_below(first, k + 1) & is_below(k, end);
    match.take_if(in_slot & same_bytes(entry, id + tag_offset, layout.tag_bytes), entry + layout.tag_bytes);
  }
  u8 check[check_bytes];
  store(check, bucket_check(layout, place.part, place.bucket, bucket));
  const u8* given = bucket + bucket_bytes(layout) - check_bytes;
  return same_bytes(check, given, check_bytes) & is_below(ones, layout.capacity + 1);
}

}  // namespace

// The place of each id under each choice.
KERNEL void pir_locate(const Layout& layout, SECRET IN(count * id_bytes) const u8* ids, u32 count,
                       SECRET OUT(count * layout.choices) Place* places) {
  for (u32 i = 0; i < count; ++i) locate(layout, ids + i * id_bytes, places + i * layout.choices);
}

// What vouches for a stash. It is keyed as a bucket of a part that cannot exist.
KERNEL void pir_stash_check(const Layout& layout,
                            IN(count * stash_entry_bytes(layout)) const u8* stash, u32 count,
                            OUT(check_bytes) u8* check) {
  blake3::hash(check_key(layout, layout.parts, 0), stash, count * stash_entry_bytes(layout), check,
               check_bytes);
}

// Looks for each id in its buckets and in the stash. Fails, without saying where, if any bucket is spoiled.
KERNEL Status pir_search(const Layout& layout, SECRET IN(count * id_bytes) const u8* ids, u32 count,
                         SECRET IN(count * layout.choices * bucket_bytes(layout)) const u8* buckets,
                         IN(stashed * stash_entry_bytes(layout)) const u8* stash, u32 stashed,
                         SECRET OUT(count) u8* found,
                         SECRET OUT(count * layout.sealed_bytes) u8* sealed) {
  ASSERT(layout.choices <= 2 && layout.pages <= max_pages && tag_offset + layout.tag_bytes <= id_bytes);
  u32 whole = 1;
  for (u32 i = 0; i < count; ++i, ids += id_bytes, sealed += layout.sealed_bytes) {
    Place places[2];
    locate(layout, ids, places);
    Match match{sealed, layout.sealed_bytes};
    for (u32 choice = 0; choice < layout.choices; ++choice, buckets += bucket_bytes(layout)) {
      whole &= search_bucket(layout, places[choice], ids, buckets, match);
    }
    for (u32 k = 0; k < stashed; ++k) {
      const u8* entry = stash + k * stash_entry_bytes(layout);
      match.take_if(same_bytes(entry, ids, id_bytes), entry + id_bytes);
    }
    found[i] = match.found;
  }
  return whole ? Status::ok : failed();
}

}  // namespace pir
