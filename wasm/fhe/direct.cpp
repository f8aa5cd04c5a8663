// Chen, Laine and Rindal (2017) on 32-bit items, without an OPRF: permutation-based hashing (section 4.2),
// padded bins, and for each partition the polynomial whose roots are its values.
#include "bins/choices.hpp"
#include "common/chacha.hpp"
#include "fhe/interpolate.hpp"
#include "fhe/ring.hpp"
#include "fhe/tags.hpp"

namespace fhe {
namespace {

constexpr u32 feistel_rounds = 10;

// In its bin number i, an item is `value + i`. With the bin, that determines the item. None is 0.
struct Place {
  u8 bin_choices[16];
  u32 value;
};

// A pseudorandom permutation, so that items with a structure, such as a range, hash like random ones.
u32x4 permute(const blake3::Key& key, u32x4 items) {
  u32x4 left = items >> 16, right = items & 0xffff;
  for (u32 round = 0; round < feistel_rounds; ++round) {
    const u32x4 message[2] = {right, splat(round)};
    u32x4 hash;
    blake3::hash_words<2, 1>(key, {}, message, &hash);
    right = (left ^ hash) & 0xffff;
    left = message[0];
  }
  return left << 16 | right;
}

// The inverse of bins::choices: 16 bytes that choose these bins, in this order.
std::array<u32, 4> digest_choosing(std::array<u32, 3> chosen, u32 bin_count) {
  const auto [first, second, third] = chosen;
  const u32 digits[3] = {first, second - (second > first), third - (third > first) - (third > second)};
  // It starts from one half, so that rounding cannot change a digit.
  std::array<u32, 4> fraction{0, 0, 0, 1u << 31};
  for (u32 i = 3; i-- > 0;) {
    u64 rest = digits[i];
    for (u32 limb = 4; limb-- > 0; rest %= bin_count - i) {
      rest = rest << 32 | fraction[limb];
      fraction[limb] = static_cast<u32>(rest / (bin_count - i));
    }
  }
  return fraction;
}

}  // namespace

// Splits each permuted item into a quotient and a remainder by `bin_count`. The quotient picks three
// distinct bins, and the remainder shifts them, so that only the quotient needs to be stored.
KERNEL void fhe_direct_locate(IN(blake3::key_bytes) const u8* seed, u32 bin_count,
                              IN(count * id_bytes) const u8* ids, u32 count, OUT(count) Place* places) {
  const blake3::Key key(seed);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    u32x4 words[4];
    lanes::gather(ids + first * id_bytes, id_bytes, used, words);
    const u32x4 permuted = permute(key, words[0]);
    const u32x4 message[2] = {permuted / bin_count, splat(feistel_rounds)};
    blake3::hash_words<2, 4>(key, {}, message, words);
    for (u32 lane = 0; lane < used; ++lane) {
      const u32 hash[4] = {words[0][lane], words[1][lane], words[2][lane], words[3][lane]};
      auto chosen = bins::choices(reinterpret_cast<const u8*>(hash), bin_count);
      for (u32& bin : chosen) bin = (bin + permuted[lane] % bin_count) % bin_count;
      store(places[first + lane].bin_choices, digest_choosing(chosen, bin_count));
      places[first + lane].value = 3 * message[0][lane] + 1;
    }
  }
}

// Puts each item at a uniformly random free position of each of its bins. For each bundle, `cells` has
// `depth` rows of `degree` slots, in which 0 is the padding. Fails if a bin is full.
KERNEL Status fhe_direct_place(IN(count) const Place* places, u32 count, u32 degree, u32 bin_count,
                               u32 depth, SECRET IN(32) const u8* seed, INOUT(bin_count) u32* loads,
                               INOUT(ceil_div(bin_count, degree - check_slots) * depth * degree)
                                   u32* cells) {
  chacha::Generator random(seed, 0);
  const u32 span = degree - check_slots;
  for (const Place* place = places; place < places + count; ++place) {
    u32 value = place->value;
    for (const u32 bin : bins::choices(place->bin_choices, bin_count)) {
      if (loads[bin]++ >= depth) return failed();
      u32* const column = cells + bin / span * depth * degree + bin % span;
      u32 position = random.below(depth);
      while (column[position * degree] != 0) position = random.below(depth);
      column[position * degree] = value++;
    }
  }
  return Status::ok;
}

// From `count` rows of roots to count + 1 rows of coefficients, lowest first. The check slots get the
// constant 1.
KERNEL void fhe_direct_expand(u32 degree, u32 t, IN(count * degree) const u32* roots, u32 count,
                              OUT((count + 1) * degree) u32* coefficients, SCRATCH(count) double* xs,
                              SCRATCH(padded(count) + 2 * block) double* margined) {
  const PlainField field(t);
  double* const product = margined + block;
  for (u32 slot = 0; slot < degree - check_slots; ++slot) {
    for (u32 k = 0; k < count; ++k) xs[k] = roots[k * degree + slot];
    multiply_roots(field, xs, count, product);
    for (u32 k = 0; k <= count; ++k) coefficients[k * degree + slot] = field.canonical(product[count - k]);
  }
  std::fill_n(coefficients + degree - check_slots, check_slots, 1);
}

// A polynomial for fhe_evaluate: each bin's coefficients times a uniform non-zero number of its own.
// Here they add no noise, as they would if they multiplied the result.
KERNEL void fhe_direct_multiply(
    IN(1) const Ring* ring, IN(terms * ring->degree) const u32* coefficients, u32 terms,
                                SECRET IN(32) const u8* seed, OUT(terms * ring->degree * ring->plain_bytes) u8* polynomial,
    SCRATCH(ring->degree) u32* multipliers, SCRATCH(ring->degree) u32* row) {
  const u32 degree = ring->degree, t = ring->plain.value;
  chacha::Generator random(seed, 0);
  for (u32 slot = 0; slot < degree; ++slot)
    multipliers[slot] = slot < degree - check_slots ? 1 + random.below(t - 1) : 1;
  const Multiplier multiply(t);
  for (u32 k = 0; k < terms; ++k, coefficients += degree, polynomial += degree * ring->stored().bytes()) {
    for (u32 i = 0; i < degree; i += 4)
      write(row + i, multiply(read(coefficients + i), read(multipliers + i)));
    ring->encode(row, polynomial);
  }
}

}  // namespace fhe
