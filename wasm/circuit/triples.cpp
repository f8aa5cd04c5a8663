// The AND of one plane u with `depth` planes v, by vector multiplication triples (Pinkas, Schneider and
// Zohner 2014, §3.2). Every plane has `bytes` bytes.
#include "circuit/planes.hpp"

// Makes one party's triples, and its openings: the plane of d, then those of e. For each row it was the
// sender of a random OT, with pads `zero` and `one`, and the receiver of another, where `alpha` got `chosen`.
KERNEL void circuit_open(u32 bytes, u32 depth,
                         SECRET IN(8 * bytes * ceil_div(depth, 8)) const u8* zero,
                         SECRET IN(8 * bytes * ceil_div(depth, 8)) const u8* one,
                         SECRET IN(8 * bytes * ceil_div(depth, 8)) const u8* chosen,
                         SECRET IN(bytes) const u8* alpha, IN(bytes) const u8* u,
                         IN(depth * bytes) const u8* v, SECRET OUT(depth * bytes) u8* beta,
                         SECRET OUT(depth * bytes) u8* gamma, OUT((1 + depth) * bytes) u8* openings) {
  const u32 pad = (depth + 7) / 8;
  const auto sum_with_zero = [=](const u8* pads) {
    return [=](u32 row, u32 at) -> u8 { return zero[row * pad + at] ^ pads[row * pad + at]; };
  };
  circuit::slice(bytes, depth, beta, sum_with_zero(one));
  circuit::slice(bytes, depth, gamma, sum_with_zero(chosen));

  for (u32 i = 0; i < bytes; ++i) openings[i] = alpha[i] ^ u[i];
  for (u32 plane = 0, at = 0; plane < depth; ++plane) {
    for (u32 i = 0; i < bytes; ++i, ++at) {
      gamma[at] ^= alpha[i] & beta[at];
      openings[bytes + at] = beta[at] ^ v[at];
    }
  }
}

// Only the leader adds de. The paper has both add it, which would cancel.
KERNEL void circuit_finish(u32 bytes, u32 depth, IN((1 + depth) * bytes) const u8* own,
                           IN((1 + depth) * bytes) const u8* theirs,
                           SECRET IN(bytes) const u8* alpha,
                           SECRET IN(depth * bytes) const u8* beta,
                           SECRET IN(depth * bytes) const u8* gamma, bool leader,
                           SECRET OUT(depth * bytes) u8* product) {
  for (u32 plane = 0, at = 0; plane < depth; ++plane) {
    for (u32 i = 0; i < bytes; ++i, ++at) {
      const u8 d = own[i] ^ theirs[i], e = own[bytes + at] ^ theirs[bytes + at];
      product[at] = (d & e & (0 - leader)) ^ (d & beta[at]) ^ (e & alpha[i]) ^ gamma[at];
    }
  }
}
