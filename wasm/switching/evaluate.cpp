// Oblivious switching (Mohassel and Sadeghian 2013) with one correction a switch.
//
// Every wire is shared between the two sides. To cross a switch, the chooser swaps its own two shares, and
// the sides add shares of crossed * (lower - upper), taken over the holder's shares, by one correlated OT.
#include "switching/bits.hpp"
#include "switching/network.hpp"

namespace switching {
namespace {

struct Added {
  using Word = u64;
  static Word plus(Word a, Word b) { return a + b; }
  static Word minus(Word a, Word b) { return a - b; }
};

template <class T>
struct Xored {
  using Word = T;
  static Word plus(Word a, Word b) { return a ^ b; }
  static Word minus(Word a, Word b) { return a ^ b; }
};

// A wire is `added` 64-bit words shared modulo 2^64, then bytes shared by XOR, `width` bytes in all.
struct AnyWire {
  u32 width;
  u32 added;

  template <class Visit>
  void for_each_word(Visit visit) const {
    u32 at = 0;
    for (; at < 8 * added; at += 8) visit(Added{}, at);
    for (; at + 8 <= width; at += 8) visit(Xored<u64>{}, at);
    for (; at < width; at++) visit(Xored<u8>{}, at);
  }
};

struct TagWire {
  static constexpr u32 width = 8;

  template <class Visit>
  void for_each_word(Visit visit) const {
    visit(Xored<u64>{}, 0);
  }
};

template <class Use>
void with_wire(u32 width, u32 added, Use use) {
  if (width == TagWire::width && added == 0) {
    use(TagWire{});
  } else {
    use(AnyWire{width, added});
  }
}

}  // namespace

// The holder's side of `count` switches from `start`, given both pads of a random OT for each. They
// change places where its bit of `flips` is set.
KERNEL void switching_correct(SECRET INOUT(inputs * width) u8* wires, u32 inputs, u32 outputs, u32 width,
                              u32 added, u32 start, u32 count, IN(ceil_div(count, 8)) const u8* flips,
                              SECRET IN(count * width) const u8* pads0,
                              SECRET IN(count * width) const u8* pads1, OUT(count * width) u8* corrections) {
  ASSERT(outputs <= inputs && 8 * added <= width);
  const Network network(inputs, outputs);
  with_wire(width, added, [&](auto wire) {
    network.for_each_switch(start, count, [&](u32 index, u32 upper_wire, u32 lower_wire) {
      const u64 flipped = bit_mask(flips, index);
      wire.for_each_word([&]<class Group>(Group, u32 at) {
        using Word = Group::Word;
        u8* upper = wires + upper_wire * wire.width + at;
        u8* lower = wires + lower_wire * wire.width + at;
        const u32 row = index * wire.width + at;
        const Word a = load<Word>(upper), b = load<Word>(lower);
        const Word zero = load<Word>(pads0 + row), one = load<Word>(pads1 + row),
                   swap = (zero ^ one) & flipped;
        const Word pad = zero ^ swap;
        store(corrections + row, Group::plus(Group::minus(b, a), Group::minus(pad, one ^ swap)));
        store(upper, Group::minus(a, pad));
        store(lower, Group::plus(b, pad));
      });
    });
  });
}

// The chooser's side. Bit i of `settings`, and pad i, belong to switch start + i.
KERNEL void switching_cross(SECRET INOUT(inputs * width) u8* wires, u32 inputs, u32 outputs, u32 width,
                            u32 added, u32 start, u32 count,
                            SECRET IN(ceil_div(count, 8)) const u8* settings,
                            SECRET IN(count * width) const u8* pads,
                            IN(count * width) const u8* corrections) {
  ASSERT(outputs <= inputs && 8 * added <= width);
  const Network network(inputs, outputs);
  with_wire(width, added, [&](auto wire) {
    network.for_each_switch(start, count, [&](u32 index, u32 upper_wire, u32 lower_wire) {
      const u64 crossed = bit_mask(settings, index);
      wire.for_each_word([&]<class Group>(Group, u32 at) {
        using Word = Group::Word;
        u8* upper = wires + upper_wire * wire.width + at;
        u8* lower = wires + lower_wire * wire.width + at;
        const u32 row = index * wire.width + at;
        const Word a = load<Word>(upper), b = load<Word>(lower), swap = (a ^ b) & crossed;
        const Word share = Group::plus(load<Word>(pads + row), load<Word>(corrections + row) & crossed);
        store(upper, Group::plus(a ^ swap, share));
        store(lower, Group::minus(b ^ swap, share));
      });
    });
  });
}

}  // namespace switching
