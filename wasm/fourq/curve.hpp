// FourQ: the curve -x^2 + y^2 = 1 + d x^2 y^2 over GF(p^2), with 392 N points for a prime N.
// Constants and the encoding are those of draft-ladd-cfrg-4q.
#pragma once

#include "common/edwards.hpp"
#include "common/scalar.hpp"
#include "fourq/field.hpp"

namespace fourq {

using edwards::element_bytes, edwards::item_of_lane, edwards::lane_count;

inline constexpr scalars::Words order =
    scalars::from_hex("29cbc14e5e0a72f05397829cbc14e5dfbd004dfe0f79992fb2540ec7768ce7");
using Scalar = scalars::Scalar<order>;

struct Curve {
  using Fe = fourq::Fe;
  using Sum = Complex<2>;
  using Scalar = fourq::Scalar;
  static constexpr u32 scalar_bits = 246;
  static constexpr Fe zero{"0"}, one{"1"}, half{"40000000000000000000000000000000"};
  static constexpr Fe d{"e40000000000000142", "5e472f846657e0fcb3821488f1fc0c8d"};
  static constexpr Fe two_d{"1c80000000000000284", "3c8e5f08ccafc1f967042911e3f8191b"};
};

// Any point of the curve.
using Point = edwards::Point<Curve>;
using Kept = edwards::Kept<Curve>;

struct Affine {
  Fe x, y;
};

// A point of order N. Only such a point may meet an endomorphism or the affine formulas.
struct Cleared {
  Point point;
};

Cleared generator();
Point to_point(const Affine& affine);
// Each lane takes its own inverse, so no point can affect another.
Affine to_affine(const Point& point);
Mask is_identity(const Point& point);

void double_times(Point& point, int times);

// The order of every point divides 56 N.
Point times_56(const Point& point);
// The inverse of 56 modulo N.
inline constexpr Scalar one_56th{
    scalars::from_hex("bf112a8ad278e8dcebd930835bcd3f6c8493adadfd9997b5785bb146b03b")};

// y, with the sign of x in the top bit.
Words encode(const Affine& affine);

// Entries `first` on of a batch of 32-byte entries, one in each lane.
Words read_words(const u8* entries, u32 first, u32 count);
void write_words(const Words& words, u8* entries, u32 first, u32 count);

// Returns the lanes that are not the canonical encoding of a point of the curve.
Mask decode(Affine& out, const Words& words);

// Decodes four elements of a peer's batch, and multiplies them by 56. It fails with the index of the first
// one that does not decode, or has a small order. Only that verdict affects the time.
// `kept`, unless it is null, takes the points as they came.
Status receive(Cleared& out, const u8* elements, u32 first, u32 count, Kept* kept);

// Elligator 2, and then times 56. The few inputs that give a small order cannot be found through a hash.
Cleared map_to_curve(const Fe& u);

// The same curve as y^2 = x^3 + sum x^2 + scale^2 x, where x = scale (1 + Y) / (1 - Y) and y = x / X for
// the Edwards point (X, Y). In RFC 9380's names for the Montgomery form, sum is J / K and scale is 1 / K.
namespace montgomery_form {
// (d - 1) / 2 and -(d + 1) / 4.
inline constexpr Fe sum{"400000000000007200000000000000a0", "6f2397c2332bf07e59c10a4478fe0646"};
inline constexpr Fe scale{"1fffffffffffffc6ffffffffffffffaf", "486e341ee66a07c0d31f7addc380fcdc"};
inline constexpr Fe scale_squared{"8000000000047d18000000000006591", "4a7567c094ab81a24d7d9193f3b1931e"};
}  // namespace montgomery_form

}  // namespace fourq
