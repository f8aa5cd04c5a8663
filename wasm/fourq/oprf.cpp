// Kernels for the OPRF F(k, x) = hash(K, x, k H(x)) on FourQ, with the public key K = k G.
//
// The client sends B = H(x) + r G. Each side multiplies what it receives by 56, so the sender answers
// Z = k / 56^2 (56 B), and the client finds k H(x) = 56 Z - r K. See docs/internals/fourq.md.
#include "common/fixed-base.hpp"
#include "fourq/batch.hpp"
#include "fourq/hashes.hpp"

using namespace fourq;

using Table = edwards::FixedBase<Curve>;

// A blind is this many random bytes, reduced.
constexpr u32 blind_bytes = 64;
constexpr u32 digest_bytes = 32;
constexpr u32 output_bytes = 64;

namespace {

// An item enters both the map and its output by this digest. Item i is the bytes from offsets[i] to
// offsets[i + 1], counted from offsets[0].
[[gnu::noinline]] void hash_items(const u8* bytes, const u32* offsets, u32 count, u8* digests) {
  const auto offset_of = [&](u32 i) { return offsets[i] - offsets[0]; };
  blake3::hash_each(key_for("item"), bytes, offset_of, count, digests, digest_bytes);
}

Cleared hash_to_curve(const u8* digests, u32 first, u32 count) {
  return map_to_curve(from_words(read_words(digests, first, count)));
}

// Writes the first `width` bytes of each item's output.
class Outputs {
 public:
  Outputs(const u8* public_key, const u8* digests, u32 count, u32 width, u8* out)
      : key_(key_under(public_key)), digests_(digests), count_(count), width_(width), out_(out) {
    ASSERT(width <= output_bytes);
  }

  [[gnu::noinline]] void write(u32 first, const Affine& point) const {
    const std::array<Words, 2> message{read_words(digests_, first, count_), encode(point)};
    u32x4 words[16];
    blake3::hash_words<16, 16>(key_, {}, reinterpret_cast<const u32x4*>(&message), words);
    lanes::scatter(words, width_, count_ - first, out_ + first * width_, width_);
  }

 private:
  static blake3::Key key_under(const u8* public_key) {
    u8 key[blake3::key_bytes];
    blake3::hash(key_for("output"), public_key, element_bytes, key, sizeof key);
    return blake3::Key(key);
  }

  blake3::Key key_;
  const u8* digests_;
  u32 count_, width_;
  u8* out_;
};

void add_blinds(Point& sum, const Table& table, const u8* blinds, u32 first, u32 count, bool subtract) {
  Scalar scalars[lane_count];
#pragma nounroll
  for (u32 lane = 0; lane < lane_count; lane++)
    scalars[lane] = Scalar::reduce_wide(blinds + item_of_lane(first, lane, count) * blind_bytes);
  table.add_multiples(sum, scalars, subtract);
}

}  // namespace

KERNEL void fourq_public_key(SECRET IN(32) const u8* key, OUT(element_bytes) u8* public_key) {
  write_words(encode(to_affine(multiply(generator(), Digits(scalar_of(key))))), public_key, 0, 1);
}

// The table of a base for blinds: the generator, or a public key. That is not multiplied by 56, so it must
// have the order N itself, which is tested without endomorphisms.
KERNEL Status fourq_table(OPTIONAL IN(element_bytes) const u8* public_key, OUT(1) Table* table) {
  Point base = generator().point;
  if (public_key != nullptr) {
    Affine affine;
    if (wasm_v128_any_true(decode(affine, read_words(public_key, 0, 1)))) return failed();
    base = to_point(affine);
  }
  table->build(base);
  Point sum = Point::identity();
  table->add_multiples(sum, {{order}, {order}, {order}, {order}}, false);
  return edwards::status_of(is_identity(base) | ~is_identity(sum), 0);
}

// The key holder's own outputs.
KERNEL void fourq_evaluate(SECRET IN(32) const u8* key, IN(element_bytes) const u8* public_key,
                           SECRET IN(ANY) const u8* bytes, IN(count + 1) const u32* offsets,
                           u32 count, SCRATCH(count * digest_bytes) u8* digests,
                           SCRATCH(group_count(count)) Group* groups, u32 width, OUT(count * width) u8* out) {
  hash_items(bytes, offsets, count, digests);
  for (u32 first = 0; first < count; first += lane_count)
    groups[first / lane_count].input = hash_to_curve(digests, first, count);
  multiply_all({groups, group_count(count)}, scalar_of(key));
  const Outputs writer(public_key, digests, count, width, out);
  for (u32 first = 0; first < count; first += lane_count)
    writer.write(first, groups[first / lane_count].point);
}

// H(x) + r G. H(x) has the order N, so that nothing of x is left in the sum's torsion.
KERNEL void fourq_blind(IN(1) const Table* generator_table, SECRET IN(ANY) const u8* bytes,
                        IN(count + 1) const u32* offsets, u32 count,
                        SECRET IN(count * blind_bytes) const u8* blinds,
                        SECRET OUT(count * digest_bytes) u8* digests,
                        OUT(count * element_bytes) u8* out, OPTIONAL OUT(count) Kept* kept) {
  hash_items(bytes, offsets, count, digests);
  for (u32 first = 0; first < count; first += lane_count) {
    Point sum = hash_to_curve(digests, first, count).point;
    add_blinds(sum, *generator_table, blinds, first, count, false);
    const Affine affine = to_affine(sum);
    write_words(encode(affine), out, first, count);
    if (kept != nullptr) edwards::keep<Curve>(affine.x, affine.y, kept, first, count);
  }
}

// Fails with the index of the first bad element, before the key has met any.
KERNEL Status fourq_blind_evaluate(SECRET IN(32) const u8* key,
                                   IN(count * element_bytes) const u8* blinded, u32 count,
                                   SCRATCH(group_count(count)) Group* groups,
                                   OUT(count * element_bytes) u8* out,
                                   OPTIONAL OUT(count) Kept* kept) {
  for (u32 first = 0; first < count; first += lane_count) {
    const Status status = receive(groups[first / lane_count].input, blinded, first, count, kept);
    if (status != Status::ok) return status;
  }
  multiply_all({groups, group_count(count)}, scalar_of(key) * one_56th * one_56th);
  for (u32 first = 0; first < count; first += lane_count)
    write_words(encode(groups[first / lane_count].point), out, first, count);
  return Status::ok;
}

// Fails with the index of the first bad element. A sender that guesses x can make 56 Z - r K the identity, so
// that is hashed like any other point: an error, or an effect on the other items, would confirm the guess.
KERNEL Status fourq_finalize(IN(element_bytes) const u8* public_key, IN(1) const Table* key_table,
                             SECRET IN(count * digest_bytes) const u8* digests,
                             SECRET IN(count * blind_bytes) const u8* blinds,
                             IN(count * element_bytes) const u8* evaluated, u32 count, u32 width,
                             OUT(count * width) u8* out, OPTIONAL OUT(count) Kept* kept) {
  const Outputs writer(public_key, digests, count, width, out);
  for (u32 first = 0; first < count; first += lane_count) {
    Cleared reply;
    const Status status = receive(reply, evaluated, first, count, kept);
    if (status != Status::ok) return status;
    add_blinds(reply.point, *key_table, blinds, first, count, true);
    writer.write(first, to_affine(reply.point));
  }
  return Status::ok;
}
