#include "fourq/batch.hpp"

namespace fourq {
namespace {

// The 137 inversions of a batch cost what the affine formulas save on about this many groups.
constexpr u32 min_affine_groups = 20;
// Until the first part of the scalar has grown, a step may add a point to itself or to its negative.
constexpr int separate_steps = 3;

// The short Weierstrass form y^2 = x^3 + a x + b has the Montgomery form's y, and its x plus sum / 3.
constexpr Fe x_shift{"40000000000000260000000000000035", "250bdd40bbb9502a1deb036c2854acc2"};
constexpr Fe weierstrass_a{"27ffffffffffe85b7fffffffffffde90", "3145ed4145e41fc8ccac2ba6ff6e287a"};

class AffineBatch {
 public:
  explicit AffineBatch(std::span<Group> groups) : groups_(groups) {}

  bool multiply_by(const Digits& digits) {
    build_tables();
    for (Group& group : groups_)
      group.point = edwards::look_up(group.table, digits.entry[Digits::step_count]);
#pragma nounroll
    for (int step = Digits::step_count - 1; step >= 0; step--) {
      const auto entry = [&](const Group& group) {
        Affine found = edwards::look_up(group.table, digits.entry[step]);
        found.y = negate_if(digits.is_negative[step], found.y);
        return found;
      };
      if (step < Digits::step_count - separate_steps) {
        double_and_add(entry);
      } else {
        double_points();
        add([](Group& group) -> Affine& { return group.point; }, entry);
      }
    }
    to_edwards();
    return !wasm_v128_any_true(met_zero_);
  }

 private:
  // One division in each group, for one inversion in GF(p). `start` calls divide(). `finish` gets what the
  // group's numerator must be multiplied by.
  void divide_all(auto start, auto finish) {
    norms_ = Fp{"1"};
    for (Group& group : groups_) start(group);
    met_zero_ |= is_zero(norms_);
    Fp inverse = invert(norms_);
    for (u32 i = groups_.size(); i-- > 0;) {
      const Fp inverse_norm = inverse * groups_[i].earlier;
      multiply(inverse, inverse, groups_[i].norm);
      finish(groups_[i], inverse_norm);
    }
  }

  template <int A, int B>
  void divide(Group& group, const Complex<A>& numerator, const Complex<B>& denominator) {
    group.norm = norm(denominator);
    multiply_conjugate(group.numerator, numerator, denominator);
    group.earlier = norms_;
    multiply(norms_, norms_, group.norm);
  }

  // The third point of the line through `point` with the group's quotient as its slope, reflected.
  [[gnu::noinline]] static void follow_slope(Affine& point, const Group& group, const Fp& inverse_norm) {
    const Fe slope = group.numerator * inverse_norm, x = point.x;
    square_less(point.x, slope, group.x_sum);
    multiply_less(point.y, slope, x - point.x, point.y);
  }

  void add(auto sum_of, auto addend_of) {
    divide_all(
        [&](Group& group) {
          const Affine &sum = sum_of(group), &addend = addend_of(group);
          group.x_sum = widened<3>(sum.x + addend.x);
          divide(group, addend.y - sum.y, addend.x - sum.x);
        },
        [&](Group& group, const Fp& inverse_norm) { follow_slope(sum_of(group), group, inverse_norm); });
  }

  void double_points() {
    divide_all(
        [&](Group& group) {
          const auto& [x, y] = group.point;
          group.x_sum = widened<3>(x + x);
          divide(group, (x + x + x) * x + weierstrass_a, y + y);
        },
        [&](Group& group, const Fp& inverse_norm) { follow_slope(group.point, group, inverse_norm); });
  }

  // (P + Q) + P, without the y of P + Q (Eisenträger, Lauter and Montgomery 2003). Both slopes are negated.
  void double_and_add(auto addend_of) {
    divide_all(
        [&](Group& group) {
          const auto& [x, y] = group.point;
          const Affine addend = addend_of(group);
          group.x_sum = x + x + addend.x;
          divide(group, y - addend.y, addend.x - x);
        },
        [&](Group& group, const Fp& inverse_norm) {
          multiply(group.slope, group.numerator, inverse_norm);
          square_less(group.x_change, group.slope, group.x_sum);
        });
    divide_all([&](Group& group) { divide(group, group.point.y + group.point.y, group.x_change); },
               [&](Group& group, const Fp& inverse_norm) {
                 auto& [x, y] = group.point;
                 Fe slope;
                 multiply_less(slope, group.numerator, inverse_norm, group.slope);
                 const Fe old_x = x;
                 square_less(x, slope, x + x + group.x_change);
                 multiply_less(y, slope, x - old_x, y);
               });
  }

  // Entries 0, 1, 2 and 4 start as the four images. They wait in entries 3, 5, 6 and 7 as an Edwards x and z.
  void build_tables() {
    static constexpr u32 entry_of[4] = {0, 1, 2, 4}, spare_of[4] = {3, 5, 6, 7};
    for (Group& group : groups_) {
      const Images images = images_of(group.input);
#pragma nounroll
      for (u32 i = 0; i < 4; i++) {
        const auto [above, below] = plus_minus(images[i].z, images[i].y);
        group.table[entry_of[i]] = {montgomery_form::scale * above, below * images[i].x};
        group.table[spare_of[i]] = {images[i].x, images[i].z};
      }
    }
#pragma nounroll
    for (u32 i = 0; i < 4; i++) {
      divide_all([&](Group& group) { divide(group, group.table[entry_of[i]].x, group.table[entry_of[i]].y); },
                 [&](Group& group, const Fp& inverse_norm) {
                   const Fe quotient = group.numerator * inverse_norm;
                   const auto& [x, z] = group.table[spare_of[i]];
                   multiply_less(group.table[entry_of[i]].x, quotient, x, -x_shift);
                   multiply(group.table[entry_of[i]].y, quotient, z);
                 });
    }
    // Downwards, so that each image is used before its own entry has P added to it.
#pragma nounroll
    for (u32 image = 1; image < table_entries; image *= 2) {
#pragma nounroll
      for (u32 lower = image; lower-- > 0;) {
        for (Group& group : groups_) group.table[image + lower] = group.table[image];
        add([&](Group& group) -> Affine& { return group.table[image + lower]; },
            [&](const Group& group) -> const Affine& { return group.table[lower]; });
      }
    }
  }

  // (x / y, (x - scale) / (x + scale)), for the Montgomery form's x.
  void to_edwards() {
    using montgomery_form::scale;
    divide_all(
        [&](Group& group) {
          auto& [x, y] = group.point;
          x = carry(x - x_shift);
          divide(group, Curve::one, y * (x + scale));
        },
        [&](Group& group, const Fp& inverse_norm) {
          auto& [x, y] = group.point;
          const Fe inverse = group.numerator * inverse_norm;
          const auto [above, below] = plus_minus(x, scale);
          multiply(x, x * above, inverse);
          multiply(y, y * below, inverse);
        });
  }

  std::span<Group> groups_;
  Fp norms_;
  Mask met_zero_{};
};

}  // namespace

bool multiply_affine(std::span<Group> groups, const Digits& digits) {
  if (AffineBatch(groups).multiply_by(digits)) return true;
  // With zeros for inverses, the points would now show the scalar's digits.
  for (Group& group : groups) group.point = {Curve::zero, Curve::zero};
  return false;
}

void multiply_all(std::span<Group> groups, const Scalar& scalar) {
  const Digits digits(scalar);
  if (groups.size() >= min_affine_groups && multiply_affine(groups, digits)) return;
  for (Group& group : groups) group.point = to_affine(multiply(group.input, digits));
}

}  // namespace fourq
