// Kernels for the group and its scalars. Those that decode fail with the index of the first bad element.
#include "curve/group.hpp"

#include "common/weighted-sum.hpp"

using namespace curve;

namespace {

[[gnu::noinline]] Point hash_digests(const Expander& expander, const u8* digests, u32 width, u32 first,
                                     u32 count) {
  Digest uniform[lane_count];
#pragma nounroll
  for (u32 lane = 0; lane < lane_count; lane++) {
    Sha512 hash = expander.start();
    uniform[lane] = expander.finish(hash.add({digests + item_of_lane(first, lane, count) * width, width}));
  }
  return from_uniform(uniform);
}

}  // namespace

KERNEL Status curve_check(IN(element_bytes) const u8* element) {
  Point point;
  return decode(point, element, 0, 1);
}

KERNEL Status curve_decode(IN(count * element_bytes) const u8* elements, u32 count, OUT(count) Kept* out) {
  for (u32 first = 0; first < count; first += lane_count) {
    Point point;
    if (const Status status = decode(point, elements, first, count, out); status != Status::ok) return status;
  }
  return Status::ok;
}

KERNEL Status curve_multiply(IN(count * element_bytes) const u8* elements, u32 count,
                             SECRET IN(step == 0 ? 1 : count) const Scalar* scalars, u32 step, OUT(count * element_bytes) u8* out,
                             OPTIONAL OUT(count) Kept* kept) {
  ASSERT(step <= 1);
  Multiplier multiplier(scalars, step, count, out);
  for (u32 first = 0; first < count; first += lane_count) {
    Point point;
    if (const Status status = decode(point, elements, first, count, kept); status != Status::ok)
      return status;
    multiplier.push(point);
  }
  return Status::ok;
}

KERNEL Status curve_add(IN(count * element_bytes) const u8* left,
                        IN(count * element_bytes) const u8* right, u32 count, bool subtract,
                        OUT(count * element_bytes) u8* out) {
  for (u32 first = 0; first < count; first += lane_count) {
    Point sum, other;
    if (const Status status = decode(sum, left, first, count); status != Status::ok) return status;
    if (const Status status = decode(other, right, first, count); status != Status::ok) return status;
    add_to(sum, negate_if(wasm_i32x4_splat(subtract ? -1 : 0), to_addend(other)));
    encode(sum, out, first, count);
  }
  return Status::ok;
}

// The sum of each point times its weight. Its time depends on the weights, which must be public.
KERNEL void curve_vartime_sum(IN(count) const Kept* points, IN(count) const Scalar* weights,
                              u32 count, OUT(element_bytes) u8* out) {
  using Sum = edwards::WeightedSum<Curve, scalar_bytes>;
  encode(Sum::of(points, reinterpret_cast<const u8*>(weights), count), out, 0, 1);
}

KERNEL void curve_hash(IN(tag_bytes) const u8* tag, u32 tag_bytes,
                       IN(count * width) const u8* digests, u32 width, u32 count,
                       OUT(count * element_bytes) u8* out) {
  ASSERT(tag_bytes <= 255);
  const Expander expander({tag, tag_bytes});
  for (u32 first = 0; first < count; first += lane_count) {
    encode(hash_digests(expander, digests, width, first, count), out, first, count);
  }
}

KERNEL void curve_hash_multiply(IN(tag_bytes) const u8* tag, u32 tag_bytes,
                                IN(count * width) const u8* digests, u32 width, u32 count,
                                SECRET IN(1) const Scalar* key, OUT(count * element_bytes) u8* out) {
  ASSERT(tag_bytes <= 255);
  const Expander expander({tag, tag_bytes});
  Multiplier multiplier(key, 0, count, out);
  for (u32 first = 0; first < count; first += lane_count) {
    multiplier.push(hash_digests(expander, digests, width, first, count));
  }
}

KERNEL void curve_scalar_invert(SECRET IN(count) const Scalar* scalars, u32 count,
                                SECRET OUT(count) Scalar* out) {
  invert_all(scalars, count, out);
}
