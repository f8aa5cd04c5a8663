// Evaluates a plaintext polynomial at an encrypted point, in BGV.
//
// Exponents are written in a mixed radix r_0, r_1, ..., and the client encrypts x^(d * r_0 ... r_(l-1))
// for each place l and digit d > 0: the windowing of Chen, Laine and Rindal (2017), section 4.3.
// Place 0 is summed against the plaintexts, and each higher place against the sums below it, as in
// Paterson and Stockmeyer (1973). Nothing is relinearized, so each place adds one component.
#include "fhe/ring.hpp"

namespace fhe {
namespace {

// Rows of 64-bit sums of products modulo one prime, reduced only when they could overflow.
class Sums {
 public:
  // `memory` holds two words for each of rows * N sums.
  Sums(const Modulus& prime, u32 rows, u32* memory)
      : q_(prime.value),
        degree_(prime.degree),
        count_(rows * prime.degree),
        capacity_(~u64{0} / (u64{q_} * prime.lifted_bound()) - 1),
        sums_(reinterpret_cast<Wide*>(memory)) {}

  // Starts from the first `count` residues, and zeros after them.
  void start(const u32* residues, u32 count) {
    for (u32 i = 0; i < count; i += 4) sums_[i / 4] = widen(read(residues + i));
    std::memset(sums_ + count / 4, 0, 8 * (count_ - count));
    products_ = 0;
  }

  // Adds (f_0, ..., f_(rows-1)) times the ciphertext (c_0, c_1), as polynomials in the secret key.
  void add_product(const u32* factor, u32 rows, const u32* c0, const u32* c1) {
    const u32 added = rows == 1 ? 1 : 2;
    if (products_ + added > capacity_) fold();
    products_ += added;
    const u32 degree = degree_;
    for (u32 row = 0; row < rows; ++row, factor += degree) {
      Wide* first = sums_ + row * degree / 4;
      Wide* second = first + degree / 4;
      for (u32 i = 0; i < degree; i += 4, ++first, ++second) {
        const u32x4 f = read(factor + i);
        const Wide a = multiply_wide(f, read(c0 + i)), b = multiply_wide(f, read(c1 + i));
        first->low += a.low, first->high += a.high;
        second->low += b.low, second->high += b.high;
      }
    }
  }

  void finish(u32* residues) const {
    reduce([&](u32 i, u32x4 x) { write(residues + i, x); });
  }

 private:
  static Wide widen(u32x4 x) { return {u64x2{x[0], x[1]}, u64x2{x[2], x[3]}}; }

  template <typename Put>
  void reduce(Put put) const {
    const Multiplier multiplier(q_);
    const Wide* sums = sums_;
    for (u32 i = 0, count = count_; i < count; i += 4, ++sums) put(i, multiplier.reduce(*sums));
  }

  void fold() {
    reduce([&](u32 i, u32x4 x) { sums_[i / 4] = widen(x); });
    products_ = 0;
  }

  u32 q_, degree_, count_;
  // Products that fit beside a starting value: at least 15.
  u64 capacity_;
  u32 products_ = 0;
  Wide* sums_;
};

// The evaluation modulo one prime. It reads the plaintexts in order, lowest exponent first.
struct Evaluation {
  const Ring& ring;
  u32 prime_index;
  const u32* radices;
  const u32* powers;
  const u8* plaintext;

  // Leaves the sum over the lowest `places` places in the first places + 1 rows of `memory`.
  void sum(u32 places, u32* memory) {
    const Modulus& prime = ring.primes[prime_index];
    const u32 degree = ring.degree, words = ring.words();
    if (places == 0) {
      ring.lift(plaintext, prime, memory);
      plaintext += degree * ring.stored().bytes();
      return;
    }
    const u32* power = powers + prime_index * degree;
    for (u32 place = 0; place + 1 < places; ++place) power += (radices[place] - 1) * 2 * words;

    const u32 rows = places + 1;
    Sums sums(prime, rows, memory + rows * degree);
    u32* lower = memory + 3 * rows * degree;
    sum(places - 1, lower);
    sums.start(lower, places * degree);
    for (u32 digit = 1; digit < radices[places - 1]; ++digit, power += 2 * words) {
      sum(places - 1, lower);
      sums.add_product(lower, places, power, power + words);
    }
    sums.finish(memory);
  }
};

// Each call of `sum` takes three rows for each of its components, and the last one a row for a plaintext.
[[maybe_unused]] constexpr u32 scratch_rows(u32 places) {
  return 3 * floor_div((places + 1) * (places + 2), 2);
}

}  // namespace

// Transforms each plaintext of a stored polynomial as it goes.
KERNEL void fhe_evaluate(IN(1) const Ring* ring, IN(places) const u32* radices, u32 places,
                         u32 power_count, u32 terms,
                         IN(2 * power_count * ring->degree * ring->prime_count) const u32* powers,
                         IN(terms * ring->degree * ring->plain_bytes) const u8* polynomial,
                         OUT((places + 1) * ring->degree * ring->prime_count) u32* result,
                         SCRATCH(scratch_rows(places) * ring->degree) u32* scratch) {
  ASSERT(power_count == count_powers(radices, places) && terms == count_terms(radices, places));
  const u32 degree = ring->degree;
  for (u32 j = 0; j < ring->prime_count; ++j) {
    Evaluation{*ring, j, radices, powers, polynomial}.sum(places, scratch);
    for (u32 c = 0; c <= places; ++c) {
      std::memcpy(result + c * ring->words() + j * degree, scratch + c * degree, 4 * degree);
    }
  }
}

}  // namespace fhe
