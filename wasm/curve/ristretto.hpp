// The group ristretto255 (RFC 9496), four elements at a time.
#pragma once

#include "curve/edwards.hpp"
#include "curve/sha512.hpp"

namespace curve {

// Decodes four elements of a batch, from `first` on. Fails with the index of the first one that
// is not a canonical encoding or is the identity. Only that verdict affects the time.
// `kept`, unless it is null, takes the points for a proof.
Status decode(Point& out, const u8* elements, u32 first, u32 count, Kept* kept = nullptr);

// Encodes the lanes as elements `first` on of a batch, with one square root each, so that no lane can affect
// another. `kept`, unless it is null, takes the points for a proof, and none may then be the identity.
void encode(const Point& point, u8* elements, u32 first, u32 count, Kept* kept = nullptr);

// Element derivation from 64 uniform bytes (section 4.3.4).
Point from_uniform(const Digest (&uniform)[lane_count]);

// Multiplies a batch's points by scalars and encodes the results. It multiplies by each scalar's half,
// because the encoding of a doubled point needs no root, only an inverse, which many points can share.
class Multiplier {
 public:
  // Item i takes scalars[i * step]: a step of 0 means one key for all.
  Multiplier(const Scalar* scalars, u32 step, u32 count, u8* out)
      : scalars_(scalars), step_(step), count_(count), out_(out) {}

  // Takes the next four points. The output is complete once the last have been pushed.
  void push(const Point& point);

 private:
  // The doubled point is (e / f, g / h).
  struct Doubled {
    Fe e, f, g, h;
    Mask is_identity;
    // e f g h, and the product of the same for all entries before this one.
    Fe denominator, earlier;
  };

  static constexpr u32 capacity = 32;

  void flush();
  static Fe encoding_of(const Doubled& doubled, const Fe& inverse);

  const Scalar* scalars_;
  u32 step_, count_;
  u8* out_;
  u32 written_ = 0, waiting_ = 0;
  Fe product_ = one;
  Doubled queue_[capacity];
};

}  // namespace curve
