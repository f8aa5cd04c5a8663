// The client's cuckoo filter (Fan et al. 2014) for one part, with any number of buckets.
//
// A tag's slot, divided by the number of buckets, gives its home bucket and a quotient. The
// fingerprint is that quotient and the low bits. So the table loses nothing of a tag: it adds no
// false positives, deletes exactly, and can be rebuilt from itself.
//
//   cell = head (1) | low bits, little-endian | sealed label
//   head = 0 if empty, else 1 + quotient, plus 128 away from home
#pragma once

#include <algorithm>

#include "filter/tag.hpp"

namespace filter {

constexpr u32 bucket_cells = 4;
constexpr u32 away = 128;

constexpr u32 cell_bytes(const Shape& shape) { return 1 + ceil_div(shape.low_bits, 8) + shape.sealed_bytes; }
constexpr u32 table_bytes(const Shape& shape, u32 buckets) {
  return buckets * bucket_cells * cell_bytes(shape);
}

struct Fingerprint {
  u32 bucket;
  u32 head;
  u64 low;
};

// There must be at least span / 127 buckets, so that the quotient fits the head.
inline Fingerprint at_home(Tag tag, u32 buckets) {
  return {tag.slot % buckets, 1 + tag.slot / buckets, tag.low};
}

// The two buckets sum to a hash of the fingerprint. Unlike XOR, that needs no power of two.
inline Fingerprint moved(Fingerprint print, u32 buckets) {
  u64 hash = (print.low * away + print.head % away) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  const u32 sum = static_cast<u32>((hash >> 32) * buckets >> 32);
  return {sum >= print.bucket ? sum - print.bucket : sum + buckets - print.bucket, print.head ^ away,
          print.low};
}

class Cuckoo {
 public:
  Cuckoo(const Shape& shape, u8* cells, u32 buckets)
      : cells_(cells),
        buckets_(buckets),
        low_bytes_((shape.low_bits + 7) / 8),
        sealed_bytes_(shape.sealed_bytes),
        cell_bytes_(cell_bytes(shape)) {}

  // `hand` is scratch for one sealed label. After a failure the table lacks some tag: discard it.
  bool insert(Tag tag, const u8* sealed, u8* hand) {
    if (sealed_bytes_ > 0) std::memcpy(hand, sealed, sealed_bytes_);
    Fingerprint print = at_home(tag, buckets_);
    if (settle(print, hand)) return true;
    for (u32 kicks = 0; kicks < max_kicks; ++kicks) {
      print = moved(print, buckets_);
      if (settle(print, hand)) return true;
      walk_ = walk_ * 1664525 + 1013904223;
      print = exchange(cell(print.bucket, walk_ >> 30), print, hand);
    }
    return false;
  }

  // Fails if the tag is absent, or if it has two labels and nothing says which one is to go.
  bool remove(Tag tag) {
    const Fingerprint home = at_home(tag, buckets_);
    u8* found = nullptr;
    for (const Fingerprint& print : {home, moved(home, buckets_)}) {
      for (u32 i = 0; i < bucket_cells; ++i) {
        u8* candidate = cell(print.bucket, i);
        if (candidate[0] != print.head || low_of(candidate) != print.low) continue;
        if (found && sealed_bytes_ > 0) return false;
        found = candidate;
      }
    }
    if (found) std::memset(found, 0, cell_bytes_);
    return found;
  }

  // Gives `visit` each tag and its sealed label, until it returns false.
  template <typename Visit>
  bool each(Visit visit) const {
    for (u32 bucket = 0; bucket < buckets_; ++bucket) {
      for (u32 i = 0; i < bucket_cells; ++i) {
        const u8* held = cell(bucket, i);
        if (held[0] == 0) continue;
        Fingerprint print = {bucket, held[0], low_of(held)};
        if (print.head & away) print = moved(print, buckets_);
        const Tag tag = {(print.head - 1) * buckets_ + print.bucket, print.low};
        if (!visit(tag, held + 1 + low_bytes_)) return false;
      }
    }
    return true;
  }

  bool copy_into(Cuckoo& other, u8* hand) const {
    return each([&](Tag tag, const u8* sealed) { return other.insert(tag, sealed, hand); });
  }

 private:
  static constexpr u32 max_kicks = 500;

  u8* cell(u32 bucket, u32 index) const { return cells_ + (bucket * bucket_cells + index) * cell_bytes_; }

  u64 low_of(const u8* held) const {
    u64 low = 0;
    for (u32 i = 0; i < low_bytes_; ++i) low |= u64{held[1 + i]} << 8 * i;
    return low;
  }

  void put(u8* to, Fingerprint print, u8* hand) {
    to[0] = static_cast<u8>(print.head);
    for (u32 i = 0; i < low_bytes_; ++i) to[1 + i] = static_cast<u8>(print.low >> 8 * i);
    std::swap_ranges(hand, hand + sealed_bytes_, to + 1 + low_bytes_);
  }

  Fingerprint exchange(u8* held, Fingerprint print, u8* hand) {
    const Fingerprint evicted = {print.bucket, held[0], low_of(held)};
    put(held, print, hand);
    return evicted;
  }

  bool settle(Fingerprint print, u8* hand) {
    for (u32 i = 0; i < bucket_cells; ++i) {
      if (*cell(print.bucket, i) != 0) continue;
      put(cell(print.bucket, i), print, hand);
      return true;
    }
    return false;
  }

  u8* const cells_;
  const u32 buckets_;
  const u32 low_bytes_;
  const u32 sealed_bytes_;
  const u32 cell_bytes_;
  u32 walk_ = 0;
};

}  // namespace filter
