// The evaluation of evaluate.cpp on plaintexts that were transformed beforehand, as in Chen, Laine and Rindal
// (2017), section 6.1. The results are the same, bit for bit.
//
// After the transform every position of a row is a sum of its own. So a polynomial is kept by prime, then by
// four positions, and then by term: it is read once, in order, and the sums stay in registers.
//
// Products are 16-bit dot products, for the reason that narrow.hpp gives. A value x is held as two signed
// limbs, x_0 + 2^16 x_1, so x * c is congruent to x_0 * c + x_1 * c', where c' = 2^16 c modulo q. Both c and
// c' are split into a low and a high half, which makes two dot products.
#include <algorithm>
#include <array>
#include <bit>

#include "fhe/narrow.hpp"
#include "fhe/ring.hpp"

namespace fhe {
namespace {

using i32x4 = i32 __attribute__((vector_size(16)));
using f32x4 = float __attribute__((vector_size(16)));

constexpr u32 max_places = 4;
// Terms that are transformed together, so that they fill a cache line.
constexpr u32 line_terms = 4;
// The powers are split for this many vectors at a time. Their rows lie a power of two apart, and so would
// evict each other from the cache if each were read a vector at a time.
constexpr u32 tile = 64;

// From a signed number to its two limbs, and back.
LANES_INLINE u32x4 to_limbs(u32x4 x) { return (x + 0x8000) ^ 0x8000; }
LANES_INLINE u32x4 from_limbs(u32x4 x) { return (x ^ 0x8000) - 0x8000; }

// A signed number, low + high * 2^half_bits.
struct Halves {
  u32x4 low, high;
};

// The two components of a power, each as the halves of c in the lower limbs and those of c' in the upper.
using Power = std::array<Halves, 2>;

class Arithmetic {
 public:
  explicit Arithmetic(u32 q)
      : q_(q),
        half_bits_((std::bit_width(q) + 1) / 2),
        weight_(splat(1u << half_bits_)),
        low_scale_(f32x4{} + static_cast<float>(1.0 / q)),
        high_scale_(low_scale_ * static_cast<float>(1u << half_bits_)) {
    // What `reduce` leaves at most, and so the largest upper limb and the largest dot product.
    const u32 reduced = q / 32 * 21;
    const u32 product = (0x8000 + (reduced >> 16) + 1) << (half_bits_ - 1);
    capacity_ = std::min(((1u << 31) - 1 - reduced) / product, 32u);
    ASSERT(capacity_ >= 2);
  }

  // The products that a sum can take beside one reduced value.
  u32 capacity() const { return capacity_; }

  // At most 21/32 q in size. With 32 products the quotient is below 2^19.2, so its four roundings to 24 bits
  // move it by less than 0.15.
  LANES_INLINE u32x4 reduce(Halves x) const {
    return remainder(x.low + x.high * weight_, to_float(x.low) * low_scale_ + to_float(x.high) * high_scale_);
  }

  // In [0, q).
  LANES_INLINE u32x4 canonical(u32x4 reduced) const { return trim(reduced + q_, splat(q_)); }

  // For residues in [0, q). c' may be 1% above q / 2, for which a high sum has room: it starts from zero.
  LANES_INLINE Halves factor(u32x4 residues) const {
    const u32x4 c = centre(residues, q_), shifted = remainder(c << 16, to_float(c) * (low_scale_ * 0x1p16f));
    const i16x8 high = pair(high_half(c), high_half(shifted));
    return {(u32x4)(pair(c, shifted) - high * pair(weight_, weight_)), (u32x4)high};
  }

 private:
  LANES_INLINE static f32x4 to_float(u32x4 x) { return __builtin_convertvector((i32x4)x, f32x4); }
  LANES_INLINE static i16x8 pair(u32x4 lower, u32x4 upper) { return (i16x8)((lower & 0xffff) | upper << 16); }
  LANES_INLINE u32x4 high_half(u32x4 x) const { return (u32x4)((i32x4)(x + (weight_ >> 1)) >> half_bits_); }

  // Of a number that is known modulo 2^32, and roughly as a multiple of q. It is exact, though its parts
  // wrap.
  LANES_INLINE u32x4 remainder(u32x4 wrapped, f32x4 quotient) const {
    // Adding this leaves the nearest integer in the lowest bits.
    constexpr float rounder = 0x1.8p23f;
    return wrapped - (u32x4)(quotient + rounder) * q_ + std::bit_cast<u32>(rounder) * q_;
  }

  u32 q_, half_bits_, capacity_;
  u32x4 weight_;
  f32x4 low_scale_, high_scale_;
};

// The evaluation at four positions, modulo one prime.
struct Positions {
  const Arithmetic& arithmetic;
  const u32* radices;
  // Those of each place.
  std::array<const Power*, max_places> powers;
  const u32x4* plaintext;

  // The components of the sum over the lowest `Places` places, reduced and in limbs.
  template <u32 Places>
  LANES_INLINE std::array<u32x4, Places + 1> sum() {
    if constexpr (Places == 0) {
      return {*plaintext++};
    } else {
      // A digit adds two products to each component but the first and the last.
      const u32 run = arithmetic.capacity() / std::min(Places, 2u);
      std::array<u32x4, Places + 1> total{};
      std::ranges::copy(sum<Places - 1>(), total.begin());
      const Power* power = powers[Places - 1];
      const Power* const last = power + radices[Places - 1] - 1;
      do {
        std::array<Halves, Places + 1> sums;
        for (u32 c = 0; c <= Places; ++c) sums[c] = {from_limbs(total[c]), u32x4{}};
        const Power* const end = power + std::min<u32>(run, last - power);
        do {
          const auto lower = sum<Places - 1>();
#pragma unroll
          for (u32 i = 0; i < 2 * Places; ++i) {
            const u32 c = i / 2, part = i % 2;
            sums[c + part].low += dot(lower[c], (*power)[part].low);
            sums[c + part].high += dot(lower[c], (*power)[part].high);
          }
        } while (++power != end);
#pragma unroll
        for (u32 c = 0; c <= Places; ++c) total[c] = to_limbs(arithmetic.reduce(sums[c]));
      } while (power != last);
      return total;
    }
  }
};

template <u32 Places>
[[gnu::noinline]] void evaluate(const Ring& ring, const u32* radices, const u32* powers,
                                const u32x4* transformed, u32* result, Power* factors) {
  const u32 degree = ring.degree, words = ring.words(), count = count_powers(radices, Places);
  for (u32 j = 0; j < ring.prime_count; ++j) {
    const Arithmetic arithmetic(ring.primes[j].value);
    Positions positions{arithmetic, radices, {}, transformed};
    for (u32 first = j * degree; first < (j + 1) * degree; first += 4 * tile) {
      for (u32 i = 0; i < 2 * count; ++i) {
        for (u32 v = 0; v < tile; ++v)
          factors[v * count + i / 2][i % 2] = arithmetic.factor(read(powers + i * words + first + 4 * v));
      }
      for (u32 v = 0; v < tile; ++v) {
        for (u32 place = 0; place < Places; ++place)
          positions.powers[place] = factors + v * count + count_powers(radices, place);
        const auto total = positions.sum<Places>();
        for (u32 c = 0; c <= Places; ++c)
          write(result + c * words + first + 4 * v, arithmetic.canonical(from_limbs(total[c])));
      }
    }
    transformed = positions.plaintext;
  }
}

}  // namespace

// From a stored polynomial to what fhe_evaluate_transformed reads.
KERNEL void fhe_transform(IN(1) const Ring* ring, u32 terms,
                          IN(terms * ring->degree * ring->plain_bytes) const u8* polynomial,
                          OUT(floor_div(terms * ring->degree * ring->prime_count, 4))
                              u32x4* transformed,
                          SCRATCH(line_terms * ring->degree) u32* rows) {
  const u32 degree = ring->degree;
  for (u32 j = 0; j < ring->prime_count; ++j, transformed += terms * degree / 4) {
    const Modulus& prime = ring->primes[j];
    const u32 p = prime.value;
    const Factors one = splat(factor_of(1, p));
    for (u32 first = 0; first < terms; first += line_terms) {
      const u32 count = std::min(line_terms, terms - first);
      for (u32 k = 0; k < count; ++k)
        ring->lift(polynomial + (first + k) * degree * ring->plain_bytes, prime, rows + k * degree);
      u32x4* line = transformed + first;
      for (u32 at = 0; at < degree; at += 4, line += terms) {
        for (u32 k = 0; k < count; ++k)
          line[k] =
              to_limbs(centre(trim(multiply_lazy(read(rows + k * degree + at), one, splat(p)), splat(p)), p));
      }
    }
  }
}

KERNEL void fhe_evaluate_transformed(IN(1) const Ring* ring, IN(places) const u32* radices,
                                     u32 places, u32 power_count, u32 terms,
                                     IN(2 * power_count * ring->degree * ring->prime_count)
                                         const u32* powers,
                                     IN(floor_div(terms * ring->degree * ring->prime_count, 4))
                                         const u32x4* transformed,
                                     OUT((places + 1) * ring->degree * ring->prime_count) u32* result,
                                     SCRATCH(tile * power_count) Power* factors) {
  ASSERT(power_count == count_powers(radices, places) && terms == count_terms(radices, places));
  ASSERT(places >= 1 && places <= max_places && ring->degree % (4 * tile) == 0);
  if (places == 1) evaluate<1>(*ring, radices, powers, transformed, result, factors);
  if (places == 2) evaluate<2>(*ring, radices, powers, transformed, result, factors);
  if (places == 3) evaluate<3>(*ring, radices, powers, transformed, result, factors);
  if (places == 4) evaluate<4>(*ring, radices, powers, transformed, result, factors);
}

}  // namespace fhe
