// Sorts tags of at least 4 bytes: one pass deals them into buckets that fit the cache, and a
// second sorts each bucket. A record is a tag followed by its row number.
#include <array>

#include "bins/rows.hpp"

namespace {

using namespace bins;

constexpr u32 digit_bits = 12;

u32 head(const u8* tag) { return __builtin_bswap32(load<u32>(tag)); }

u32 bucket_of(const u8* tag, u32 bucket_bits) {
  return static_cast<u32>(u64{head(tag)} << bucket_bits >> 32);
}

// A key is a tag's first four bytes above its place in the bucket.
struct Before {
  const u8* records;
  u32 width;

  const u8* record(u64 key) const { return records + static_cast<u32>(key) * (width + 4); }

  bool operator()(u64 a, u64 b) const {
    if (a >> 32 == b >> 32) {
      for (u32 at = 4; at < width; ++at) {
        if (record(a)[at] != record(b)[at]) return record(a)[at] < record(b)[at];
      }
    }
    return a < b;
  }
};

void insertion_sort(u64* keys, u32 count, const Before& before) {
  for (u32 i = 1; i < count; ++i) {
    const u64 key = keys[i];
    u32 at = i;
    for (; at > 0 && before(key, keys[at - 1]); --at) keys[at] = keys[at - 1];
    keys[at] = key;
  }
}

// Counting on the next digit leaves random tags almost in order.
void sort_bucket(const Before& before, u32 count, u32 bucket_bits, u64* keys) {
  const auto digit = [&](u32 i) { return head(before.record(i)) << bucket_bits >> (32 - digit_bits); };
  std::array<u32, 1 << digit_bits> cursors{};
  for (u32 i = 0; i < count; ++i) ++cursors[digit(i)];
  u32 total = 0;
  u32 longest = 0;
  for (u32& cursor : cursors) {
    const u32 length = cursor;
    cursor = total;
    total += length;
    longest = std::max(longest, length);
  }
  for (u32 i = 0; i < count; ++i) keys[cursors[digit(i)]++] = u64{head(before.record(i))} << 32 | i;
  if (longest <= 32) return insertion_sort(keys, count, before);
  std::sort(keys, keys + count, before);
}

}  // namespace

KERNEL void bins_count_buckets(IN(end * width) const u8* tags, u32 width, u32 start, u32 end,
                               u32 bucket_bits, INOUT(1 << bucket_bits) u32* sizes) {
  for (u32 row = start; row < end; ++row) ++sizes[bucket_of(tags + row * width, bucket_bits)];
}

KERNEL void bins_deal_tags(IN(end * width) const u8* tags, u32 width, u32 start, u32 end,
                           u32 bucket_bits, INOUT(1 << bucket_bits) u32* cursors,
                           INOUT(end * (width + 4)) u8* records) {
  for (u32 row = start; row < end; ++row) {
    const u8* tag = tags + row * width;
    u8* record = records + cursors[bucket_of(tag, bucket_bits)]++ * (width + 4);
    copy_row(record, tag, width);
    store(record + width, row);
  }
}

// Bucket b spans offsets[b]..offsets[b + 1], and all of them hold `total` records. The outputs begin at
// offsets[0].
KERNEL void bins_sort_buckets(IN(ANY) const u8* records, u32 width,
                              IN(bucket_count + 1) const u32* offsets, u32 bucket_count,
                              u32 bucket_bits, u32 total, SCRATCH(total) u64* keys,
                              OUT(total * width) u8* sorted, OUT(total) u32* order) {
  ASSERT(width >= 4 && offsets[bucket_count] - offsets[0] == total);
  for (u32 bucket = 0; bucket < bucket_count; ++bucket) {
    const u32 count = offsets[bucket + 1] - offsets[bucket];
    const Before before{records + offsets[bucket] * (width + 4), width};
    sort_bucket(before, count, bucket_bits, keys);
    for (u32 i = 0; i < count; ++i, sorted += width) {
      copy_row(sorted, before.record(keys[i]), width);
      *order++ = load<u32>(before.record(keys[i]) + width);
    }
  }
}
