// Kernels for the OPRF of RFC 9497, suite ristretto255-SHA512 (section 3.3.1).
#include "curve/group.hpp"

using namespace curve;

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
  for (u32 first = 0; first < count; first += lane_count) {
    Digest uniform[lane_count];
#pragma nounroll
    for (u32 lane = 0; lane < lane_count; lane++) {
      Sha512 hash = expander.start();
      uniform[lane] = expander.finish(hash.add(items.input(item_of_lane(first, lane, count))));
    }
    multiplier.push(from_uniform(uniform));
  }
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
  if (const Status status = curve_multiply(evaluated, count, inverses, 1, elements); status != Status::ok)
    return status;
  hash_outputs({bytes, offsets}, count, elements, width, out);
  return Status::ok;
}
