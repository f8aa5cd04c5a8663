// The scan, which is nearly all of a sender's work: each column's pages times the selectors of their rows.
// A page is transformed as it is read, once for all the queries of a pass.
#include <algorithm>

#include "pir/page.hpp"
#include "pirsender/expanded.hpp"

namespace pir {
namespace {

using lanes::i32x4;

// 32 fields of each stream fill 13 vectors.
constexpr u32 group_fields = 32, group_bytes = plain_bits * 16;

template <u32 Field>
LANES_INLINE i32x4 field(const u8* group) {
  constexpr u32 word = plain_bits * Field / 32, low = plain_bits * Field % 32, spare = 32 - plain_bits;
  const u32x4 first = lanes::read(group + 16 * word);
  if constexpr (low <= spare)
    return (i32x4)(first << (spare - low)) >> spare;
  else
    return (i32x4)(first >> (low - spare) | lanes::read(group + 16 * word + 16) << (32 + spare - low)) >>
           spare;
}

template <u32 Field = 0>
LANES_INLINE void unpack_group(const u8* even, const u8* odd, i32x4* out) {
  const i32x4 x = field<Field>(even), y = field<Field>(odd);
  out[2 * Field] = __builtin_shufflevector(x, y, 0, 4, 1, 5);
  out[2 * Field + 1] = __builtin_shufflevector(x, y, 2, 6, 3, 7);
  if constexpr (Field + 1 < group_fields) unpack_group<Field + 1>(even, odd, out);
}

using i32x2 = i32 __attribute__((vector_size(8)));

// One block of rows of one group of lines, transformed but for the last split. The lanes are two rows.
struct Tile {
  // The padding keeps one point of different pages in different sets of the cache.
  struct : Pair {
    u8 padding[320];
  } at[block_pairs][group_lines];
};

// Adds the two lanes of each half, which are two rows, and pairs the halves.
LANES_INLINE f64x2 across(f64x2 a, f64x2 b) {
  return __builtin_shufflevector(a, b, 0, 2) + __builtin_shufflevector(a, b, 1, 3);
}

class Scanner {
 public:
  [[gnu::noinline]] void start_transform(const Fourier& fourier, const u8* even, const u8* odd, Pair& out) {
#pragma nounroll
    for (u32 group = 0; group < page_bytes / group_bytes; ++group) {
      unpack_group(even + group * group_bytes, odd + group * group_bytes,
                   reinterpret_cast<i32x4*>(integers_) + 2 * group_fields * group);
    }
    const i32x2* in = integers_;
#pragma unroll 4
    for (Complex* at = out.at; at < out.at + points / 2; ++at, ++in) {
      const auto real = [&](u32 i) { return __builtin_convertvector(in[i], f64x2); };
      Fourier::halve({real(0), real(points)}, {real(points / 2), real(points + points / 2)}, at);
    }
    fourier.middle(out);
  }

  // Makes the terms of one run of points. They are half as large again as the values, so they are made only
  // when they are about to be multiplied, and never leave the cache.
  [[gnu::noinline]] void finish_transform(const Fourier& fourier, const Tile& tile, u32 run) {
#pragma nounroll
    for (u32 pair = 0; pair < block_pairs; ++pair) {
      u32 point = run * run_points;
#pragma nounroll
      for (auto *out = terms_[pair], *end = out + run_terms; out < end; out += 4 * terms, point += 4) {
        fourier.finish(tile.at[pair], point, [out](u32 line, u32 i, Complex x) {
          out[terms * i][line] = x.re + x.im, out[terms * i + 1][line] = x.re,
                      out[terms * i + 2][line] = x.im;
        });
      }
    }
  }

  // Adds the run's terms, times one query's selectors, to its sums.
  [[gnu::noinline]] void multiply(const f64x2* selector, f64x2* sum) const {
    constexpr u32 pair_step = padded_terms * group_lines;
#pragma nounroll
    for (const f64x2 *first = terms_[0][0], *end = terms_[0][run_terms]; first < end;
         first += group_lines, sum += group_lines) {
      f64x2 a[group_lines], b[group_lines];
      for (u32 line = 0; line < group_lines; ++line) {
        a[line] = first[line] * selector[0], b[line] = first[line] * selector[1];
      }
      selector += 2;
      // Unrolled, V8 would load everything first, and spill.
#pragma nounroll
      for (const f64x2* x = first + pair_step; x < first + block_pairs * pair_step;
           x += pair_step, selector += 2) {
        for (u32 line = 0; line < group_lines; ++line) {
          a[line] += x[line] * selector[0], b[line] += x[line] * selector[1];
        }
      }
      for (u32 line = 0; line < group_lines; ++line) sum[line] += across(a[line], b[line]);
    }
  }

 private:
  // The spare term does for these what the padding does for a tile.
  static constexpr u32 padded_terms = run_terms + 1;

  f64x2 terms_[block_pairs][padded_terms][group_lines];
  i32x2 integers_[degree];
};

}  // namespace

// How many groups are transformed before they are multiplied. More of them share each selector that is
// fetched, but crowd the cache.
constexpr u32 tile_count(u32 queries) { return queries == 1 ? 2 : 4; }

// Adds `blocks` blocks of rows, from `first_block` on, to each query's sums. `buckets` holds those rows of
// each column in turn. `tiles` is working memory, which the caller keeps, since wiping it for every call is
// slow.
KERNEL void pir_scan(IN(1) const Tables* tables,
                     IN(columns * blocks * block_rows * pages * page_bytes) const u8* buckets,
                     u32 columns, u32 pages, u32 first_block, u32 blocks,
                     IN(first_block + blocks) const Selectors* const* selectors, u32 queries,
                     INOUT(queries * runs * groups_of(columns * pages)) Sums* sums,
                     INOUT(tile_count(queries)) Tile* tiles, SCRATCH(1) Scanner* scanner) {
  const u32 lines = columns * pages, groups = groups_of(lines), row_bytes = pages * page_bytes;
  for (u32 block = 0; block < blocks; ++block) {
    for (u32 first = 0; first < groups; first += tile_count(queries)) {
      const u32 end = std::min(groups, first + tile_count(queries));
      // Where the last group lacks lines, the tile keeps older ones, whose sums nobody reads.
      for (u32 line = first * group_lines; line < std::min(lines, end * group_lines); ++line) {
        const u8* page =
            buckets + (line / pages * blocks + block) * block_rows * row_bytes + line % pages * page_bytes;
        Tile& tile = tiles[line / group_lines - first];
        for (u32 pair = 0; pair < block_pairs; ++pair, page += 2 * row_bytes) {
          scanner->start_transform(tables->fourier, page, page + row_bytes,
                                   tile.at[pair][line % group_lines]);
        }
      }
      for (u32 run = 0; run < runs; ++run) {
        for (u32 group = first; group < end; ++group) {
          scanner->finish_transform(tables->fourier, tiles[group - first], run);
          for (u32 query = 0; query < queries; ++query) {
            scanner->multiply(selectors[query][first_block + block].at[run * run_terms][0],
                              sums[(query * runs + run) * groups + group].at[0]);
          }
        }
      }
    }
  }
}

}  // namespace pir
