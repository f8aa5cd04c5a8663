// A weighted sum of many elements by Pippenger's buckets. Each lane serves its own window of the weights.
// Addresses depend on the weights, so they must be public.
#include "curve/ristretto.hpp"

using namespace curve;

namespace {

constexpr u32 window_bits = 6;
// Signed digits of a 253-bit weight fill 43 windows.
constexpr u32 row_count = 11;
constexpr i32 largest_digit = 1 << (window_bits - 1);
constexpr u32 vector_count = sizeof(Point) / sizeof(v128_t);
static_assert(sizeof(Addend) == sizeof(Point));

// The buckets of four neighbouring windows. Bucket 0 takes the zero digits, and is never read.
using Row = Point[largest_digit + 1];

[[gnu::noinline]] Addend broadcast(const Addend& addend, u32 lane) {
  Addend out;
#pragma nounroll
  for (u32 i = 0; i < vector_count; i++) {
    reinterpret_cast<v128_t*>(&out)[i] =
        wasm_v128_load32_splat(reinterpret_cast<const u8*>(&addend) + 16 * i + 4 * lane);
  }
  return out;
}

// Adds the addend to one bucket of each lane.
void add_to_buckets(Row& row, const i32 (&digits)[lane_count], const Addend& addend) {
  u8* bucket[lane_count];
  for (u32 lane = 0; lane < lane_count; lane++)
    bucket[lane] = reinterpret_cast<u8*>(&row[std::max(digits[lane], -digits[lane])]) + 4 * lane;
  Point sum;
  v128_t* vectors = reinterpret_cast<v128_t*>(&sum);
#pragma unroll 2
  for (u32 i = 0; i < vector_count; i++) {
    for (u32 lane = 0; lane < lane_count; lane++) vectors[i][lane] = load<i32>(bucket[lane] + 16 * i);
  }
  add_to(sum, negate_if(wasm_i32x4_shr(wasm_v128_load(digits), 31), addend));
#pragma unroll 2
  for (u32 i = 0; i < vector_count; i++) {
    for (u32 lane = 0; lane < lane_count; lane++) store(bucket[lane] + 16 * i, vectors[i][lane]);
  }
}

void add_weighted(Row* rows, const Scalar& weight, const Addend& addend) {
  u8 bytes[scalar_bytes + 4] = {};
  store(bytes, weight);
  i32 carried = 0;
#pragma nounroll
  for (u32 row = 0; row < row_count; row++) {
    const u32 windows = load<u32>(bytes + row * lane_count * window_bits / 8);
    i32 digits[lane_count];
    for (u32 lane = 0; lane < lane_count; lane++) {
      const i32 digit = i32(windows >> lane * window_bits) % (2u * largest_digit) + carried;
      carried = digit > largest_digit;
      digits[lane] = digit - (carried << window_bits);
    }
    add_to_buckets(rows[row], digits, addend);
  }
}

// Bucket j is part of j running sums, and so counts j times.
void add_row(Point& sum, const Row& row) {
  Point running = identity();
  for (i32 digit = largest_digit; digit > 0; digit--) {
    add_to(running, to_addend(row[digit]));
    add_to(sum, to_addend(running));
  }
}

// Horner's rule down the rows, and then across the lanes.
Point total(const Row* rows) {
  Point by_lane = identity();
#pragma nounroll
  for (u32 row = row_count; row-- > 0;) {
    double_times(by_lane, lane_count * window_bits);
    add_row(by_lane, rows[row]);
  }
  Point sum = identity();
#pragma nounroll
  for (u32 lane = lane_count; lane-- > 0;) {
    double_times(sum, window_bits);
    add_to(sum, broadcast(to_addend(by_lane), lane));
  }
  return sum;
}

}  // namespace

// Writes one element, or fails with the index of the first bad one.
KERNEL Status curve_vartime_sum(IN(count * element_bytes) const u8* elements,
                                IN(count) const Scalar* weights, u32 count, SCRATCH(row_count) Row* rows,
                                OUT(element_bytes) u8* out) {
  const Point empty = identity();
#pragma nounroll
  for (u32 row = 0; row < row_count; row++) {
#pragma nounroll
    for (Point& bucket : rows[row]) bucket = empty;
  }
  for (u32 first = 0; first < count; first += lane_count) {
    Point points;
    if (const Status status = decode(points, elements, first, count); status != Status::ok) return status;
    const Addend addends = to_addend(points);
#pragma nounroll
    for (u32 i = first; i < std::min(first + lane_count, count); i++) {
      add_weighted(rows, weights[i], broadcast(addends, i - first));
    }
  }
  encode(total(rows), out, 0, 1);
  return Status::ok;
}
