// Finds the switch settings that realise a permutation, by the looping algorithm, in resumable steps.
#include "switching/network.hpp"

namespace switching {
namespace {

constexpr u32 unset = 0xffffffff;

// Where routing stands between calls. All zeros is the beginning.
struct Cursor {
  u32 level;
  u32 subnetwork;
  u32 inverted;   // outputs of this subnetwork entered in the inverse
  u32 scanned;    // its output switches, counted from the last, that are known to be set
  u32 resume_at;  // one more than the output at which a loop was cut short, or 0
};

// Each level keeps its subnetworks' permutations back to back, so that a loop stays within the cache.
u32 subnetwork_start(u32 inputs, u32 level, u32 subnetwork) {
  return subnetwork * (inputs >> level) + std::min(subnetwork, inputs & ((1u << level) - 1));
}

struct Subnetwork {
  u32 size;
  const u32* source;  // for each output, its input
  u32* target;        // the inverse
  u32* upper;         // `source` of the two halves
  u32* lower;
  u32 residue;
  Layer inward;
  Layer outward;
  u8* settings;

  void set(const Layer& layer, u32 pair, u32 crossed) const {
    const u32 index = (pair << layer.level) | residue;
    if (index >= layer.switches) return;
    settings[(layer.first + index) >> 3] |= crossed << ((layer.first + index) & 7);
  }

  bool invert(Cursor& cursor, i32& budget) const {
    const u32 end = std::min(size, cursor.inverted + budget);
    for (u32 output = cursor.inverted; output < end; output++) {
      target[source[output]] = output;
      upper[output >> 1] = unset;
    }
    budget -= end - cursor.inverted;
    cursor.inverted = end;
    return end == size;
  }

  // Sends `output` through the upper half, which forces its input's neighbour through the lower, and so on.
  // Returns Cursor::resume_at.
  u32 follow_loop(u32 output, i32& budget) const {
    while (upper[output >> 1] == unset) {
      if (budget-- <= 0) return output + 1;
      const u32 input = source[output];
      upper[output >> 1] = input >> 1;
      set(outward, output >> 1, output & 1);
      if ((input ^ 1) == size) break;
      set(inward, input >> 1, input & 1);
      const u32 forced = target[input ^ 1];
      lower[forced >> 1] = input >> 1;
      output = forced ^ 1;
    }
    return 0;
  }

  // Begins at the last even output, which has no switch and so must come from the upper half.
  bool split(Cursor& cursor, i32& budget) const {
    for (const u32 pairs = (size + 1) / 2; cursor.scanned < pairs; cursor.scanned++) {
      const u32 output = cursor.resume_at ? cursor.resume_at - 1 : 2 * (pairs - 1 - cursor.scanned);
      cursor.resume_at = follow_loop(output, budget);
      if (cursor.resume_at) return false;
    }
    return true;
  }
};

}  // namespace

// `work` holds three arrays of `inputs` words. The first starts as the permutation: for each output, its
// input. `saved` and `settings`, a bit a switch, start as zeros. Takes about `steps` steps, and returns how
// many levels are left to route.
KERNEL u32 switching_route(INOUT(1) Cursor* saved, SECRET INOUT(3 * inputs) u32* work, u32 inputs,
                           u32 outputs, SECRET INOUT(ANY) u8* settings, u32 steps) {
  ASSERT(outputs <= inputs && inputs <= 1 << 26);
  const Network network(inputs, outputs);
  Cursor cursor = *saved;
  i32 budget = steps;
  while (cursor.level < network.levels() && budget > 0) {
    const u32 level = cursor.level, residue = cursor.subnetwork, stride = 1u << level;
    const u32 start = subnetwork_start(inputs, level, residue);
    u32* next = work + (~level & 1) * inputs;
    const Subnetwork subnetwork{
        .size = subnetwork_start(inputs, level, residue + 1) - start,
        .source = work + (level & 1) * inputs + start,
        .target = work + 2 * inputs,
        .upper = next + subnetwork_start(inputs, level + 1, residue),
        .lower = next + subnetwork_start(inputs, level + 1, residue + stride),
        .residue = residue,
        .inward = network.inward(level),
        .outward = network.outward(level),
        .settings = settings,
    };
    if (!subnetwork.invert(cursor, budget) || !subnetwork.split(cursor, budget)) break;
    cursor = residue + 1 < stride ? Cursor{level, residue + 1, 0, 0, 0} : Cursor{level + 1, 0, 0, 0, 0};
  }
  *saved = cursor;
  return network.levels() - cursor.level;
}

}  // namespace switching
