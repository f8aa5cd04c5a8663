// Kernels for the batched proof that one scalar, k / 56, takes 56 G to K, and each cleared request to its
// cleared reply. It is Chaum and Pedersen's, on M and Z: the same random sum of the requests and of the
// replies.
#include "common/weighted-sum.hpp"
#include "fourq/endomorphisms.hpp"
#include "fourq/hashes.hpp"

using namespace fourq;

constexpr u32 seed_bytes = 32;
// A weight has 127 bits, so a false batch passes with a chance of 2^-127 for each seed that is tried.
constexpr u32 weight_bytes = 16;

struct Proof {
  Scalar challenge, response;
};

namespace {

// Adds up the encoded parts of a sum and multiplies by 56, in every lane. A random sum is no small point.
[[nodiscard]] bool add_parts(Cleared& sum, const u8* parts, u32 count) {
  sum.point = Point::identity();
  for (u32 i = 0; i < count; i++) {
    Cleared part;
    if (receive(part, parts + i * element_bytes, 0, 1, nullptr) != Status::ok) return false;
    add_to(sum.point, to_addend(part.point));
  }
  return !wasm_v128_any_true(is_identity(sum.point));
}

// One point from each of four values, in their own lanes.
Point by_lane(const Point& first, const Point& second, const Point& third, const Point& fourth) {
  const Mask even = wasm_i32x4_const(-1, 0, -1, 0);
  return blend(wasm_i32x4_const(-1, -1, 0, 0), blend(even, first, second), blend(even, third, fourth));
}

// The lanes hold M, Z and the commitments on 56 G and on M. The seed covers K.
Scalar challenge_of(const u8* seed, const Point& points) {
  u8 transcript[seed_bytes + lane_count * element_bytes], digest[32];
  std::memcpy(transcript, seed, seed_bytes);
  write_words(encode(to_affine(points)), transcript + seed_bytes, 0, lane_count);
  blake3::hash(key_for("transcript"), transcript, sizeof transcript, digest, sizeof digest);
  return hash_to_scalar("challenge", digest);
}

}  // namespace

// Hashes K, all requests and all replies. Every weight depends on all of them, so that a sender cannot search
// for false replies one by one whose errors cancel.
KERNEL void fourq_proof_seed(IN((1 + 2 * count) * element_bytes) const u8* elements, u32 count,
                             OUT(seed_bytes) u8* seed) {
  blake3::hash(key_for("batch"), elements, (1 + 2 * count) * element_bytes, seed, seed_bytes);
}

// The part of M or Z that comes from position `first` on. Its time depends on the weights, which are public.
KERNEL void fourq_vartime_sum(IN(seed_bytes) const u8* seed, u32 first,
                              IN(count) const Kept* points, u32 count,
                              SCRATCH(count * weight_bytes) u8* weights, OUT(element_bytes) u8* out) {
  const blake3::Key key(seed);
  for (u32 i = 0; i < count; i += lane_count) {
    u32x4 words[4] = {};
    blake3::hash_words<1, 4>(key, blake3::consecutive(first + i), words, words);
    words[3] &= 0x7fffffff;
    lanes::scatter(words, weight_bytes, count - i, weights + i * weight_bytes, weight_bytes);
  }
  write_words(encode(to_affine(edwards::WeightedSum<Curve, weight_bytes>::of(points, weights, count))), out,
              0, 1);
}

// `random` becomes the nonce. It is reduced, not cut short: a biased nonce would give the key away.
KERNEL Status fourq_prove(SECRET IN(32) const u8* key, SECRET IN(64) const u8* random,
                          IN(seed_bytes) const u8* seed,
                          IN(count * element_bytes) const u8* request_parts, u32 count, OUT(1) Proof* proof) {
  Cleared m;
  if (!add_parts(m, request_parts, count)) return failed();
  const Scalar secret = scalar_of(key) * one_56th, nonce = Scalar::reduce_wide(random);
  const Cleared bases{by_lane(m.point, m.point, times_56(generator().point), m.point)};
  proof->challenge = challenge_of(seed, multiply(bases, Digits({Scalar{{1}}, secret, nonce, nonce})));
  proof->response = nonce - proof->challenge * secret;
  return Status::ok;
}

// `public_key` must have passed fourq_table.
KERNEL Status fourq_verify(IN(element_bytes) const u8* public_key, IN(seed_bytes) const u8* seed,
                           IN(count * element_bytes) const u8* request_parts,
                           IN(count * element_bytes) const u8* reply_parts, u32 count,
                           IN(1) const Proof* proof) {
  const auto& [c, s] = *proof;
  Affine key;
  Cleared m, z;
  if (wasm_v128_any_true(decode(key, read_words(public_key, 0, 1)))) return failed();
  if (!add_parts(m, request_parts, count) || !add_parts(z, reply_parts, count)) return failed();
  // A product is below N, so this refuses a response that is not. The last comparison does so for c.
  if ((s * Scalar{{1}}).word != s.word) return failed();

  const Cleared bases{by_lane(to_point(key), z.point, times_56(generator().point), m.point)};
  Point terms = multiply(bases, Digits({c, c, s, s}));
  add_to(terms, to_addend(by_lane(terms, terms, broadcast(lane_of(terms, 0)), broadcast(lane_of(terms, 1)))));
  return challenge_of(seed, by_lane(m.point, z.point, terms, terms)).word == c.word ? Status::ok : failed();
}
