// Names and constants follow draft-ladd-cfrg-4q, "Multiplication with Endomorphisms".
#include "fourq/endomorphisms.hpp"

namespace fourq {
namespace {

// A point of the isogenous curve, on which the endomorphisms are cheap.
struct Isogenous {
  Fe x, y, z;
};

[[gnu::noinline]] Isogenous tau(const Point& point) {
  static constexpr Fe c{"1964de2c3afad20c74dcd57cebce74c3", "c0000000000000012"};
  const auto [sum, difference] = plus_minus(square(point.x), square(point.y));
  Fe negated;
  multiply_less(negated, -(point.z + point.z), point.z, difference);
  return {c * point.x * point.y * difference, negated * sum, sum * difference};
}

[[gnu::noinline]] Point tau_dual(const Isogenous& point) {
  static constexpr Fe c{"4aa740eb230586529ecaa6d9decdf034", "7ffffffffffffff40000000000000011"};
  const auto [sum, difference] = plus_minus(square(point.y), square(point.x));
  Fe below;
  multiply_less(below, point.z + point.z, point.z, difference);
  const Fe above = c * point.x * point.y;
  return {above * sum, difference * below, sum * below, above * difference};
}

[[gnu::noinline]] Isogenous upsilon(const Isogenous& point) {
  static constexpr Fe c[] = {
      Fe{"5fffffffffffffff7", "2553a0759182c3294f65536cef66f81a"},
      Fe{"50000000000000007", "62c8caa0c50c62cf334d90e9e28296f9"},
      Fe{"f0000000000000015", "78df262b6c9b5c982c2cb7154f1df391"},
      Fe{"20000000000000003", "5084c6491d76342a92440457a7962ea4"},
      Fe{"30000000000000003", "12440457a7962ea4a1098c923aec6855"},
      Fe{"a000000000000000f", "459195418a18c59e669b21d3c5052df3"},
      Fe{"120000000000000018", "0b232a8314318b3ccd3643a78a0a5be7"},
      Fe{"180000000000000023", "3963bc1c99e2ea1a66c183035f48781a"},
      Fe{"aa00000000000000f0", "1f529f860316cbe544e251582b5d0ef0"},
      Fe{"8700000000000000bef", "0fd52e9cfe00375b014d3e48976e2505"},
  };
  const Fe yz = point.y * point.z, yy = square(point.y), zz = square(point.z);
  const Fe y4 = square(yy), yyzz = square(yz), z4 = square(zz);
  const auto quadratics = [&](const Fe& of_yz, const Fe& of_zz) {
    Fe out;
    square_less(out, carry(yy + of_zz * zz), square(of_yz * yz));
    return out;
  };
  const auto quartic = y4 + c[8] * yyzz + c[9] * z4;
  const Fe shared = quadratics(c[3], c[4]);
  return {conjugate(-(c[0] * point.x * point.y * quartic * quadratics(c[1], c[2]))),
          conjugate(c[5] * zz * shared * (y4 + c[6] * yyzz + c[7] * z4)), conjugate(yz * quartic * shared)};
}

[[gnu::noinline]] Isogenous chi(const Isogenous& point) {
  static constexpr Fe c1{"2af99e9a83d54a02edf07f4767e346ef", "de000000000000013a"};
  static constexpr Fe c2{"e40000000000000143", "21b8d07b99a81f034c7deb770e03f372"};
  static constexpr Fe c3{"60000000000000009", "4cb26f161d7d69063a6e6abe75e73a61"};
  static constexpr Fe c4{"7ffffffffffffff9fffffffffffffff6", "334d90e9e28296f9c59195418a18c59e"};
  const Fe x = conjugate(point.x), xx = square(x), zz = square(conjugate(point.z));
  const Fe g = conjugate(point.y) * (xx + c2 * zz);
  const auto h = -(xx + c4 * zz);
  return {c1 * x * zz * h, g * (xx + c3 * zz), g * h};
}

// Bits 256 to 319 of a product.
[[gnu::noinline]] u64 high_part(const scalars::Words& a, const scalars::Words& b) {
  u32 product[16] = {};
#pragma nounroll
  for (u32 i = 0; i < 8; i++) {
    u64 sum = 0;
    for (u32 j = 0; j < 8; j++) {
      sum = u64{a[i]} * b[j] + product[i + j] + (sum >> 32);
      product[i + j] = u32(sum);
    }
    product[i + 8] = u32(sum >> 32);
  }
  return load<u64>(product + 8);
}

// Babai's rounding in the lattice of the ways to write zero. An offset from that lattice makes all four
// parts positive, and the first one odd. They fit 64 bits, so everything may wrap.
std::array<u64, 4> decompose(const Scalar& scalar) {
  static constexpr i64 basis[4][4] = {
      {0x0906ff27e0a0a196, -0x1363e862c22a2da0, 0x07426031ecc8030f, -0x084f739986b9e651},
      {0x1d495bea84fcc2d4, -1, 1, 0x25dbc5bc8dd167d0},
      {0x17abad1d231f0302, 0x02c4211ae388da51, -0x2e4d21c98927c49f, 0x0a9e6f44c02ecd97},
      {0x136e340a9108c83f, 0x3122df2dc3e0ff32, -0x068a49f02aa8a9b5, -0x18d5087896de0aea}};
  static constexpr scalars::Words rounding[4] = {
      scalars::from_hex("7fc5bb5c5ea2be5dff75682ace6a6bd66259686e09d1a7d4f"),
      scalars::from_hex("38fd4b04caa6c0f8a2bd235580f468d8dd1ba1d84dd627afb"),
      scalars::from_hex("0d038bf8d0bffbaf6c42bd6c965dca9029b291a33678c203c"),
      scalars::from_hex("31b073877a22d841081cbdc3714983d8212e5666b77e7fdc0")};
  static constexpr i64 offset[4] = {0, 5, -3, 2};

  std::array<u64, 4> parts{load<u64>(&scalar)};
  for (u32 row = 0; row < 4; row++) {
    const u64 times = offset[row] - high_part(rounding[row], scalar.word);
    for (u32 i = 0; i < 4; i++) parts[i] = opaque(parts[i] + times * basis[row][i]);
  }
  const u64 is_even = opaque((parts[0] & 1) - 1);
  for (u32 i = 0; i < 4; i++) parts[i] += basis[3][i] & is_even;
  return parts;
}

}  // namespace

Images images_of(const Cleared& cleared) {
  const Isogenous point = tau(cleared.point);
  const Point phi = tau_dual(upsilon(point));
  return {cleared.point, phi, tau_dual(chi(point)), tau_dual(chi(tau(phi)))};
}

// The first part is odd, and so a sum of ±2^step. The other three are written with the same signs.
Digits::Digits(const Scalar (&scalars)[lane_count]) {
#pragma nounroll
  for (u32 lane = 0; lane < lane_count; lane++) {
    std::array<u64, 4> parts = decompose(scalars[lane]);
#pragma nounroll
    for (int step = 0; step <= step_count; step++) {
      entry[step][lane] = i32((parts[1] & 1) | (parts[2] & 1) << 1 | (parts[3] & 1) << 2);
      if (step == step_count) break;
      parts[0] >>= 1;
      const u64 negative = opaque(~parts[0] & 1);
      is_negative[step][lane] = -i32(negative);
      for (u32 i = 1; i < 4; i++) parts[i] = (parts[i] >> 1) + (parts[i] & negative);
    }
  }
}

Point multiply(const Cleared& cleared, const Digits& digits) {
  const Images images = images_of(cleared);
  edwards::Addend<Curve> table[table_entries];
  table[0] = to_addend(images[0]);
#pragma nounroll
  for (u32 bit = 0; bit < 3; bit++) {
#pragma nounroll
    for (u32 lower = 0; lower < 1u << bit; lower++) {
      Point sum = images[bit + 1];
      add_to(sum, table[lower]);
      table[lower + (1 << bit)] = to_addend(sum);
    }
  }
  Point sum = Point::identity();
  add_to(sum, look_up(table, digits.entry[Digits::step_count]), false);
#pragma nounroll
  for (int step = Digits::step_count - 1; step >= 0; step--) {
    double_times(sum, 1);
    add_to(sum, negate_if(digits.is_negative[step], look_up(table, digits.entry[step])), step == 0);
  }
  return sum;
}

}  // namespace fourq
