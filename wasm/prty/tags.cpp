// The sender's tags: 16 bytes each, compared as big-endian numbers, and sent in ascending order.
//
// The top `high_bits` of the tags travel as unary gaps (Elias 1974; Fano 1971): the tag of rank i sets bit
// i + (its top bits) of one vector. A batch's body has the last 12 bytes of each tag, and then what is
// left of the first four, packed from the lowest bit on. Both have a size that the count alone fixes.
#include <algorithm>

#include "common/kernel.hpp"

constexpr u32 tag_bytes = 16;
constexpr u32 tail_bytes = 12;

constexpr u32 body_bytes(u32 count, u32 high_bits) {
  return count * tail_bytes + ceil_div(count * (32 - high_bits), 8);
}
constexpr u32 gap_bytes(u32 total, u32 high_bits) { return ceil_div(total + (1 << high_bits), 8); }

namespace {

struct Tag {
  explicit Tag(const u8* tag)
      : high(__builtin_bswap64(load<u64>(tag))), low(__builtin_bswap64(load<u64>(tag + 8))) {}

  // These are 0 or 1, and take no branch.
  u32 equals(const Tag& other) const { return ((high ^ other.high) | (low ^ other.low)) == 0; }
  u32 precedes(const Tag& other) const {
    return opaque<u32>(high < other.high) | (opaque<u32>(high == other.high) & opaque<u32>(low < other.low));
  }

  u64 high;
  u64 low;
};

}  // namespace

// Packs the `count` tags from rank `first` on, of `total`. Each starts an OPRF output of `stride`
// bytes. Batches must not run side by side on one `gaps`.
KERNEL void prty_pack_tags(u32 total, u32 high_bits, u32 first, u32 count, u32 stride,
                           SECRET IN(count * stride) const u8* tags,
                           INOUT(gap_bytes(total, high_bits)) u8* gaps,
                           OUT(body_bytes(count, high_bits)) u8* body) {
  ASSERT(high_bits < 32 && first + count <= total);
  const u32 low_bits = 32 - high_bits;
  u8* packed = body + count * tail_bytes;
  u64 pending = 0;
  u32 pending_bits = 0;
  for (u32 i = 0; i < count; ++i, tags += stride) {
    const u64 head = __builtin_bswap32(load<u32>(tags));
    const u32 place = first + i + (head >> low_bits);
    gaps[place / 8] |= 1 << place % 8;
    std::memcpy(body + i * tail_bytes, tags + 4, tail_bytes);
    pending |= (head & ((u64{1} << low_bits) - 1)) << pending_bits;
    for (pending_bits += low_bits; pending_bits >= 8; pending_bits -= 8, pending >>= 8) *packed++ = pending;
  }
  if (pending_bits > 0) *packed = pending;
}

// Unpacks a peer's batch, whose first tag has rank `first` and follows `previous`. `cursor` is where the
// next gap starts. Fails unless the tags rise strictly, and the gaps hold `total` of them and no more.
KERNEL Status prty_unpack_tags(u32 total, u32 high_bits, u32 first, u32 count,
                               IN(gap_bytes(total, high_bits)) const u8* gaps, INOUT(1) u32* cursor,
                               IN(body_bytes(count, high_bits)) const u8* body,
                               OPTIONAL IN(tag_bytes) const u8* previous, OUT(count * tag_bytes) u8* tags) {
  ASSERT(high_bits < 32 && first + count <= total);
  const u32 low_bits = 32 - high_bits, end = 8 * gap_bytes(total, high_bits);
  const auto next_set = [&](u32 place) {
    while (place < end && gaps[place / 8] >> place % 8 == 0) place = (place | 7) + 1;
    return place < end ? place + __builtin_ctz(gaps[place / 8] >> place % 8) : end;
  };
  const u8* packed = body + count * tail_bytes;
  u64 pending = 0;
  u32 pending_bits = 0, place = *cursor;
  for (u32 i = 0; i < count; ++i, ++place, previous = tags, tags += tag_bytes) {
    place = next_set(place);
    const u64 high = place - (first + i);
    if (place == end || high >> high_bits != 0) return failed();
    for (; pending_bits < low_bits; pending_bits += 8) pending |= u64{*packed++} << pending_bits;
    store(tags, __builtin_bswap32(high << low_bits | (pending & ((u64{1} << low_bits) - 1))));
    pending >>= low_bits, pending_bits -= low_bits;
    std::memcpy(tags + 4, body + i * tail_bytes, tail_bytes);
    if (previous && !Tag(previous).precedes(Tag(tags))) return failed();
  }
  *cursor = place;
  return first + count == total && next_set(place) != end ? failed() : Status::ok;
}

// For each own tag, its place among theirs, or all ones. Both lists ascend, and theirs is not empty. The
// sender must not learn from the time what matched, so there is one step for each tag of either list, and a
// list that has ended repeats its last.
KERNEL void prty_merge_tags(u32 own_count, u32 stride, SECRET IN(own_count * stride) const u8* own,
                            u32 count, IN(count * tag_bytes) const u8* theirs,
                            SECRET OUT(own_count) u32* places) {
  ASSERT(count > 0);
  const u32 steps = own_count + count;
  u32 unused_place = 0;
  if (own_count == 0) own = theirs, places = opaque(&unused_place), own_count = 1;
  std::fill_n(places, own_count, ~0u);
  for (u32 step = 0, i = 0, j = 0; step < steps; ++step) {
    const Tag mine(own + i * stride), other(theirs + j * tag_bytes);
    places[i] &= j | (opaque(mine.equals(other)) - 1);
    const u32 own_goes_on = opaque<u32>(i + 1 < own_count), theirs_go_on = opaque<u32>(j + 1 < count);
    const u32 advances_theirs = theirs_go_on & (other.precedes(mine) | (own_goes_on ^ 1));
    j += advances_theirs, i += own_goes_on & (advances_theirs ^ 1);
  }
}
