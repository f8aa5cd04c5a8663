// Products of polynomials modulo X^4096 + 1 in doubles, two polynomials at a time, one in each lane.
//
// Coefficients j and j + 2048 are the real and imaginary parts of coefficient j of a polynomial modulo
// X^2048 - i. The transform splits that modulus into its linear factors: once in two, and five times in four.
// Factor 1 is the whole, and factor k splits into 2k and 2k + 1.
#pragma once

#include <numbers>
#include <utility>

#include "pir/ring.hpp"

namespace pir {

using f64x2 = double __attribute__((vector_size(16)));

constexpr u32 points = degree / 2;

struct Complex {
  f64x2 re, im;
};

// Two polynomials, as coefficients or as values. The two halves of a ciphertext are one pair.
struct Pair {
  Complex at[points];
};

LANES_INLINE f64x2 both(double x) { return f64x2{x, x}; }
LANES_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
LANES_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
LANES_INLINE Complex operator*(Complex a, Complex b) {
  f64x2 crossed = a.im * b.im;
#ifdef __wasm__
  // Otherwise the compiler keeps the negative of each root too, and V8 runs out of registers on x64.
  crossed = opaque(crossed);
#endif
  return {a.re * b.re - crossed, a.re * b.im + a.im * b.re};
}
LANES_INLINE Complex times_conjugate(Complex a, Complex b) {
  return {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
}

LANES_INLINE f64x2 nearest(f64x2 x) { return __builtin_elementwise_rint(x); }

// Takes each coefficient to between -1/2 and 1/2, modulo 1.
LANES_INLINE Complex fraction(Complex x) { return {x.re - nearest(x.re), x.im - nearest(x.im)}; }

class Fourier {
 public:
  void set_up() {
    // Factor k is X^m - exp(i * angle), with angles in turns / 8192.
    u32 angles[points / 2] = {0, points};
    for (u32 k = 2; k < points / 2; ++k) {
      angles[k] = angles[k / 2] / 2 + k % 2 * degree;
      for (u32 power = 1; power <= 3; ++power) {
        const u32 angle = angles[k] / 4 * power;
        roots_[k].re[power - 1] = cosine(angle), roots_[k].im[power - 1] = cosine(angle + 3 * points);
      }
    }
  }

  // The first split, of coefficients j and j + 1024.
  LANES_INLINE static void halve(Complex low, Complex high, Complex* at) {
    const Complex turned = {(high.re - high.im) * root_half, (high.re + high.im) * root_half};
    at[0] = low + turned, at[points / 2] = low - turned;
  }

  // The splits between the first and the last.
  [[gnu::noinline]] void middle(Pair& x) const {
    Complex* at = x.at;
#pragma nounroll
    for (u32 half = 0; half < 2; ++half) {
      split<256>(at, 2 + half, 1);
      // A block of 256 points stays in the first-level cache until it is done.
#pragma nounroll
      for (u32 block = 8 + 4 * half; block < 12 + 4 * half; ++block, at += 256) {
        split<64>(at, block, 1), split<16>(at, 4 * block, 4), split<4>(at, 16 * block, 16);
      }
    }
  }

  // The last split, of points `first` to `first + 4` of several pairs, which share its roots.
  // `put(pair, i, value)` takes the values.
  template <typename Padded, u32 Pairs, typename Put>
  LANES_INLINE void finish(const Padded (&x)[Pairs], u32 first, Put put) const {
    const Powers w = powers(roots_[points / 4 + first / 4]);
#pragma nounroll
    for (u32 pair = 0; pair < Pairs; ++pair) {
      butterfly<1>(x[pair].at + first, w, [&](u32 i, Complex value) { put(pair, i, value); });
    }
  }

  void forward(Pair& x) const {
    for (Complex* at = x.at; at < x.at + points / 2; ++at) halve(at[0], at[points / 2], at);
    middle(x);
    split<1>(x.at, points / 4, points / 4);
  }

  // Gives the coefficients modulo 1.
  [[gnu::noinline]] void inverse(Pair& x) const {
    for (u32 block = 8; block < 16; ++block) {
      Complex* at = x.at + 256 * (block - 8);
      join<1>(at, 64 * block, 64), join<4>(at, 16 * block, 16), join<16>(at, 4 * block, 4),
          join<64>(at, block, 1);
    }
    join<256>(x.at, 2, 2);
    constexpr double scale = 1.0 / points, turned = root_half / points;
    for (Complex* at = x.at; at < x.at + points / 2; ++at) {
      const Complex low = at[0] + at[points / 2], high = at[0] - at[points / 2];
      at[0] = fraction({low.re * scale, low.im * scale});
      at[points / 2] = fraction({(high.re + high.im) * turned, (high.im - high.re) * turned});
    }
  }

 private:
  static constexpr double root_half = std::numbers::sqrt2 / 2;

  // w, w^2 and w^3, for the factor X^4m - w^4.
  struct Root {
    double re[3], im[3];
  };

  // Each root comes from its own Taylor series, within an eighth of a turn, so that errors do not pile up.
  static double cosine(u32 angle) {
    angle %= 2 * degree;
    if (angle > degree) angle = 2 * degree - angle;
    if (angle > points) return -cosine(degree - angle);
    const u32 odd = angle > points / 2;
    const double x = (odd ? points - angle : angle) * (std::numbers::pi / degree);
    double sum = 1;
    for (u32 term = 20 + odd; term > 1; term -= 2) sum = 1 - sum * x * x / (term * (term - 1));
    return odd ? sum * x : sum;
  }

  struct Powers {
    Complex first, second, third;
  };

  LANES_INLINE static Powers powers(const Root& root) {
    const auto power = [&](u32 i) { return Complex{both(root.re[i]), both(root.im[i])}; };
    return {power(0), power(1), power(2)};
  }

  // `put(i, value)` takes the four results.
  template <u32 Gap, typename Put>
  LANES_INLINE static void butterfly(const Complex* at, const Powers& w, Put put) {
    const Complex b = at[Gap] * w.first, d = at[3 * Gap] * w.third, c = at[2 * Gap] * w.second;
    const Complex odd_sum = b + d, odd_difference = b - d, sum = at[0] + c, difference = at[0] - c;
    put(0, sum + odd_sum), put(1, sum - odd_sum);
    put(2, Complex{difference.re - odd_difference.im, difference.im + odd_difference.re});
    put(3, Complex{difference.re + odd_difference.im, difference.im - odd_difference.re});
  }

  // Splits `count` neighbouring factors, each of 4 * Gap coefficients.
  template <u32 Gap>
  LANES_INLINE void split(Complex* at, u32 first, u32 count) const {
#pragma nounroll
    for (const Root* root = roots_ + first; root < roots_ + first + count; ++root, at += 3 * Gap) {
      const Powers w = powers(*root);
#pragma nounroll
      for (const Complex* end = at + Gap; at < end; ++at) {
        butterfly<Gap>(at, w, [&](u32 i, Complex value) { at[i * Gap] = value; });
      }
    }
  }

  // Undoes `split`, but for a factor of 4.
  template <u32 Gap>
  LANES_INLINE void join(Complex* at, u32 first, u32 count) const {
#pragma nounroll
    for (const Root* root = roots_ + first; root < roots_ + first + count; ++root, at += 3 * Gap) {
      const Powers w = powers(*root);
#pragma nounroll
      for (const Complex* end = at + Gap; at < end; ++at) {
        const Complex sum = at[0] + at[Gap], odd_sum = at[0] - at[Gap];
        const Complex difference = at[2 * Gap] + at[3 * Gap], turned = at[2 * Gap] - at[3 * Gap];
        at[0] = sum + difference, at[2 * Gap] = times_conjugate(sum - difference, w.second);
        at[Gap] = times_conjugate({odd_sum.re + turned.im, odd_sum.im - turned.re}, w.first);
        at[3 * Gap] = times_conjugate({odd_sum.re - turned.im, odd_sum.im + turned.re}, w.third);
      }
    }
  }

  Root roots_[points / 2];
};

}  // namespace pir
