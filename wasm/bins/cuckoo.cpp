// Cuckoo hashing without a stash. Short walks place nearly all items. For the rest, the breadth-first search
// for an augmenting path is exhaustive, so insertion fails only where no placement exists.
#include <utility>

#include "bins/choices.hpp"
#include "bins/rows.hpp"

namespace {

using namespace bins;

// Set on a bin's entry while a search has it queued. Entries stay below 2^31.
constexpr u32 queued = 0x80000000;

// Items that walk side by side.
constexpr u32 block = 128;
constexpr u32 steps_an_item = 8;

// A bin reached by a search: `mover` would take it, and so free the bin of node `parent`.
struct Node {
  u32 bin;
  u32 mover;
  u32 parent;
};

struct Table {
  const u8* digests;
  u32 stride;
  u32* entries;
  u32 bin_count;

  std::array<u32, 3> bins_of(u32 item) const { return choices(digests + item * stride, bin_count); }
};

// Returns a node whose bin is free, with `parent` leading back through the queue; its bin is
// `none` if there is no such path, or if the queue ran out.
Node search(const Table& table, u32 item, Node* queue, u32 capacity, u32& length) {
  u32 parent = none;
  for (u32 next = 0;; parent = next++) {
    const auto candidates = table.bins_of(item);
    for (u32 choice = 0; choice < 3; ++choice) {
      const Node node{candidates[choice], entry_of(item, choice), parent};
      u32& occupant = table.entries[node.bin];
      if (occupant == none) return node;
      if ((occupant & queued) || length == capacity) continue;
      occupant |= queued;
      queue[length++] = node;
    }
    if (next == length) return {none, none, none};
    item = item_of(table.entries[queue[next].bin] & ~queued);
  }
}

bool insert(const Table& table, u32 item, Node* queue, u32 capacity) {
  u32 length = 0;
  Node node = search(table, item, queue, capacity, length);
  for (u32 i = 0; i < length; ++i) table.entries[queue[i].bin] &= ~queued;
  if (node.bin == none) return false;
  for (;; node = queue[node.parent]) {
    table.entries[node.bin] = node.mover;
    if (node.parent == none) return true;
  }
}

// One step of a random walk for each of `count` items: it takes its first free bin, or else the bin after
// the one that it was driven from. The entries of those driven out replace `movers`; returns their number.
// Nothing branches on the table, so cache misses overlap.
u32 walk(const Table& table, u32* movers, u32 count) {
  std::array<std::array<u32, 3>, block> candidates;
  for (u32 i = 0; i < count; ++i) touch(table.digests + item_of(movers[i]) * table.stride);
  for (u32 i = 0; i < count; ++i) candidates[i] = table.bins_of(item_of(movers[i]));
  for (u32 i = 0; i < count; ++i) {
    for (const u32 bin : candidates[i]) touch(table.entries + bin);
  }
  u32 homeless = 0;
  for (u32 i = 0; i < count; ++i) {
    u32 choice = choice_of(movers[i]) == 2 ? 0 : choice_of(movers[i]) + 1;
    for (u32 other = 3; other-- > 0;) {
      const u32 free = opaque(0u - (table.entries[candidates[i][other]] == none));
      choice ^= (choice ^ other) & free;
    }
    const u32 driven =
        std::exchange(table.entries[candidates[i][choice]], entry_of(item_of(movers[i]), choice));
    movers[homeless] = driven;
    homeless += driven != none;
  }
  return homeless;
}

}  // namespace

KERNEL void bins_clear(OUT(count) u32* entries, u32 count) { std::fill_n(entries, count, none); }

// Inserts items start..end. Fails if an item found no place within `capacity` nodes. With
// capacity = bin_count, no placement exists then.
KERNEL Status bins_cuckoo(IN(end * stride) const u8* digests, u32 stride, u32 start, u32 end,
                          INOUT(bin_count) u32* entries, u32 bin_count, SCRATCH(capacity) Node* queue,
                          u32 capacity) {
  ASSERT(stride >= 16 && bin_count >= 3);
  const Table table{digests, stride, entries, bin_count};
  std::array<u32, block> movers;
  u32 waiting = 0;
  // Even in a full table most walks end within these steps. Those that do not are left to the search.
  const u32 most_rounds = steps_an_item * (end - start) / block + steps_an_item;
  for (u32 next = start, round = 0; next < end || waiting > 0; ++round) {
    while (next < end && waiting < block) movers[waiting++] = entry_of(next++, 2);
    waiting = walk(table, movers.data(), waiting);
    if (round < most_rounds) continue;
    while (waiting > 0) {
      if (!insert(table, item_of(movers[--waiting]), queue, capacity)) return failed();
    }
  }
  return Status::ok;
}
