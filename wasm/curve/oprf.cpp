// Kernels for the OPRF of RFC 9497, suite ristretto255-SHA512 (section 3.3.1).
#include "common/fixed-base.hpp"
#include "curve/group.hpp"

using namespace curve;

using Table = edwards::FixedBase<Curve>;

namespace {

// Item i is the bytes from offsets[i] to offsets[i + 1], counted from offsets[0].
class Items {
 public:
  Items(const u8* bytes, const u32* offsets) : bytes_(bytes), offsets_(offsets) {}

  // The RFC's input for an item, valid until the next call. It must have a two-byte length, so a longer
  // item becomes FF 00 and its hash, which is no other key's encoding.
  [[gnu::noinline]] Bytes input(u32 i) {
    const Bytes item(bytes_ + (offsets_[i] - offsets_[0]), offsets_[i + 1] - offsets_[i]);
    if (item.size() <= 0xffff) return item;
    store(stand_in_ + 2, Sha512().add(item).finish());
    return stand_in_;
  }

 private:
  const u8* bytes_;
  const u32* offsets_;
  u8 stand_in_[2 + sizeof(Digest)] = {0xff, 0x00};
};

[[gnu::noinline]] Point hash_to_group(const Expander& expander, Items& items, u32 first, u32 count) {
  Digest uniform[lane_count];
#pragma nounroll
  for (u32 lane = 0; lane < lane_count; lane++) {
    Sha512 hash = expander.start();
    uniform[lane] = expander.finish(hash.add(items.input(item_of_lane(first, lane, count))));
  }
  return from_uniform(uniform);
}

void add_blinds(Point& sum, const Table& table, const Scalar* blinds, u32 first, u32 count, bool subtract) {
  Scalar scalars[lane_count];
  for (u32 lane = 0; lane < lane_count; lane++) scalars[lane] = blinds[item_of_lane(first, lane, count)];
  table.add_multiples(sum, scalars, subtract);
}

// The last step of Finalize and of Evaluate, keeping the first `width` bytes of each output.
[[gnu::noinline]] void hash_outputs(Items items, u32 count, const u8* elements, u32 width, u8* out) {
  for (u32 i = 0; i < count; i++) {
    Sha512 hash;
    hash.add_framed(items.input(i)).add_framed({elements + i * element_bytes, element_bytes});
    std::memcpy(out + i * width, hash.add(text("Finalize")).finish().data(), width);
  }
}

}  // namespace

// HashToGroup of item i, times scalars[i * step].
KERNEL __attribute__((noinline)) void curve_oprf_blind(IN(tag_bytes) const u8* tag, u32 tag_bytes, IN(ANY) const u8* bytes, IN(count + 1) const u32* offsets, u32 count,
                                                       SECRET IN(step == 0 ? 1 : count)
                                                           const Scalar* scalars,
                                                       u32 step, OUT(count * element_bytes) u8* out) {
  ASSERT(tag_bytes <= 255 && step <= 1);
  const Expander expander({tag, tag_bytes});
  Items items(bytes, offsets);
  Multiplier multiplier(scalars, step, count, out);
  for (u32 first = 0; first < count; first += lane_count)
    multiplier.push(hash_to_group(expander, items, first, count));
}

// The key holder's own outputs, each cut to `width` bytes.
KERNEL void curve_oprf_evaluate(
    IN(tag_bytes) const u8* tag, u32 tag_bytes, IN(ANY) const u8* bytes, IN(count + 1) const u32* offsets,
                                u32 count, SECRET IN(1) const Scalar* key, SCRATCH(count * element_bytes) u8* elements, u32 width,
    OUT(count * width) u8* out) {
  ASSERT(width <= sizeof(Digest));
  curve_oprf_blind(tag, tag_bytes, bytes, offsets, count, key, 0, elements);
  hash_outputs({bytes, offsets}, count, elements, width, out);
}

// The client's outputs, each cut to `width` bytes. Fails with the index of the first bad element.
KERNEL Status curve_oprf_finalize(
    IN(ANY) const u8* bytes, IN(count + 1) const u32* offsets,
                                  u32 count, SECRET IN(count) const Scalar* blinds, IN(count * element_bytes) const u8* evaluated,
    SCRATCH(count) Scalar* inverses, SCRATCH(count * element_bytes) u8* elements, u32 width,
    OUT(count * width) u8* out) {
  ASSERT(width <= sizeof(Digest));
  invert_all(blinds, count, inverses);
  if (const Status status = curve_multiply(evaluated, count, inverses, 1, elements, nullptr);
      status != Status::ok)
    return status;
  hash_outputs({bytes, offsets}, count, elements, width, out);
  return Status::ok;
}

// The table of a base for blinds: the generator, or a public key. Fails if that is no element, or the
// identity.
KERNEL Status curve_table(IN(element_bytes) const u8* base, OUT(1) Table* table) {
  Point point;
  if (const Status status = decode(point, base, 0, 1); status != Status::ok) return status;
  table->build(point);
  return Status::ok;
}

// HashToGroup of each item, plus its blind times the generator.
KERNEL void curve_oprf_add_blind(IN(tag_bytes) const u8* tag, u32 tag_bytes,
                                 IN(1) const Table* generator_table, IN(ANY) const u8* bytes,
                                 IN(count + 1) const u32* offsets, u32 count,
                                 SECRET IN(count) const Scalar* blinds, OUT(count * element_bytes) u8* out,
                                 OPTIONAL OUT(count) Kept* kept) {
  ASSERT(tag_bytes <= 255);
  const Expander expander({tag, tag_bytes});
  Items items(bytes, offsets);
  for (u32 first = 0; first < count; first += lane_count) {
    Point sum = hash_to_group(expander, items, first, count);
    add_blinds(sum, *generator_table, blinds, first, count, false);
    encode(sum, out, first, count, kept);
  }
}

// The client's outputs, from each reply less its blind times the public key. Fails with the index of the
// first bad reply. A sender that guesses an item can make that difference the identity, so it is hashed like
// any other point: an error, or an effect on the other items, would confirm the guess.
KERNEL Status curve_oprf_subtract_blind(
    IN(1) const Table* key_table, IN(ANY) const u8* bytes, IN(count + 1) const u32* offsets, u32 count,
                                        SECRET IN(count) const Scalar* blinds, IN(count * element_bytes) const u8* evaluated,
    SCRATCH(count * element_bytes) u8* elements, u32 width, OUT(count * width) u8* out,
                                        OPTIONAL OUT(count) Kept* kept) {
  ASSERT(width <= sizeof(Digest));
  for (u32 first = 0; first < count; first += lane_count) {
    Point sum;
    if (const Status status = decode(sum, evaluated, first, count, kept); status != Status::ok) return status;
    add_blinds(sum, *key_table, blinds, first, count, true);
    encode(sum, elements, first, count);
  }
  hash_outputs({bytes, offsets}, count, elements, width, out);
  return Status::ok;
}
