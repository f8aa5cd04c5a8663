// Tables of roots, and the number-theoretic transform with Harvey's lazy butterflies (2014).
#include "fhe/ring.hpp"

#include <algorithm>
#include <bit>

#include "fhe/transform.hpp"

namespace fhe {
namespace {

// SEAL takes the least primitive 2N-th root of unity, so its transform and ours agree.
u32 least_root(u32 degree, u32 q) {
  u32 root = 0;
  for (u32 base = 2; power_vartime(root, degree, q) != q - 1; ++base) {
    root = power_vartime(base, (q - 1) / (2 * degree), q);
  }
  const u32 square = multiply_vartime(root, root, q);
  u32 least = root;
  for (u32 i = 1; i < degree; ++i) least = std::min(least, root = multiply_vartime(root, square, q));
  return least;
}

void fill_powers(u32 root, u32 degree, u32 q, u32* table) {
  const int shift = 32 - std::countr_zero(degree);
  for (u32 i = 0, power = 1; i < degree; ++i, power = multiply_vartime(power, root, q)) {
    const u32 at = __builtin_bitreverse32(i) >> shift;
    table[at] = power;
    table[degree + at] = factor_of(power, q).quotient;
  }
}

void set_up(Modulus& modulus, u32 q, u32 degree, u32* tables) {
  modulus = {q, degree, static_cast<u32>(reinterpret_cast<u8*>(tables) - reinterpret_cast<u8*>(&modulus))};
  const u32 root = least_root(degree, q);
  fill_powers(root, degree, q, tables);
  fill_powers(invert_vartime(root, q), degree, q, tables + 2 * degree);
  if (modulus.is_narrow()) fill_narrow_tables(modulus, tables + 4 * degree);
}

// Values stay below 2q.
LANES_INLINE void join(u32x4& x, u32x4& y, Factors root, u32x4 q, u32x4 twice) {
  const u32x4 difference = x + twice - y;
  x = trim(x + y, twice);
  y = multiply_lazy(difference, root, q);
}

}  // namespace

void Modulus::forward(u32* row) const {
  const u32x4 q = splat(value), twice = q + q;
  // Values stay below 4q.
  const auto split = [&](u32x4& x, u32x4& y, Factors root) {
    const u32x4 left = trim(x, twice), right = multiply_lazy(y, root, q);
    x = left + right;
    y = left + twice - right;
  };
  transform(
      row, degree, {tables(), tables() + degree}, [&](u32 at) { return read(row + at); }, split,
      [&](u32, u32x4 x) { return trim(trim(x, twice), q); });
}

void Modulus::inverse(u32* row, u32 scale) const {
  const Roots roots{tables() + 2 * degree, tables() + 3 * degree};
  const u32x4 q = splat(value), twice = q + q;
  for (u32 g = degree / 4, *at = row; g < degree / 2; g += 4, at += 16) {
    u32x4 v[4] = {read(at), read(at + 4), read(at + 8), read(at + 12)};
    lanes::transpose(v);
    join(v[0], v[1], roots.alternate<0>(2 * g), q, twice);
    join(v[2], v[3], roots.alternate<1>(2 * g), q, twice);
    const Factors outer = roots.four(g);
    join(v[0], v[2], outer, q, twice), join(v[1], v[3], outer, q, twice);
    lanes::transpose(v);
    for (u32 i = 0; i < 4; ++i) write(at + 4 * i, v[i]);
  }
  for (u32 groups = degree / 8, gap = 4; groups >= 1; groups /= 2, gap *= 2) {
    for (u32 g = groups, *start = row; g < 2 * groups; ++g, start += 2 * gap) {
      const Factors root = roots.one(g);
      for (u32* at = start; at < start + gap; at += 4) {
        u32x4 x = read(at), y = read(at + gap);
        join(x, y, root, q, twice);
        write(at, x), write(at + gap, y);
      }
    }
  }
  const Factors factor =
      splat(factor_of(multiply_vartime(scale, invert_vartime(degree, value), value), value));
  for (u32* at = row; at < row + degree; at += 4) write(at, trim(multiply_lazy(read(at), factor, q), q));
}

// Makes a Ring and its tables. `moduli` is t and then the primes of q.
KERNEL void fhe_ring(u32 degree, IN(prime_count + 1) const u32* moduli, u32 prime_count,
                     OUT(ring_bytes(degree, prime_count)) u8* out) {
  ASSERT(std::has_single_bit(degree) && prime_count <= max_primes);
  Ring* const ring = reinterpret_cast<Ring*>(out);
  ring->degree = degree;
  ring->prime_count = prime_count;
  ring->plain_bytes = stored_bytes(moduli[0]);
  u32* tables = reinterpret_cast<u32*>(out + ring_header_bytes);
  set_up(ring->plain, moduli[0], degree, tables);
  for (u32 j = 0; j < prime_count; ++j)
    set_up(ring->primes[j], moduli[j + 1], degree, tables += table_rows * degree);
}

}  // namespace fhe
