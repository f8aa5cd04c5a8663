#include "curve/edwards.hpp"

namespace curve {
namespace {

constexpr int window_bits = 4;
// A half is at most l / 2, just over 2^251: 62 digits from -8 to 7, under a top one from 0 to 8.
constexpr int window_count = 63;
constexpr int largest_digit = 8;

using Multiples = edwards::Addend<Curve>[largest_digit + 1];

// The halves of four scalars, in signed digits.
class SignedDigits {
 public:
  // Adding 8 to each digit but the top one settles all carries at once.
  explicit SignedDigits(const Scalar* const (&scalars)[lane_count]) {
#pragma nounroll
    for (u32 lane = 0; lane < lane_count; lane++) {
      const Half half = halve(*scalars[lane]);
      negative_[lane] = half.negative_mask;
      u64 sum = 0;
      for (int i = 0; i < 8; i++) {
        sum = (sum >> 32) + half.size.word[i] + (i < 7 ? 0x88888888 : 0x00888888);
        words_[i][lane] = u32(sum);
      }
    }
  }

  edwards::Addend<Curve> multiple(const Multiples& multiples, int window) const {
    const v128_t nibbles = wasm_u32x4_shr(wasm_v128_load(words_[window / 8]), window % 8 * window_bits) & 15;
    const v128_t digits = nibbles - (window < window_count - 1 ? 8 : 0);
    return negate_if(wasm_i32x4_shr(digits, 31) ^ wasm_v128_load(negative_),
                     look_up(multiples, wasm_i32x4_abs(digits)));
  }

 private:
  u32 words_[8][lane_count];
  u32 negative_[lane_count];
};

}  // namespace

[[gnu::noinline]] void double_times(Point& point, int times) {
  while (times-- > 0) {
    const Fe zz = square(point.z);
    const auto [h, g] = plus_minus(square(point.y), square(point.x));
    const auto e = square(point.x + point.y) - h;
    const Fe f = carry(zz + zz - g);
    multiply(point.x, e, f);
    multiply(point.y, g, h);
    multiply(point.z, f, g);
    if (times == 0) multiply(point.t, e, h);
  }
}

Point multiply_by_halves(const Point& point, const Scalar* const (&scalars)[lane_count]) {
  Multiples multiples;
  multiples[0] = to_addend(Point::identity());
  multiples[1] = to_addend(point);
  Point sum = point;
#pragma nounroll
  for (int size = 2; size <= largest_digit; size++) {
    add_to(sum, multiples[1]);
    multiples[size] = to_addend(sum);
  }
  const SignedDigits digits(scalars);
  sum = Point::identity();
  for (int window = window_count - 1; window >= 0; window--) {
    add_to(sum, digits.multiple(multiples, window), window == 0);
    if (window > 0) double_times(sum, window_bits);
  }
  return sum;
}

}  // namespace curve
