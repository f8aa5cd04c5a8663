// The sender's exact set: sorting, changing and fingerprinting runs of records.
#include <algorithm>

#include "common/blake3.hpp"
#include "filter/id.hpp"

namespace filter {
namespace {

// What stands for a record while it is sorted.
struct Place {
  Id id;
  u32 time;
  u32 index;
};

void sort_places(Place* places, u32 count) {
  std::sort(places, places + count,
            [](const Place& a, const Place& b) { return a.id == b.id ? a.time < b.time : a.id < b.id; });
}

u32 group_end(const Place* places, u32 start, u32 count) {
  u32 end = start + 1;
  while (end < count && places[end].id == places[start].id) ++end;
  return end;
}

struct Appender {
  u8* out;
  u32 stride;
  u32 count = 0;

  void append(const u8* record) {
    u8* to = out + count++ * stride;
    // A copy of constant length is inlined.
    if (stride == id_bytes)
      std::memcpy(to, record, id_bytes);
    else
      std::memcpy(to, record, stride);
  }
};

struct Cursor {
  const u8* at;
  u32 left;
  u32 stride;

  // The next record, if it has this id.
  const u8* take(Id id) {
    if (left == 0 || read_id(at) != id) return nullptr;
    --left, at += stride;
    return at - stride;
  }

  Id least(Id other) const { return left > 0 && read_id(at) < other ? read_id(at) : other; }
};

}  // namespace

// Sorts drafts, and keeps the first `stride` bytes of each id's latest. A labelled draft ends with
// its position in the input. Returns the count. `conflict` gets one more than the least position
// whose label differs from an earlier one of its id, or 0.
KERNEL u32 records_sort(IN(count * draft_stride) const u8* drafts, u32 count, u32 draft_stride,
                        u32 stride, SCRATCH(count) Place* places, OUT(count * stride) u8* out,
                        OUT(1) u32* conflict) {
  for (u32 i = 0; i < count; ++i) {
    const u8* draft = drafts + i * draft_stride;
    places[i] = {read_id(draft), stride == id_bytes ? 0 : load<u32>(draft + draft_stride - 4), i};
  }
  sort_places(places, count);
  const auto draft = [&](u32 i) { return drafts + places[i].index * draft_stride; };
  Appender sorted{out, stride};
  u32 least_conflict = ~0u;
  for (u32 start = 0, end; start < count; start = end) {
    end = group_end(places, start, count);
    for (u32 i = start + 1; i < end; ++i) {
      if (!same_label(draft(start), draft(i), stride))
        least_conflict = std::min(least_conflict, places[i].time);
    }
    sorted.append(draft(end - 1));
  }
  *conflict = least_conflict + 1;
  return sorted.count;
}

// Removes the ids `removals` from `old`, then adds `additions`, and lists the net change. `counts`
// gets the lengths of the three outputs, then how many removals and additions took effect.
KERNEL void records_apply(IN(old_count * stride) const u8* old, u32 old_count,
                          IN(removal_count * id_bytes) const u8* removals, u32 removal_count,
                          IN(addition_count * stride) const u8* additions, u32 addition_count,
                          u32 stride, OUT((old_count + addition_count) * stride) u8* next_out,
                          OUT(std::min(old_count, removal_count + addition_count) * stride)
                              u8* removed_out,
                          OUT(addition_count * stride) u8* added_out, OUT(5) u32* counts) {
  Cursor held{old, old_count, stride}, removing{removals, removal_count, id_bytes},
      adding{additions, addition_count, stride};
  Appender next{next_out, stride}, removed{removed_out, stride}, added{added_out, stride};
  while (held.left > 0 || removing.left > 0 || adding.left > 0) {
    const Id id = held.least(removing.least(adding.least({~u64{0}, ~u64{0}})));
    const u8* before = held.take(id);
    const u8* kept = removing.take(id) ? nullptr : before;
    const u8* given = adding.take(id);
    const u8* after = given ? given : kept;
    counts[3] += before && !kept;
    counts[4] += given && !kept;
    if (before && after && same_label(before, after, stride)) {
      next.append(before);
      continue;
    }
    if (before) removed.append(before);
    if (after) added.append(after), next.append(after);
  }
  counts[0] = next.count, counts[1] = removed.count, counts[2] = added.count;
}

// The net effect of successive changes. `events` holds each one's removed records, then its added
// ones; list i ends at record ends[i]. An id was there before if its first event is a removal, and
// is there afterwards if its last is an addition.
KERNEL void records_net(IN(count * stride) const u8* events, u32 count,
                        IN(lists) const u32* ends, u32 lists, u32 stride, SCRATCH(count) Place* places,
                        OUT(count * stride) u8* removed_out, OUT(count * stride) u8* added_out,
                        OUT(2) u32* counts) {
  ASSERT(lists > 0 && ends[lists - 1] == count);
  for (u32 list = 0, at = 0; list < lists; ++list) {
    for (; at < ends[list]; ++at) places[at] = {read_id(events + at * stride), list, at};
  }
  sort_places(places, count);
  Appender removed{removed_out, stride}, added{added_out, stride};
  for (u32 start = 0, end; start < count; start = end) {
    end = group_end(places, start, count);
    const Place &first = places[start], &last = places[end - 1];
    const u8* before = first.time % 2 == 0 ? events + first.index * stride : nullptr;
    const u8* after = last.time % 2 == 1 ? events + last.index * stride : nullptr;
    if (before && after && same_label(before, after, stride)) continue;
    if (before) removed.append(before);
    if (after) added.append(after);
  }
  counts[0] = removed.count, counts[1] = added.count;
}

// The XOR of a keyed hash of each record's id and label digest (Clarke et al. 2003, MSet-XOR-Hash).
// It resists collisions while the key and the sum stay secret. Fails unless the ids ascend.
KERNEL Status records_digest(SECRET IN(blake3::key_bytes) const u8* key_bytes,
                             IN(count * stride) const u8* records, u32 count, u32 stride, OUT(8) u32* sum) {
  const blake3::Key key(key_bytes);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    lanes::u32x4 words[8] = {};
    lanes::gather(records + first * stride, stride, used, words);
    if (stride > id_bytes) lanes::gather(records + first * stride + id_bytes, stride, used, words + 4);
    blake3::hash_words<8, 8>(key, {}, words, words);
    for (u32 lane = 0; lane < used; ++lane) {
      for (u32 w = 0; w < 8; ++w) sum[w] ^= words[w][lane];
    }
  }
  for (u32 i = 1; i < count; ++i) {
    if (!(read_id(records + (i - 1) * stride) < read_id(records + i * stride))) return failed();
  }
  return Status::ok;
}

}  // namespace filter
