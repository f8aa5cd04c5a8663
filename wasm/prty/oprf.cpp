// The OPRF of Pinkas, Rosulek, Trieu and Yanai 2020, on one shard of the band store. The receiver stored
// H1(x) at each of its digests x, and the extension gave both sides a row for each column of the store.
#include "common/blake3.hpp"
#include "prty/code.hpp"

using namespace prty;

constexpr u32 digest_bytes = 16;
constexpr u32 band_bits = 256;
// The groups of four columns whose subset sums are kept: a power of two above the 65 that a band spans.
constexpr u32 window_groups = 128;

// A digest's hash. The band and its position are those that the store's encoder takes from it.
struct Located {
  u64 band[4];
  u64 position;
  u64 start;
  // H1 is its first bytes.
  u8 target[16];
};

namespace {

void locate(const blake3::Key& key, const u8* digests, u32 count, Located* located) {
  u32x4 message[4], words[16];
  lanes::gather(digests, digest_bytes, count, message);
  blake3::hash_words<4, 16>(key, {}, message, words);
  lanes::scatter(words, sizeof(Located), count, reinterpret_cast<u8*>(located), sizeof(Located));
}

// The XORs of all subsets of each four rows, for bands that come in the order of their starts.
template <u32 Strips>
class Window {
 public:
  Window(const u8* rows, u8* memory) : rows_(rows), subsets_(reinterpret_cast<Group*>(memory)) {}

  void decode(const Located& key, u8* out) {
    const u32 shift = key.start % 4;
    u32 group = key.start / 4;
    for (next_ = std::max(next_, group); next_ <= group + band_bits / 4; ++next_) fill(next_);
    u32x4 sum[Strips] = {};
    const auto add = [&](u32 subset) {
      const u32x4* row = subsets_[group++ % window_groups][subset];
#pragma unroll
      for (u32 strip = 0; strip < Strips; ++strip) sum[strip] ^= row[strip];
    };
    u64 carry = 0;
#pragma nounroll
    for (const u64 word : key.band) {
      u64 bits = word << shift | carry;
      carry = word >> 1 >> (63 - shift);
      // Unrolled, this would spill the sum.
#pragma nounroll
      for (u32 nibble = 0; nibble < 16; ++nibble, bits >>= 4) add(bits & 15);
    }
    add(carry);
#pragma unroll
    for (u32 strip = 0; strip < Strips; ++strip) lanes::write(out + 16 * strip, sum[strip]);
  }

 private:
  using Group = u32x4[16][Strips];

  // Subset 0 stays zero.
  void fill(u32 group) {
    Group& subsets = subsets_[group % window_groups];
    for (u32 strip = 0; strip < Strips; ++strip) {
      u32x4 sums[16] = {};
#pragma unroll
      for (u32 bit = 0; bit < 4; ++bit) {
        const u32x4 part = lanes::read(rows_ + 16 * ((4 * group + bit) * Strips + strip));
#pragma unroll
        for (u32 lower = 0; lower < 1u << bit; ++lower) {
          sums[lower | 1 << bit] = sums[lower] ^ part;
          subsets[lower | 1 << bit][strip] = sums[lower | 1 << bit];
        }
      }
    }
  }

  const u8* rows_;
  Group* subsets_;
  u32 next_ = 0;
};

// The first 64 bytes of keyed BLAKE3, of four messages whose length is a multiple of 16.
void hash_messages(const blake3::Key& key, const u8* messages, u32 bytes, u32x4* words) {
  using namespace blake3::detail;
  u32x4 chain[8];
  std::copy_n(key.words, 8, chain);
  for (u32 at = 0;; at += blake3::block_bytes) {
    const u32 length = std::min(blake3::block_bytes, bytes - at);
    u32x4 block[16] = {};
    for (u32 part = 0; part < length; part += 16)
      lanes::gather(messages + at + part, bytes, 4, block + part / 4);
    const u32 flags = at == 0 ? keyed | chunk_start : keyed;
    if (at + length == bytes)
      return compress<16, 16>(chain, block, {}, lanes::splat(length), lanes::splat(flags | chunk_end | root),
                              words);
    compress<16, 8>(chain, block, {}, lanes::splat(length), lanes::splat(flags), chain);
  }
}

struct Evaluation {
  blake3::Key output_key;
  u32 value_bytes;
  u32 output_bytes;
  const u8* delta;
  const u8* digests;
  const Located* located;
  const u32* places;
  u8* outputs;
};

template <u32 Strips>
void evaluate(const Evaluation& job, Window<Strips> window, const u32* order, u32 count) {
  constexpr u32 message_bytes = digest_bytes + 16 * Strips;
  u8 messages[square_rows * message_bytes] = {};
  for (u32 first = 0; first < count; first += square_rows, order += square_rows) {
    const u32 used = std::min(square_rows, count - first);
    // Scattered reads and writes have short loops of their own, so that their cache misses overlap.
    Located keys[square_rows];
    u32 places[square_rows];
    for (u32 i = 0; i < used; ++i) {
      keys[i] = job.located[order[i]];
      places[i] = job.places[order[i]];
      lanes::write(messages + i * message_bytes, lanes::read(job.digests + order[i] * digest_bytes));
    }
    u8 targets[square_rows * 16];
    for (u32 i = 0; i < used; ++i) {
      window.decode(keys[i], messages + i * message_bytes + digest_bytes);
      lanes::write(targets + i * job.value_bytes, lanes::read(keys[i].target));
    }
    if (job.delta)
      add_codewords(targets, job.value_bytes, used, job.delta, messages + digest_bytes, message_bytes);
    // Each output replaces the start of its message.
    for (u32 i = 0; i < used; i += 4) {
      u32x4 words[16];
      hash_messages(job.output_key, messages + i * message_bytes, message_bytes, words);
      lanes::scatter(words, 16 * ceil_div(job.output_bytes, 16), 4, messages + i * message_bytes,
                     message_bytes);
    }
    for (u32 i = 0; i < used; ++i) {
      for (u32 at = 0; at < job.output_bytes; at += 16) {
        lanes::write_part(job.outputs + places[i] * job.output_bytes + at,
                          lanes::read(messages + i * message_bytes + at),
                          std::min(16u, job.output_bytes - at));
      }
    }
  }
}

}  // namespace

// H1 of each digest.
KERNEL void prty_targets(IN(blake3::key_bytes) const u8* store_key, u32 value_bytes, u32 count,
                         SECRET IN(count * digest_bytes) const u8* digests,
                         SECRET OUT(count * value_bytes) u8* targets) {
  ASSERT(value_bytes <= 16);
  const blake3::Key key(store_key);
  for (u32 first = 0; first < count; first += 4) {
    const u32 used = std::min(count - first, 4u);
    Located located[4];
    locate(key, digests + first * digest_bytes, used, located);
    for (u32 lane = 0; lane < used; ++lane)
      lanes::write_part(targets + (first + lane) * value_bytes, lanes::read(located[lane].target),
                        value_bytes);
  }
}

// H2(digest, v) of each digest, where v is the XOR of the rows that its band selects. The sender gives
// `delta`, and adds C(H1(digest)) * delta to v. Up to four rows past the store's are read, and not selected.
// Digest i's result goes to row places[i] of `outputs`.
KERNEL void prty_evaluate(IN(blake3::key_bytes) const u8* store_key,
                          IN(blake3::key_bytes) const u8* output_key, u32 value_bytes, u32 columns,
                          SECRET IN((columns + 4) * 16 * strips_for(value_bytes)) const u8* rows,
                          OPTIONAL SECRET IN(16 * strips_for(value_bytes)) const u8* delta, u32 count,
                          SECRET IN(count * digest_bytes) const u8* digests, u32 output_bytes,
                          SECRET IN(count) const u32* places, SECRET INOUT(ANY) u8* outputs,
                          SCRATCH(count) Located* located, SCRATCH(count) u32* order,
                          SCRATCH(floor_div(columns, 4) + 1) u32* cursors,
                          SCRATCH(window_groups * 16 * 16 * strips_for(value_bytes)) u8* subsets) {
  ASSERT(value_bytes >= 8 && value_bytes <= 16 && output_bytes <= 64 && columns >= band_bits);
  const blake3::Key key(store_key);
  for (u32 first = 0; first < count; first += 4)
    locate(key, digests + first * digest_bytes, std::min(count - first, 4u), located + first);

  // A counting sort by the group in which a band starts.
  for (u32 i = 0; i < count; ++i) {
    located[i].start = located[i].position % (columns - band_bits + 1);
    ++cursors[located[i].start / 4 + 1];
  }
  for (u32 group = 0; group < columns / 4; ++group) cursors[group + 1] += cursors[group];
  for (u32 i = 0; i < count; ++i) order[cursors[located[i].start / 4]++] = i;

  const Evaluation job{
      blake3::Key(output_key), value_bytes, output_bytes, delta, digests, located, places, outputs};
  if (strips_for(value_bytes) == 6) return evaluate<6>(job, {rows, subsets}, order, count);
  if (strips_for(value_bytes) == 7) return evaluate<7>(job, {rows, subsets}, order, count);
  evaluate<8>(job, {rows, subsets}, order, count);
}
