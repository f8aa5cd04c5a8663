// OT extension over a code C. For row i the receiver, with input x, holds t_i, and the sender holds
// q_i = t_i ^ (C(x) & s). The output at input y is H(i, q_i ^ (C(y) & s)), which is H(i, t_i) if y = x.
#include <algorithm>

#include "bins/choices.hpp"
#include "bins/rows.hpp"
#include "ot/codes.hpp"
#include "ot/tile.hpp"

using namespace ot;

namespace {

// Rows are at most four vectors long, and the last may be half used.
struct Row {
  template <typename Code>
  static constexpr u32 length = (Code::words + 3) / 4;

  template <typename Code>
  LANES_INLINE static Row read(const u8* from) {
    Row row{};
    for (u32 v = 0; v < Code::words / 4; ++v) row.parts[v] = lanes::read(from + 16 * v);
    if constexpr (Code::words % 4 != 0) row.parts[3] = (u32x4)lanes::u64x2{load<u64>(from + 48), 0};
    return row;
  }

  template <typename Code>
  LANES_INLINE void write(u8* to) const {
    for (u32 v = 0; v < Code::words / 4; ++v) lanes::write(to + 16 * v, parts[v]);
    if constexpr (Code::words % 4 != 0) store(to + 48, ((lanes::u64x2)parts[3])[0]);
  }

  u32x4 parts[4];
};

// Four rows, `stride` rows apart, as vectors of like words.
template <typename Code>
LANES_INLINE void to_words(const Row* rows, u32 stride, u32x4* words) {
  for (u32 v = 0; v < Row::length<Code>; ++v) {
    for (u32 lane = 0; lane < 4; ++lane) words[4 * v + lane] = rows[lane * stride].parts[v];
    lanes::transpose(words + 4 * v);
  }
}

// The rows of a tile whose column c is the stream of seed c.
template <typename Code>
void expand_rows(const u8* seeds, u32 tile, u32 count, Strip& strip, Row* rows) {
  constexpr u32 columns = 32 * Code::words;
  for (u32 first = 0; first < columns; first += 128) {
    for (u32 c = 0; c < std::min(128u, columns - first); ++c) {
      Column column;
      column.expand(seeds + (first + c) * seed_bytes, tile);
      strip.set(c, column);
    }
    for (u32 i = 0; i < count; i += 128) {
      strip.write_rows(i / 128, reinterpret_cast<u8*>(&rows[i].parts[first / 128]), sizeof(Row));
    }
  }
}

// An empty bin holds zeros, under the hash index 3 that no key has.
void gather_digests(const u8* digests, const u32* entries, u32 count, u8* out) {
  static constexpr u8 zeros[16] = {};
  const auto source = [&](u32 entry) {
    return entry == bins::none ? zeros : digests + 16 * bins::item_of(entry);
  };
  for (u32 i = 0; i < count; ++i) lanes::write(out + 16 * i, lanes::read(source(entries[i])));
}

// The public keys of a run: the code's, then the hash's.
struct Keys {
  explicit Keys(const u8* bytes) : code(bytes), hash(bytes + blake3::key_bytes) {}
  blake3::Key code;
  blake3::Key hash;
};

// H, tweaked by the row's number and the hash index.
template <typename Code>
LANES_INLINE void finish(const Keys& keys, u32x4 row, u32x4 hash_index, const u32x4* words, u32 count,
                         u32 bytes, u8* out, u32 stride) {
  u32x4 hash[16];
  if (bytes <= 16) {
    blake3::hash_words<Code::words, 4>(keys.hash, {row, hash_index}, words, hash);
  } else {
    blake3::hash_words<Code::words, 16>(keys.hash, {row, hash_index}, words, hash);
  }
  lanes::scatter(hash, bytes, count, out, stride);
}

// The sender's evaluation of each input at `Ways` rows, which locate(i, rows) names in order of hash index.
template <typename Code, u32 Ways, typename Locate>
void evaluate(const u8* key_bytes, const u8* secret, const u8* matrix, u32 first_row, const u8* inputs,
              u32 count, u32 bytes, u8* out, Locate locate) {
  // Rows are fetched a group at a time, so that their cache misses overlap.
  constexpr u32 group = 64;
  const Keys keys(key_bytes);
  u32 numbers[group * Ways] = {};
  Row rows[group * Ways] = {};
  for (u32 first = 0; first < count; first += group) {
    const u32 size = std::min(group, count - first);
    for (u32 i = 0; i < size; ++i) locate(first + i, numbers + i * Ways);
    for (u32 i = 0; i < size * Ways; ++i) {
      const u8* row = matrix + numbers[i] * (4 * Code::words);
      bins::touch(row), bins::touch(row + 4 * Code::words - 1);
    }
    for (u32 i = 0; i < size * Ways; ++i) rows[i] = Row::read<Code>(matrix + numbers[i] * (4 * Code::words));
    for (u32 i = 0; i < size; i += 4) {
      const u32 used = std::min(4u, size - i);
      u32x4 codeword[16];
      Code::encode(keys.code, inputs + (first + i) * Code::input_bytes, used, codeword);
      for (u32 w = 0; w < Code::words; ++w) codeword[w] &= load<u32>(secret + 4 * w);
      for (u32 way = 0; way < Ways; ++way) {
        const u32 at = i * Ways + way;
        const u32x4 row = {numbers[at], numbers[at + Ways], numbers[at + 2 * Ways], numbers[at + 3 * Ways]};
        u32x4 words[16];
        to_words<Code>(rows + at, Ways, words);
        for (u32 w = 0; w < Code::words; ++w) words[w] ^= codeword[w];
        finish<Code>(keys, row + first_row, lanes::splat(way), words, used, bytes,
                     out + (first * Ways + at) * bytes, Ways * bytes);
      }
    }
  }
}

}  // namespace

// Gives the corrections t ^ u ^ C(x), where t and u are the rows of the two sets of seeds, and the outputs.
// With the `entries` of a cuckoo table, each names its row's digest among `inputs`, and its hash index.
KERNEL void ot_code_receive(u32 row_bytes, IN(2 * blake3::key_bytes) const u8* key_bytes,
                            SECRET IN(8 * row_bytes * seed_bytes) const u8* zero,
                            SECRET IN(8 * row_bytes * seed_bytes) const u8* one, u32 tile,
                            SECRET IN(ANY) const u8* inputs,
                            SECRET OPTIONAL IN(count) const u32* entries, u32 count, u32 bytes,
                            OUT(count * row_bytes) u8* corrections,
                            SECRET OUT(count * bytes) u8* outputs, SCRATCH(tile_rows) Row* t,
                            SCRATCH(tile_rows) Row* u) {
  ASSERT(bytes <= blake3::block_bytes);
  const Keys keys(key_bytes);
  Strip strip;
  u8 digests[16 * tile_rows];
  with_code(row_bytes, [&]<typename Code>(Code) {
    for (u32 first = 0; first < count; first += tile_rows, ++tile) {
      const u32 size = std::min(tile_rows, count - first);
      if (entries) gather_digests(inputs, entries + first, size, digests);
      const u8* x = entries ? digests : inputs + first * Code::input_bytes;
      expand_rows<Code>(zero, tile, size, strip, t);
      expand_rows<Code>(one, tile, size, strip, u);
      for (u32 i = 0; i < size; i += 4) {
        const u32 used = std::min(4u, size - i), at = first + i;
        u32x4 words[16], hash_index{};
        Code::encode(keys.code, x + i * Code::input_bytes, used, words);
        for (u32 v = 0; v < Row::length<Code>; ++v) lanes::transpose(words + 4 * v);
        for (u32 lane = 0; lane < used; ++lane) {
          Row row;
          for (u32 v = 0; v < Row::length<Code>; ++v) {
            row.parts[v] = t[i + lane].parts[v] ^ u[i + lane].parts[v] ^ words[4 * v + lane];
          }
          row.write<Code>(corrections + (at + lane) * row_bytes);
        }
        if (entries) {
          const auto entry = [&](u32 lane) { return lane < used ? entries[at + lane] : 0; };
          hash_index = u32x4{entry(0), entry(1), entry(2), entry(3)} & 3;
        }
        to_words<Code>(t + i, 1, words);
        finish<Code>(keys, u32x4{0, 1, 2, 3} + (tile * tile_rows + i), hash_index, words, used, bytes,
                     outputs + at * bytes, bytes);
      }
    }
  });
}

// Gives the rows q from the seeds that s chose, and the receiver's corrections.
KERNEL void ot_code_send(u32 row_bytes, SECRET IN(8 * row_bytes * seed_bytes) const u8* seeds,
                         SECRET IN(row_bytes) const u8* secret, u32 tile,
                         IN(count * row_bytes) const u8* corrections, u32 count,
                         SECRET OUT(count * row_bytes) u8* matrix, SCRATCH(tile_rows) Row* rows) {
  Strip strip;
  with_code(row_bytes, [&]<typename Code>(Code) {
    const Row s = Row::read<Code>(secret);
    for (u32 first = 0; first < count; first += tile_rows, ++tile) {
      const u32 size = std::min(tile_rows, count - first);
      expand_rows<Code>(seeds, tile, size, strip, rows);
      for (u32 i = 0; i < size; ++i) {
        Row row = Row::read<Code>(corrections + (first + i) * row_bytes);
        for (u32 v = 0; v < Row::length<Code>; ++v)
          row.parts[v] = rows[i].parts[v] ^ (row.parts[v] & s.parts[v]);
        row.write<Code>(matrix + (first + i) * row_bytes);
      }
    }
  });
}

// Evaluates input i at rows[i], with hash index 0. Fails, and does nothing, if a row is not in the matrix.
KERNEL Status ot_code_evaluate(u32 row_bytes, IN(2 * blake3::key_bytes) const u8* keys,
                               SECRET IN(row_bytes) const u8* secret,
                               SECRET IN(row_count * row_bytes) const u8* matrix, u32 first_row,
                               u32 row_count,
                               SECRET IN(count * input_bytes_of(row_bytes)) const u8* inputs,
                               u32 count, u32 bytes, SECRET OUT(count * bytes) u8* out,
                               SECRET IN(count) const u32* rows) {
  ASSERT(bytes <= blake3::block_bytes);
  if (std::any_of(rows, rows + count, [&](u32 row) { return row >= row_count; })) return failed();
  with_code(row_bytes, [&]<typename Code>(Code) {
    evaluate<Code, 1>(keys, secret, matrix, first_row, inputs, count, bytes, out,
                      [&](u32 i, u32* row) { *row = rows[i]; });
  });
  return Status::ok;
}

// Evaluates each digest at its three cuckoo bins, with hash indexes 0, 1 and 2.
KERNEL void ot_code_evaluate_choices(u32 row_bytes, IN(2 * blake3::key_bytes) const u8* keys,
                                     SECRET IN(row_bytes) const u8* secret,
                                     SECRET IN(row_count * row_bytes) const u8* matrix, u32 first_row,
                                     u32 row_count, SECRET IN(16 * count) const u8* digests, u32 count,
                                     u32 bytes, SECRET OUT(3 * count * bytes) u8* out) {
  ASSERT(bytes <= blake3::block_bytes);
  with_code(row_bytes, [&]<typename Code>(Code) {
    if constexpr (Code::input_bytes == 16) {
      evaluate<Code, 3>(keys, secret, matrix, first_row, digests, count, bytes, out,
                        [&](u32 i, u32* rows) { store(rows, bins::choices(digests + 16 * i, row_count)); });
    }
  });
}
