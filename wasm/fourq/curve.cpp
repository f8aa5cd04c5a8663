#include "fourq/curve.hpp"

namespace fourq {

Cleared generator() {
  static constexpr Fe x{"1a3472237c2fb305286592ad7b3833aa", "1e1f553f2878aa9c96869fb360ac77f6"};
  static constexpr Fe y{"0e3fee9ba120785ab924a2462bcbb287", "6e1c4af8630e024249a7c344844c8b5c"};
  return {to_point({x, y})};
}

[[gnu::noinline]] Point to_point(const Affine& affine) {
  return {affine.x, affine.y, Curve::one, affine.x * affine.y};
}

Affine to_affine(const Point& point) {
  const Fe inverse = invert(point.z);
  return {point.x * inverse, point.y * inverse};
}

Mask is_identity(const Point& point) { return is_zero(point.x) & is_zero(point.y - point.z); }

// Hisil, Wong, Carter and Dawson 2008, section 3.3, arranged so that no factor is a sum of three.
[[gnu::noinline]] void double_times(Point& point, int times) {
  while (times-- > 0) {
    const auto [h, g] = plus_minus(square(point.y), square(point.x));
    const Fe e = (point.x + point.x) * point.y;
    Fe f;
    multiply_less(f, point.z + point.z, point.z, g);
    multiply(point.x, e, f);
    multiply(point.y, g, h);
    multiply(point.z, f, g);
    if (times == 0) multiply(point.t, e, h);
  }
}

// 8 (8 - 1).
[[gnu::noinline]] Point times_56(const Point& point) {
  Point sum = point;
  double_times(sum, 3);
  add_to(sum, negate_if(wasm_i32x4_splat(-1), to_addend(point)), false);
  double_times(sum, 3);
  return sum;
}

Words encode(const Affine& affine) {
  Words words = to_words(affine.y);
  words[7] |= u32x4(sign_of(affine.x, 126)) << 31;
  return words;
}

Words read_words(const u8* entries, u32 first, u32 count) {
  Words words;
  for (u32 lane = 0; lane < lane_count; lane++) {
    const u8* entry = entries + item_of_lane(first, lane, count) * element_bytes;
    words[lane] = lanes::read(entry);
    words[4 + lane] = lanes::read(entry + 16);
  }
  lanes::transpose(&words[0]);
  lanes::transpose(&words[4]);
  return words;
}

void write_words(const Words& words, u8* entries, u32 first, u32 count) {
  lanes::scatter(words.data(), element_bytes, count - first, entries + first * element_bytes, element_bytes);
}

Mask decode(Affine& out, const Words& words) {
  out.y = from_words(words);
  const Fe yy = square(out.y);
  const Fe u = carry(yy - Curve::one), v = carry(Curve::d * yy + Curve::one);
  const Fe root = sqrt_ratio(u, v).value;
  out.x = negate_if(sign_of(root, 126) ^ (v128_t(words[7]) >> 31), root);

  // The point itself is tested, and not the root's verdict: the affine formulas work on any curve.
  Mask refused = ~is_zero(square(out.x) * v - u);
  const Words canonical = encode(out);
  for (u32 i = 0; i < words.size(); i++) refused |= canonical[i] != words[i];
  return refused;
}

Status receive(Cleared& out, const u8* elements, u32 first, u32 count, Kept* kept) {
  Affine affine;
  const Mask refused = decode(affine, read_words(elements, first, count));
  out.point = times_56(to_point(affine));
  if (kept != nullptr) edwards::keep<Curve>(affine.x, affine.y, kept, first, count);
  return edwards::status_of(refused | is_identity(out.point), first);
}

// RFC 9380, sections 6.7.1 and 6.8.2. The first candidate is x = -sum / q, with q = 1 + (2 + i) u^2, which
// is never zero. The second is (2 + i) u^2 times that, and so is its y^2.
Cleared map_to_curve(const Fe& u) {
  using namespace montgomery_form;
  const Fe factor = two_plus_i * square(u);
  const Fe q = carry(factor + Curve::one), qq = square(q);
  const Fe numerator = -sum * (scale_squared * qq - sum * sum * factor);
  const auto [is_first, root] = sqrt_ratio(numerator, qq * q);
  const Fe x_times_q = -select(is_first, sum, sum * factor);
  const Fe unsigned_y = select(is_first, root, root * u);
  const Fe y = negate_if(sign_of(unsigned_y, 0) ^ is_first, unsigned_y);

  // The Edwards point is (x / y, (x - scale) / (x + scale)).
  const Fe y_times_q = y * q;
  const auto [above, below] = plus_minus(x_times_q, scale * q);
  return {times_56({x_times_q * above, below * y_times_q, y_times_q * above, x_times_q * below})};
}

}  // namespace fourq
