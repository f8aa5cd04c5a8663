// The random-band oblivious key-value store (Bienstock, Patel, Seo and Yeo 2023).
//
// A key, which is a 16-byte digest and a way, hashes to a band of 256 bits at some column. Its value is
// the XOR of the columns that the band selects. Values have 8 to 16 bytes.
#include <algorithm>
#include <bit>

#include "common/blake3.hpp"

namespace switching {
namespace {

using lanes::u32x4;
using lanes::u64x2;

constexpr u32 band_bits = 256;
constexpr u32 digest_bytes = 16;

struct Band {
  u64 words[4];
};

struct Row {
  Band band;
  u64 position;

  u32 start(u32 columns) const { return position % (columns - band_bits + 1); }
};

// The rows of up to four digests.
void hash_rows(const blake3::Key& key, const u8* digests, u32 count, u32x4 ways, Row* rows) {
  u32x4 message[4], words[12];
  lanes::gather(digests, digest_bytes, count, message);
  blake3::hash_words<4, 12>(key, {ways, {}}, message, words);
  lanes::scatter(words, sizeof(Row), count, reinterpret_cast<u8*>(rows), sizeof(Row));
}

// In memory a value fills a u64 or a u64x2. The overlapping halves stay within its `width` bytes.
template <class Value>
Value read_value(const u8* from, u32 width) {
  if constexpr (sizeof(Value) == 8) {
    return load<u64>(from);
  } else {
    return Value{load<u64>(from), load<u64>(from + width - 8)};
  }
}

void write_value(u8* to, u64 value, u32) { store(to, value); }

void write_value(u8* to, u64x2 value, u32 width) {
  store<u64>(to, value[0]);
  store<u64>(to + width - 8, value[1]);
}

// The XORs of all subsets of each four columns, so that a band takes a quarter as many reads (Arlazarov,
// Dinic, Kronrod and Faradzev 1970). It starts as zeros, and has room for a band past the last column.
template <class Value>
struct Sums {
  Value (*subsets)[16];

  // From the last column to the first.
  void add(u32 column, Value value) const {
    Value* sums = subsets[column / 4];
    const u32 bit = 1 << column % 4;
    for (u32 later = 0; later < 16; later += 2 * bit) sums[later + bit] = sums[later] ^ value;
  }

  // The XOR of the columns that a band selects, from `column` on.
  Value select(const Band& band, u32 column) const {
    const u32 shift = column % 4;
    const Value(*group)[16] = subsets + column / 4;
    Value sum{};
    u64 carry = 0;
#pragma nounroll
    for (const u64 word : band.words) {
      const u64 bits = word << shift | carry;
      carry = word >> 1 >> (63 - shift);
#pragma unroll
      for (u32 nibble = 0; nibble < 16; nibble++) sum ^= group[nibble][bits >> 4 * nibble & 15];
      group += 16;
    }
    return sum ^ group[0][carry];
  }
};

constexpr u32 value_bytes(u32 width) { return width == 8 ? sizeof(u64) : sizeof(u64x2); }
[[maybe_unused]] constexpr u32 sums_bytes(u32 columns, u32 width) {
  return 4 * (columns + band_bits + 4) * value_bytes(width);
}

// Gaussian elimination, a row at a time. Each column keeps at most one band, whose first bit is its own.
template <class Value>
bool insert(Band band, u32 column, Value value, Band* pivots, Value* table) {
  auto& [a, b, c, d] = band.words;
  while (true) {
    for (; a == 0; column += 64) {
      if ((b | c | d) == 0) return false;
      a = b, b = c, c = d, d = 0;
    }
    const u32 zeros = std::countr_zero(a);
    const auto shift = [zeros](u64 low, u64 high) { return (low >> zeros) | (high << 1 << (63 - zeros)); };
    a = shift(a, b), b = shift(b, c), c = shift(c, d), d >>= zeros;
    column += zeros;
    const u64* pivot = pivots[column].words;
    if (pivot[0] == 0) break;
    a ^= pivot[0], b ^= pivot[1], c ^= pivot[2], d ^= pivot[3];
    value ^= table[column];
  }
  pivots[column] = band;
  table[column] = value;
  return true;
}

struct Store {
  blake3::Key key;
  u32 columns;
  u32 width;
};

template <class Value>
bool encode(const Store& store, const u8* digests, u32 count, u32 ways, const u8* values, Band* pivots,
            Value* table, void* scratch, u8* columns) {
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    for (u32 way = 0; way < ways; way++) {
      Row rows[4];
      hash_rows(store.key, digests + first * digest_bytes, used, lanes::splat(way), rows);
      for (u32 lane = 0; lane < used; lane++) {
        const Value value =
            read_value<Value>(values + ((first + lane) * ways + way) * store.width, store.width);
        if (!insert(rows[lane].band, rows[lane].start(store.columns), value, pivots, table)) return false;
      }
    }
  }
  const Sums<Value> sums{static_cast<Value(*)[16]>(scratch)};
  for (u32 column = store.columns; column-- > 0;) {
    u8* stored = columns + column * store.width;
    Band others = pivots[column];
    if (others.words[0] != 0) {
      others.words[0] ^= 1;
      write_value(stored, table[column] ^ sums.select(others, column), store.width);
    }
    sums.add(column, read_value<Value>(stored, store.width));
  }
  return true;
}

template <class Value>
void decode(const Store& store, const u8* columns, const u8* digests, const u8* ways, u32 count,
            void* scratch, u8* out) {
  const Sums<Value> sums{static_cast<Value(*)[16]>(scratch)};
  for (u32 column = store.columns; column-- > 0;)
    sums.add(column, read_value<Value>(columns + column * store.width, store.width));
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    u32x4 lane_ways{};
    for (u32 lane = 0; lane < used; lane++) lane_ways[lane] = ways[first + lane];
    Row rows[4];
    hash_rows(store.key, digests + first * digest_bytes, used, lane_ways, rows);
    for (u32 lane = 0; lane < used; lane++) {
      const Value value = sums.select(rows[lane].band, rows[lane].start(store.columns));
      write_value(out + (first + lane) * store.width, value, store.width);
    }
  }
}

}  // namespace

// Stores `ways` values for each digest. `encoded` starts as noise, which stays in the columns that no row
// fixes, since zeros would show where the keys are. Fails if the rows are linearly dependent.
KERNEL Status okvs_encode(IN(blake3::key_bytes) const u8* seed, u32 columns, u32 width,
                          SECRET IN(count * digest_bytes) const u8* digests, u32 count, u32 ways,
                          SECRET IN(count * ways * width) const u8* values, SCRATCH(columns) Band* pivots,
                          SCRATCH(columns * value_bytes(width)) void* table,
                          SCRATCH(sums_bytes(columns, width)) void* sums,
                          INOUT(columns * width) u8* encoded) {
  ASSERT(width >= 8 && width <= 16 && columns >= band_bits);
  const Store store{blake3::Key(seed), columns, width};
  const bool is_solved =
      width == 8
          ? encode(store, digests, count, ways, values, pivots, static_cast<u64*>(table), sums, encoded)
          : encode(store, digests, count, ways, values, pivots, static_cast<u64x2*>(table), sums, encoded);
  return is_solved ? Status::ok : failed();
}

// Reads one way of each digest.
KERNEL void okvs_decode(
    IN(blake3::key_bytes) const u8* seed, u32 columns, u32 width, IN(columns * width) const u8* encoded,
                        SECRET IN(count * digest_bytes) const u8* digests,
                        SECRET IN(count) const u8* ways, u32 count, SCRATCH(sums_bytes(columns, width)) void* sums,
                        SECRET OUT(count * width) u8* out) {
  ASSERT(width >= 8 && width <= 16 && columns >= band_bits);
  const Store store{blake3::Key(seed), columns, width};
  if (width == 8) return decode<u64>(store, encoded, digests, ways, count, sums, out);
  decode<u64x2>(store, encoded, digests, ways, count, sums, out);
}

}  // namespace switching
