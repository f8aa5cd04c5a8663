// Expands one ciphertext into one for each of its first coefficients, with a single rotation key (de Castro,
// Lewi and Suh 2024, WhisPIR). Each step is a kernel of its own, to keep it short.
#include <algorithm>
#include <bit>

#include "fhe/bits.hpp"
#include "pirsender/expanded.hpp"

namespace pir {
namespace {

// b + a * s is the message, plus noise.
struct Ciphertext {
  Words a, b;
};

// Both halves of a key, transformed and weighted for Prime::add_weighted, with Shoup's quotients.
struct Key {
  struct {
    Residues value, quotient;
  } at[prime_count][2];
};

struct Switcher {
  // Adds to `out` a ciphertext of x times what the key encrypts.
  void add(const Ring& ring, const Key& key, const u64* x, Ciphertext& out) {
    // The top 52 bits, rounded and signed. Adding 2^51 lets them be reduced as two unsigned limbs.
    constexpr u32 limb_bits = switch_bits / 2, dropped = 64 - switch_bits;
    for (u32 i = 0; i < degree; ++i) {
      const u64 digit = (x[i] + (u64{1} << 63) + (1 << (dropped - 1))) >> dropped;
      low[i] = digit & ((1 << limb_bits) - 1), high[i] = digit >> limb_bits;
    }
    for (u32 j = 0; j < prime_count; ++j) {
      const Prime& prime = ring.primes[j];
      const u32x4 q = splat(prime.value), offset = q - splat((u64{1} << (switch_bits - 1)) % prime.value);
      const Factors limb = fhe::splat(fhe::factor_of((1 << limb_bits) % prime.value, prime.value));
      for (u32 i = 0; i < degree; i += 4) {
        write(digits + i, trim(multiply_lazy(read(high + i), limb, q), q) + read(low + i) + offset);
      }
      prime.forward(digits);
      for (u32 half = 0; half < 2; ++half) {
        const auto& factors = key.at[j][half];
        for (u32 i = 0; i < degree; i += 4) {
          write(product + i,
                multiply_lazy(read(digits + i), {read(factors.value + i), read(factors.quotient + i)}, q));
        }
        prime.unscaled_inverse(product);
        prime.add_weighted(product, half == 0 ? out.a : out.b);
      }
    }
  }

  Residues low, high, digits, product;
  Ciphertext spare;
};

// Turns a query's images under `count` maps into its leaves, depth first so that most of it runs in cache.
// The sum of all images keeps only the exponents that the fan-out divides, and this forms it for every shift.
void separate(Ciphertext* images, u32 count, u32 fan_out, u64* spare) {
  if (count == 1) return;
  const u32 half = count / 2;
  for (u32 k = 0; k < half; ++k) {
    const u32 shift = fan_out / count * (1 + 2 * degree / fan_out * k);
    ASSERT(shift < degree);
    for (const auto member : {&Ciphertext::a, &Ciphertext::b}) {
      u64 *x = images[k].*member, *y = images[k + half].*member;
      for (u32 i = 0; i < degree; ++i) spare[i] = x[i] - y[i], x[i] += y[i];
      // Dividing by X^shift.
      for (u32 i = shift; i < degree; ++i) y[i - shift] = spare[i];
      for (u32 i = 0; i < shift; ++i) y[degree - shift + i] = 0 - spare[i];
    }
  }
  separate(images, half, fan_out, spare), separate(images + half, half, fan_out, spare);
}

// The ciphertext of coefficient `index` of the query.
const Ciphertext& leaf(const Ciphertext* leaves, u32 fan_out, u32 index) {
  return leaves[__builtin_bitreverse32(index) >> (32 - std::countr_zero(fan_out))];
}

// Words are signed here, which keeps the rounding errors of products small.
void transform_words(const Fourier& fourier, const u64* first, const u64* second, Pair& out) {
  const auto real = [&](u32 i) {
    return f64x2{static_cast<double>(static_cast<i64>(first[i])),
                 static_cast<double>(static_cast<i64>(second[i]))} *
           0x1p-64;
  };
  for (u32 i = 0; i < points; ++i) out.at[i] = {real(i), real(i + points)};
  fourier.forward(out);
}

}  // namespace

KERNEL void pir_tables(OUT(1) Tables* tables) {
  tables->ring.set_up();
  tables->fourier.set_up();
}

// Unpacks a request's keys. Fails if a residue is out of range.
KERNEL Status pir_read_keys(IN(1) const Tables* tables, IN(seed_bytes) const u8* seed,
                            IN(key_count * key_bytes) const u8* packed, OUT(key_count) Key* keys) {
  fhe::BitReader reader(packed, key_count * key_bytes);
  for (u32 key = 0; key < key_count; ++key) {
    for (u32 j = 0; j < prime_count; ++j) {
      const u32 q = primes[j], weight = tables->ring.primes[j].unscaled_weight();
      auto& halves = keys[key].at[j];
      draw_uniform(seed, key, j, halves[0].value);
      for (u32& residue : halves[1].value) {
        residue = reader.take(prime_bits[j]);
        if (residue >= q) return failed();
      }
      for (auto& half : halves) {
        for (u32 i = 0; i < degree; ++i) {
          half.value[i] = fhe::multiply_vartime(half.value[i], weight, q);
          half.quotient[i] = fhe::factor_of(half.value[i], q).quotient;
        }
      }
    }
  }
  return Status::ok;
}

// Step 1, for `start` to `end` of the fan-out: image i is query number `index` with the rotation applied i
// times, and switched back to the key s each time. `images` starts as zeros.
KERNEL void pir_rotate(IN(1) const Tables* tables, IN(seed_bytes) const u8* seed,
                       IN(key_count) const Key* keys, IN(query_bytes) const u8* query,
                       u32 index, u32 fan_out, u32 start, u32 end, INOUT(fan_out) Ciphertext* images,
                       SCRATCH(1) Switcher* switcher) {
  ASSERT(std::has_single_bit(fan_out) && end <= fan_out);
  if (start == 0) {
    for (u32 j = 0; j < prime_count; ++j) {
      draw_uniform(seed, key_count + index, j, switcher->product);
      tables->ring.primes[j].inverse(switcher->product);
      tables->ring.primes[j].add_words(switcher->product, images->a);
    }
    fhe::BitReader reader(query, query_bytes);
    for (u64& word : images->b) word = reader.take(query_bits) << (64 - query_bits);
  }
  // The image under X -> X^(1 + step * k) is kept at k.
  const u32 rotation = rotation_power(fan_out), step = rotation - 1;
  for (u32 i = 1, power = 1; i < end; ++i) {
    const Ciphertext& from = images[power / step];
    power = power * rotation % (2 * degree);
    if (i < start) continue;
    Ciphertext& to = images[power / step];
    substitute(from.a, rotation, switcher->spare.a), substitute(from.b, rotation, to.b);
    switcher->add(tables->ring, keys[rotation_key], switcher->spare.a, to);
  }
}

// Step 2: the images become leaves, each the ciphertext of one coefficient times the fan-out.
KERNEL void pir_separate(INOUT(fan_out) Ciphertext* images, u32 fan_out, SCRATCH(degree) u64* spare) {
  separate(images, fan_out, fan_out, spare);
}

// Step 3: the selectors of the first `blocks` blocks of rows.
KERNEL void pir_selectors(IN(1) const Tables* tables, IN(fan_out) const Ciphertext* leaves,
                          u32 fan_out, u32 blocks, OUT(blocks) Selectors* selectors,
                          SCRATCH(2) Pair* halves) {
  ASSERT(blocks * block_rows <= fan_out);
  for (u32 pair = 0; pair < blocks * block_pairs; ++pair) {
    const Ciphertext &even = leaf(leaves, fan_out, 2 * pair), &odd = leaf(leaves, fan_out, 2 * pair + 1);
    transform_words(tables->fourier, even.a, odd.a, halves[0]);
    transform_words(tables->fourier, even.b, odd.b, halves[1]);
    for (u32 i = 0; i < points; ++i) {
      for (u32 half = 0; half < 2; ++half) {
        const auto [re, im] = halves[half].at[i];
        const f64x2 factors[terms] = {re, im - re, re + im};
        for (u32 term = 0; term < terms; ++term) {
          selectors[pair / block_pairs].at[terms * i + term][pair % block_pairs][half] = factors[term];
        }
      }
    }
  }
}

// Step 4: the gates of `count` column bits, from bit `first` on.
KERNEL void pir_gates(IN(1) const Tables* tables, IN(key_count) const Key* keys,
                      const Shape& shape, IN(shape.fan_out) const Ciphertext* leaves, u32 first,
                      u32 count, OUT(count) Gate* gates, SCRATCH(1) Switcher* switcher) {
  ASSERT(first + count <= shape.column_bits);
  for (u32 bit = 0; bit < count; ++bit) {
    for (u32 digit = 0; digit < gate_digits; ++digit) {
      const Ciphertext& plain = leaf(leaves, shape.fan_out, shape.rows + gate_digits * (first + bit) + digit);
      // (b, 0) has the phase b * s, and the key for s^2 adds a * s^2.
      Ciphertext& product = switcher->spare;
      std::ranges::copy(plain.b, product.a), std::ranges::fill(product.b, 0);
      switcher->add(tables->ring, keys[square_key], plain.a, product);
      transform_words(tables->fourier, product.a, product.b, gates[bit].times_secret[digit]);
      transform_words(tables->fourier, plain.a, plain.b, gates[bit].plain[digit]);
    }
  }
}

}  // namespace pir
