// A weighted sum of many points by Pippenger's buckets. Each lane serves its own window of the weights,
// and four neighbouring windows are a row. Addresses depend on the weights, so they must be public.
#pragma once

#include "common/edwards.hpp"
#include "common/unrolled.hpp"

namespace edwards {

// A weight is `WeightBytes` little-endian bytes, whose top bit is zero.
template <typename Curve, u32 WeightBytes>
class WeightedSum {
 public:
  // The sum, in every lane.
  [[gnu::noinline]] static Point<Curve> of(const Kept<Curve>* points, const u8* weights, u32 count) {
    const Plan plan = quickest_plan(count);
    WeightedSum buckets(plan.window_bits);
    // Horner's rule down the rows, and then across the lanes.
    Point<Curve> by_lane = Point<Curve>::identity();
#pragma nounroll
    for (u32 row = plan.row_count; row-- > 0;) {
      double_times(by_lane, lane_count * buckets.window_bits_);
      buckets.clear();
#pragma nounroll
      for (u32 i = 0; i < count; i++)
        buckets.add(points[i], buckets.digits_of(weights + i * WeightBytes, row));
      buckets.add_all_to(by_lane);
    }
    Point<Curve> sum = Point<Curve>::identity();
#pragma nounroll
    for (u32 lane = lane_count; lane-- > 0;) {
      double_times(sum, buckets.window_bits_);
      add_to(sum, to_addend(broadcast(lane_of(by_lane, lane))));
    }
    return sum;
  }

 private:
  using Bucket = Lane<Point<Curve>>;

  static constexpr u32 max_window_bits = 8;

  explicit WeightedSum(u32 window_bits) : window_bits_(window_bits), largest_digit_(1 << (window_bits - 1)) {}

  struct Plan {
    u32 window_bits, row_count;
  };

  // In each row, a point costs about 8 products with its moves, and a bucket 19.
  static Plan quickest_plan(u32 count) {
    Plan best{};
    u64 least = ~u64{0};
    unrolled<max_window_bits>([&](auto below) {
      constexpr Plan plan{below + 1, ceil_div(8 * WeightBytes, lane_count * (below + 1))};
      const u64 products = plan.row_count * (8 * u64{count} + (19 << below));
      if (products < least) best = plan, least = products;
    });
    return best;
  }

  v128_t digits_of(const u8* weight, u32 row) const {
    u8 padded[8 + WeightBytes + 8] = {};
    for (u32 at = 0; at < WeightBytes; at += 16) lanes::write(padded + 8 + at, lanes::read(weight + at));
    const u32 bit = 63 + row * lane_count * window_bits_;
    const u64 bits = load<u64>(padded + bit / 8) >> bit % 8;
    const auto window = [&](u32 lane) { return i32(bits >> lane * window_bits_); };
    return signed_digit(v128_t{window(0), window(1), window(2), window(3)}, window_bits_);
  }

  // The bucket that each lane names, as one point.
  [[gnu::noinline]] Point<Curve> read(v128_t sizes) const {
    Point<Curve> point;
    const u32* from[lane_count];
    for (u32 lane = 0; lane < lane_count; lane++) from[lane] = buckets_[sizes[lane]][lane].word;
#pragma nounroll
    for (u32 i = 0; i < vector_count<Point<Curve>>; i += 4) {
      lanes::u32x4 words[4];
      for (u32 lane = 0; lane < lane_count; lane++) words[lane] = wasm_v128_load(from[lane] + i);
      lanes::transpose(words);
      for (u32 j = 0; j < 4; j++) vectors_of(point)[i + j] = words[j];
    }
    return point;
  }

  [[gnu::noinline]] void write(v128_t sizes, const Point<Curve>& point) {
    u32* to[lane_count];
    for (u32 lane = 0; lane < lane_count; lane++) to[lane] = buckets_[sizes[lane]][lane].word;
#pragma nounroll
    for (u32 i = 0; i < vector_count<Point<Curve>>; i += 4) {
      lanes::u32x4 words[4];
      for (u32 j = 0; j < 4; j++) words[j] = vectors_of(point)[i + j];
      lanes::transpose(words);
      for (u32 lane = 0; lane < lane_count; lane++) wasm_v128_store(to[lane] + i, words[lane]);
    }
  }

  void clear() {
    const Point<Curve> empty = Point<Curve>::identity();
#pragma nounroll
    for (u32 size = 0; size <= largest_digit_; size++) write(wasm_i32x4_splat(size), empty);
  }

  void add(const Kept<Curve>& point, v128_t digits) {
    const v128_t sizes = wasm_i32x4_abs(digits);
    Point<Curve> sum = read(sizes);
    add_to(sum, negate_if(digits >> 31, broadcast(point)));
    write(sizes, sum);
  }

  // Bucket j is part of j running sums, and so counts j times. Bucket 0 takes the zero digits.
  void add_all_to(Point<Curve>& sum) const {
    Point<Curve> running = Point<Curve>::identity();
#pragma nounroll
    for (u32 size = largest_digit_; size > 0; size--) {
      add_to(running, to_addend(read(wasm_i32x4_splat(size))));
      add_to(sum, to_addend(running));
    }
  }

  u32 window_bits_, largest_digit_;
  alignas(16) Bucket buckets_[(1 << (max_window_bits - 1)) + 1][lane_count];
};

}  // namespace edwards
