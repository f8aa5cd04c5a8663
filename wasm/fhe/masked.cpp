// Match tags for two parties, without an OPRF. Every result is masked, so the two end with a share each
// for every partition of every bin, and the shares are equal where the item's tag came back.
#include "bins/choices.hpp"
#include "common/chacha.hpp"
#include "fhe/dealer.hpp"
#include "fhe/ring.hpp"

namespace fhe {
namespace {

// A share is its parts as the digits of one number in radix t, modulo 2^64.
u64 append_part(u64 share, u32 t, u32 part) { return share * t + part; }

}  // namespace

// Interpolates the tags of bins whose `count` ids lie between `offsets`. `rows` are a Dealer's.
// Dealing starts at a random partition, so an item's is uniform whatever else is in its bin. Fails if a
// bin does not fit.
KERNEL Status fhe_masked_interpolate(const Layout& layout, u32 groups,
                                     IN(bin_count + 1) const u32* offsets, u32 bin_count,
                                     SECRET IN(count * id_bytes) const u8* ids, u32 count,
                                     SECRET IN(32) const u8* seed,
                                     SECRET OUT(dealt_bytes(layout, groups, bin_count)) u8* rows,
                                     SCRATCH(dealer_bytes(layout, count, bin_count)) u8* scratch) {
  ASSERT(offsets[bin_count] - offsets[0] == count);
  u32 current = 0;
  const auto bin_of = [&](u32 entry) {
    while (offsets[0] + entry >= offsets[current + 1]) ++current;
    return current;
  };
  Dealer dealer(layout, ids, id_bytes, count, bin_count, bin_of, scratch);
  chacha::Generator random(seed, 0);
  const u32 partitions = groups * layout.copies;
  for (u32 bin = 0; bin < bin_count; ++bin) {
    if (dealer.partitions_needed(bin) > partitions) return failed();
    dealer.deal(bin, partitions, random.below(partitions), rows);
  }
  return Status::ok;
}

// For one group, a plaintext of uniform slots for each part, and the shares of the first `used` slots.
KERNEL void fhe_masked_draw(IN(1) const Ring* ring, u32 parts, u32 used,
                            SECRET IN(32) const u8* seed,
                            SECRET OUT(parts * ring->degree) u32* plaintexts,
                            SECRET OUT(used) u64* shares) {
  ASSERT(used <= ring->degree);
  const u32 degree = ring->degree, t = ring->plain.value;
  chacha::Generator random(seed, 0);
  for (u32 part = 0; part < parts; ++part, plaintexts += degree) {
    for (u32 slot = 0; slot < degree; ++slot) plaintexts[slot] = random.below(t);
    for (u32 slot = 0; slot < used; ++slot) shares[slot] = append_part(shares[slot], t, plaintexts[slot]);
    ring->plain.inverse(plaintexts);
  }
}

// The other side's shares of one group: the decrypted slots, less the tag of the bin's item. An empty
// bin's are random. Without a tag they would equal the masks wherever a partition is empty.
KERNEL void fhe_masked_untag(const Layout& layout, SECRET IN(ANY) const Digest* digests,
                             SECRET IN(bin_count) const u32* table, u32 bin_count,
                             SECRET IN(layout.tag_parts * layout.degree) const u32* answered,
                             SECRET IN(32) const u8* seed,
                             SECRET OUT(bin_count * layout.copies) u64* shares) {
  ASSERT(bin_count * layout.copies <= layout.degree);
  const u32 t = layout.plain_modulus;
  const PlainField field(t);
  chacha::Generator random(seed, 0);
  for (u32 slot = 0; slot < bin_count * layout.copies; ++slot) {
    const u32 entry = table[slot / layout.copies];
    if (entry == bins::none) {
      shares[slot] = random.next64();
      continue;
    }
    for (u32 part = 0; part < layout.tag_parts; ++part) {
      const double tag = layout.residue(digests[bins::item_of(entry)].tag[part]);
      shares[slot] =
          append_part(shares[slot], t, field.canonical(answered[part * layout.degree + slot] - tag));
    }
  }
}

}  // namespace fhe
