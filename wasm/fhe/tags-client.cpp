// The client's side: its slots before a query, and its matches after.
//
// `table` is one bundle's share of the cuckoo table: an entry or `none` for each of `bin_count` bins.
#include "bins/choices.hpp"
#include "fhe/bits.hpp"
#include "fhe/plain-field.hpp"
#include "fhe/tags.hpp"

namespace fhe {
namespace {

// A decryption error in any one coefficient changes every slot, so it cannot pass here.
bool passes_check(const Layout& layout, const u32* asked, const u32* answered) {
  const PlainField field(layout.plain_modulus);
  for (u32 slot = layout.degree - check_slots; slot < layout.degree; ++slot) {
    double sum = 0;
    for (u32 k = 0; k < layout.terms; ++k) sum = field.reduce(sum * asked[slot] + 1);
    for (u32 part = 0; part < layout.parts(); ++part) {
      if (answered[part * layout.degree + slot] != field.canonical(sum)) return false;
    }
  }
  return true;
}

bool has_tag(const Layout& layout, const Digest& digest, const u32* slot) {
  u32 difference = 0;
  for (u32 part = 0; part < layout.tag_parts; ++part) {
    difference |= slot[part * layout.degree] ^ layout.residue(digest.tag[part]);
  }
  return difference == 0;
}

void read_label(const Layout& layout, const u32* slot, u8* sealed) {
  BitWriter writer(sealed);
  u32 left = 8 * layout.sealed_bytes;
  for (u32 part = layout.tag_parts; part < layout.parts(); ++part) {
    const u32 bits = std::min(left, layout.label_part_bits());
    writer.put(slot[part * layout.degree] & ((1u << bits) - 1), bits);
    left -= bits;
  }
}

}  // namespace

KERNEL void fhe_digest_ids(SECRET IN(count * id_bytes) const u8* ids, u32 count,
                           SECRET OUT(count) Digest* digests) {
  digest_ids(ids, id_bytes, count, [&](u32 index, const Digest& digest) { digests[index] = digest; });
}

// Empty bins and the check slots take their values from `random`, a word for each slot.
KERNEL void fhe_fill_slots(const Layout& layout, SECRET IN(ANY) const Digest* digests,
                           SECRET IN(bin_count) const u32* table, u32 bin_count,
                           SECRET IN(layout.degree) const u32* random,
                           SECRET OUT(layout.degree) u32* slots) {
  for (u32 slot = 0; slot < layout.degree; ++slot) {
    const u32 bin = slot / layout.copies;
    const bool taken = bin < bin_count && table[bin] != bins::none;
    slots[slot] = layout.residue(taken ? digests[bins::item_of(table[bin])].x : random[slot]);
  }
}

// Reads the slots of one group, part after part. Writes the items whose tag came back and their sealed
// labels, and how many there are. Fails if the group did not decrypt correctly.
KERNEL Status fhe_match(const Layout& layout, SECRET IN(ANY) const Digest* digests,
                        SECRET IN(bin_count) const u32* table, u32 bin_count,
                        SECRET IN(layout.degree) const u32* asked,
                        SECRET IN((layout.tag_parts + layout.label_parts) * layout.degree)
                            const u32* answered,
                        SECRET OUT(bin_count) u32* items, OUT(bin_count * layout.sealed_bytes) u8* sealed,
                        OUT(1) u32* count) {
  ASSERT(bin_count * layout.copies + check_slots <= layout.degree);
  if (!passes_check(layout, asked, answered)) return failed();
  u32 found = 0;
  for (u32 bin = 0; bin < bin_count; ++bin) {
    if (table[bin] == bins::none) continue;
    const u32 item = bins::item_of(table[bin]);
    for (u32 slot = bin * layout.copies; slot < (bin + 1) * layout.copies; ++slot) {
      if (!has_tag(layout, digests[item], answered + slot)) continue;
      read_label(layout, answered + slot, sealed + found * layout.sealed_bytes);
      items[found++] = item;
      break;
    }
  }
  *count = found;
  return Status::ok;
}

}  // namespace fhe
