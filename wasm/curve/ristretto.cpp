// Names follow RFC 9496, section 4.3.
#include "curve/ristretto.hpp"

namespace curve {
namespace {

[[gnu::noinline]] void write(const Fe& s, u8* elements, u32 first, u32 count) {
  const Encodings bytes = to_bytes(s);
  std::memcpy(elements + first * element_bytes, &bytes, std::min(lane_count, count - first) * element_bytes);
}

Mask are_equal(const Encodings& a, const Encodings& b) {
  v128_t differences = wasm_i32x4_splat(0);
  for (u32 lane = 0; lane < lane_count; lane++) {
    differences[lane] =
        wasm_v128_any_true((wasm_v128_load(a.lane[lane]) ^ wasm_v128_load(b.lane[lane])) |
                           (wasm_v128_load(a.lane[lane] + 16) ^ wasm_v128_load(b.lane[lane] + 16)));
  }
  return wasm_i32x4_eq(differences, wasm_i32x4_splat(0));
}

// MAP, on one half of each lane's uniform bytes.
[[gnu::noinline]] Point map(const Digest (&uniform)[lane_count], u32 offset) {
  Encodings bytes;
  for (u32 lane = 0; lane < lane_count; lane++) std::memcpy(bytes.lane[lane], &uniform[lane][offset], 32);
  const Fe t = from_bytes(bytes);
  const Fe r = sqrt_m1 * square(t);
  const Fe u = (r + one) * one_minus_d_sq;
  const Fe v = -(one + r * d) * (r + d);
  const auto [was_square, root] = sqrt_ratio(u, v);
  const Fe s = select(was_square, root, -absolute(root * t));
  const Fe c = select(was_square, -one, r);
  const auto n = c * (r - one) * d_minus_one_sq - v;
  const Fe ss = square(s);
  const Fe w0 = (s + s) * v, w1 = n * sqrt_ad_minus_one;
  const auto w2 = one - ss, w3 = one + ss;
  return {w0 * w3, w2 * w1, w1 * w3, w0 * w2};
}

}  // namespace

Status decode(Point& out, const u8* elements, u32 first, u32 count, Kept* kept) {
  Encodings bytes;
  for (u32 lane = 0; lane < lane_count; lane++) {
    std::memcpy(bytes.lane[lane], elements + item_of_lane(first, lane, count) * element_bytes, element_bytes);
  }
  const Fe s = from_bytes(bytes);
  const Fe ss = square(s);
  const auto u1 = one - ss, u2 = one + ss;
  const Fe u2_sqr = square(u2);
  const auto v = -(d * square(u1) + u2_sqr);
  const auto [was_square, invsqrt] = sqrt_ratio(one, v * u2_sqr);
  const Fe den_x = invsqrt * u2;
  out.x = absolute((s + s) * den_x);
  multiply(out.y, u1, invsqrt * den_x * v);
  out.z = one;
  multiply(out.t, out.x, out.y);
  if (kept != nullptr) edwards::keep<Curve>(out.x, out.y, kept, first, count);

  const Mask is_canonical = are_equal(bytes, to_bytes(s)) & ~is_negative(s);
  const Mask is_element = was_square & ~is_negative(out.t) & ~is_zero(out.y);
  return edwards::status_of(~is_canonical | ~is_element | is_zero(s), first);
}

void encode(const Point& point, u8* elements, u32 first, u32 count, Kept* kept) {
  const Fe u1 = (point.z + point.y) * (point.z - point.y);
  const Fe u2 = point.x * point.y;
  const Root root = sqrt_ratio(one, u1 * square(u2));
  const Fe den1 = root.value * u1, den2 = root.value * u2;
  const Fe z_inv = den1 * den2 * point.t;
  if (kept != nullptr) edwards::keep<Curve>(point.x * z_inv, point.y * z_inv, kept, first, count);
  const Mask rotate = is_negative(point.t * z_inv);
  const Fe x = select(rotate, point.y * sqrt_m1, point.x);
  const Fe y = select(rotate, point.x * sqrt_m1, point.y);
  const Fe den_inv = select(rotate, den1 * invsqrt_a_minus_d, den2);
  write(absolute(den_inv * (point.z - negate_if(is_negative(x * z_inv), y))), elements, first, count);
}

Point from_uniform(const Digest (&uniform)[lane_count]) {
  Point sum = map(uniform, 0);
  add_to(sum, to_addend(map(uniform, 32)));
  return sum;
}

void Multiplier::push(const Point& point) {
  const u32 first = written_ + waiting_ * lane_count;
  const Scalar* scalars[lane_count];
  for (u32 lane = 0; lane < lane_count; lane++)
    scalars[lane] = scalars_ + item_of_lane(first, lane, count_) * step_;
  const Point half = multiply_by_halves(point, scalars);

  Doubled& doubled = queue_[waiting_++];
  const Fe zz = square(half.z), dtt = square(half.t) * d;
  multiply(doubled.e, half.x, half.y + half.y);
  doubled.f = carry(zz + dtt);
  doubled.g = carry(square(half.y) + square(half.x));
  doubled.h = carry(zz - dtt);
  // The identity's denominator is zero, which would spoil the inverses of all the others.
  const Fe denominator = doubled.e * doubled.f * doubled.g * doubled.h;
  doubled.is_identity = is_zero(denominator);
  doubled.denominator = select(doubled.is_identity, one, denominator);
  doubled.earlier = product_;
  multiply(product_, product_, doubled.denominator);
  if (waiting_ == capacity || first + lane_count >= count_) flush();
}

void Multiplier::flush() {
  Fe inverse = invert(product_);
  for (u32 i = waiting_; i-- > 0;) {
    write(encoding_of(queue_[i], inverse * queue_[i].earlier), out_, written_ + i * lane_count, count_);
    multiply(inverse, inverse, queue_[i].denominator);
  }
  written_ += waiting_ * lane_count;
  waiting_ = 0;
  product_ = one;
}

// The encoding of a doubled point. The root that encode() takes is here a ratio of e, f, g and h.
Fe Multiplier::encoding_of(const Doubled& doubled, const Fe& inverse) {
  const Fe eg = doubled.e * doubled.g;
  const Fe z_inv = eg * inverse, t_inv = doubled.f * doubled.h * inverse;
  const Mask rotate = is_negative(eg * z_inv);
  const Fe e = select(rotate, doubled.g, doubled.e);
  const Fe h = select(rotate, doubled.f * sqrt_m1, doubled.h);
  const Fe g = negate_if(is_negative(h * e * z_inv), select(rotate, -doubled.e, doubled.g));
  const Fe s = (h - g) * select(rotate, sqrt_m1, invsqrt_a_minus_d) * g * t_inv;
  return select(doubled.is_identity, zero, absolute(s));
}

}  // namespace curve
