#include "filter/cuckoo.hpp"

#include "filter/rice.hpp"

namespace filter {

// Why a patch fails: a tag finds no room, the code is cut or too long, or the table lacks a tag to delete.
enum PatchFailure : u32 { crowded, malformed, diverged };

// Deletes and inserts a sender's coded tags (Resende and Aranha 2018, Figure 2). The result goes to
// `out`, which is rebuilt if its number of buckets is new.
KERNEL Status cuckoo_patch(const Shape& shape, IN(table_bytes(shape, old_buckets)) u8* old,
                           u32 old_buckets, IN(removed_bytes) const u8* removed, u32 removed_bytes,
                           u32 removed_count, IN(added_bytes) const u8* added, u32 added_bytes,
                           u32 added_count, SCRATCH(shape.sealed_bytes) u8* hand,
                           OUT(table_bytes(shape, buckets)) u8* out, u32 buckets) {
  if (u64{added_count} * shape.sealed_bytes > added_bytes) return failed(malformed);
  Cuckoo before(shape, old, old_buckets), after(shape, out, buckets);
  Tag tag;

  RiceReader removals(shape, removed_count, removed, removed_bytes);
  for (u32 i = 0; i < removed_count; ++i) {
    if (!removals.read(tag)) return failed(malformed);
    if (old_buckets == 0 || !before.remove(tag)) return failed(diverged);
  }

  if (buckets == old_buckets)
    std::memcpy(out, old, table_bytes(shape, buckets));
  else if (!before.copy_into(after, hand))
    return failed(crowded);

  const u32 labels_bytes = added_count * shape.sealed_bytes;
  RiceReader additions(shape, added_count, added + labels_bytes, added_bytes - labels_bytes);
  for (u32 i = 0; i < added_count; ++i) {
    if (!additions.read(tag)) return failed(malformed);
    if (!after.insert(tag, added + i * shape.sealed_bytes, hand)) return failed(crowded);
  }
  return removals.exhausted() && additions.exhausted() ? Status::ok : failed(malformed);
}

// For each id, in a table of buckets[i] buckets: its two places, as 16 bytes each of bucket (4),
// head (1), low bits (8) and padding. The tables themselves stay outside Wasm.
KERNEL void cuckoo_locate(const Shape& shape, SECRET IN(count * id_bytes) const u8* ids,
                          IN(count) const u32* buckets, u32 count,
                          SECRET OUT(2 * 16 * count) u8* out) {
  for (u32 i = 0; i < count; ++i) {
    const Fingerprint home = at_home(shape.tag_of(read_id(ids + i * id_bytes)), buckets[i]);
    for (const Fingerprint& print : {home, moved(home, buckets[i])}) {
      store(out, print.bucket);
      out[4] = static_cast<u8>(print.head);
      store(out + 5, print.low);
      out += 16;
    }
  }
}

}  // namespace filter
