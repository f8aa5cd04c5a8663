// What a query becomes on the sender: a selector for each row of the table, and a gate for each column bit.
#pragma once

#include "pir/request.hpp"
#include "pirsender/fourier.hpp"

namespace pir {

// The constants of both transforms.
struct Tables {
  Ring ring;
  Fourier fourier;
};

constexpr u32 block_rows = 16;
constexpr u32 block_pairs = block_rows / 2;

// The scan multiplies complex numbers in Gauss's way, with three real products that it sums apart:
//
//   x * s = (k0 - k2) + i (k0 + k1), where k = (x.re + x.im) s.re, x.re (s.im - s.re), x.im (s.re + s.im)
constexpr u32 terms = 3;

// The selectors of 16 rows, transformed, in the order in which the scan reads them. A selector encrypts 2^-13
// in the wanted row, and 0 elsewhere. The lanes are two rows, and the last index is the half of the
// ciphertext.
struct Selectors {
  f64x2 at[points * terms][block_pairs][2];
};

// The scan works through the points in short runs, which stay in cache, and through the lines in groups. A
// line is one page of each bucket of a column.
constexpr u32 run_points = 64, run_terms = run_points * terms, runs = points / run_points;
constexpr u32 group_lines = 4;

constexpr u32 groups_of(u32 lines) { return ceil_div(lines, group_lines); }

// What the scan has summed for one group of lines, at one run of points. The lanes are the halves of a
// ciphertext. A query's sums are the first run of every group, then the second, and so on.
struct Sums {
  f64x2 at[run_terms][group_lines];
};

// For each digit, transformed ciphertexts of a column bit times s, and of the bit itself, at that digit's
// scale.
struct Gate {
  Pair times_secret[gate_digits], plain[gate_digits];
};

}  // namespace pir
