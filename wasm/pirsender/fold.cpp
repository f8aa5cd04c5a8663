// Folds the columns' ciphertexts into one, pair by pair, under the encrypted bits of the wanted column.
// The choice between two is the external product of Chillotti, Gama, Georgieva and Izabachene 2016.
#include <algorithm>
#include <bit>

#include "fhe/bits.hpp"
#include "pirsender/expanded.hpp"

namespace pir {
namespace {

struct Folder {
  // Leaves `left` as it is if the gate's bit is 0, and otherwise makes it a ciphertext of what `right` holds.
  void select(const Fourier& fourier, const Gate& gate, Pair& left, const Pair& right) {
    constexpr double base = 1 << digit_bits;
    for (u32 i = 0; i < points; ++i) {
      Complex rest = fraction(right.at[i] - left.at[i]);
      for (Pair& digit : digits) {
        rest = {rest.re * base, rest.im * base};
        digit.at[i] = {nearest(rest.re), nearest(rest.im)};
        rest = rest - digit.at[i];
      }
    }
    for (Pair& digit : digits) fourier.forward(digit);
    Pair& product = digits[0];
    for (u32 i = 0; i < points; ++i) {
      Complex sum = {};
      for (u32 digit = 0; digit < gate_digits; ++digit) {
        const auto [re, im] = digits[digit].at[i];
        sum = sum + gate.times_secret[digit].at[i] * Complex{both(re[0]), both(im[0])};
        sum = sum + gate.plain[digit].at[i] * Complex{both(re[1]), both(im[1])};
      }
      product.at[i] = sum;
    }
    fourier.inverse(product);
    for (u32 i = 0; i < points; ++i) left.at[i] = fraction(left.at[i] + product.at[i]);
  }

  // Each column has `pages` nodes. A column without a right neighbour passes through.
  void fold(const Fourier& fourier, const Gate* gate, Pair* nodes, u32 columns, u32 pages, Pair* root) {
    for (u32 gap = pages, end = columns * pages; gap < end; gap *= 2, ++gate) {
      for (u32 left = 0; left + gap < end; left += 2 * gap) {
        for (u32 at = left; at < left + pages; ++at) select(fourier, *gate, nodes[at], nodes[at + gap]);
      }
    }
    std::copy_n(nodes, pages, root);
  }

  Pair digits[gate_digits];
};

}  // namespace

// Folds one query's scanned columns under the first `bits` gates.
KERNEL void pir_fold_sums(IN(1) const Tables* tables, IN(bits) const Gate* gates, u32 bits,
                          IN(runs * groups_of(columns * pages)) const Sums* sums, u32 columns,
                          u32 pages, OUT(pages) Pair* root, SCRATCH(columns * pages) Pair* nodes,
                          SCRATCH(1) Folder* folder) {
  ASSERT(columns >= 1 && columns <= 1u << bits);
  const u32 lines = columns * pages;
  for (u32 line = 0; line < lines; ++line) {
    for (u32 i = 0; i < points; ++i) {
      const Sums& run = sums[i / run_points * groups_of(lines) + line / group_lines];
      const auto k = [&](u32 term) { return run.at[i % run_points * terms + term][line % group_lines]; };
      nodes[line].at[i] = {k(0) - k(2), k(0) + k(1)};
    }
    tables->fourier.inverse(nodes[line]);
  }
  folder->fold(tables->fourier, gates, nodes, columns, pages, root);
}

// Folds the roots of earlier folds under the next `bits` gates.
KERNEL void pir_fold(IN(1) const Tables* tables, IN(bits) const Gate* gates, u32 bits,
                     IN(columns * pages) Pair* nodes, u32 columns, u32 pages, OUT(pages) Pair* root,
                     SCRATCH(1) Folder* folder) {
  ASSERT(columns >= 1 && columns <= 1u << bits);
  folder->fold(tables->fourier, gates, nodes, columns, pages, root);
}

// Rounds ciphertexts for the wire. Fails for a coefficient that is no fraction, as a broken shard could send.
KERNEL Status pir_round(IN(count) const Pair* roots, u32 count, OUT(count * answer_bytes) u8* answers) {
  fhe::BitWriter writer(answers);
  for (const Pair* root = roots; root < roots + count; ++root) {
    for (u32 half = 0; half < 2; ++half) {
      const u32 bits = half == 0 ? first_half_bits : second_half_bits;
      for (u32 i = 0; i < degree; ++i) {
        const double x = (i < points ? root->at[i].re : root->at[i - points].im)[half];
        if (!(__builtin_fabs(x) <= 1)) return failed();
        writer.put(static_cast<i32>(__builtin_rint(x * (1 << bits))) & ((1 << bits) - 1), bits);
      }
    }
  }
  return Status::ok;
}

}  // namespace pir
