// The two inner operations with nothing around them. The benchmark times its floors here.
#include "fhe/narrow.hpp"
#include "fhe/plain-field.hpp"

using namespace fhe;

// In both, `count` counts lanes.
KERNEL void fhe_repeat_butterflies(u32 count, SCRATCH(10) u32x4* state) {
  const NarrowButterfly split(state[8][0]);
  const Factors root{state[8], state[9]};
  u32x4 v[8];
  for (u32 i = 0; i < 8; ++i) v[i] = state[i];
  for (u32 done = 0; done < count; done += 16) {
    for (u32 i = 0; i < 8; i += 2) split(v[i], v[i + 1], root);
  }
  for (u32 i = 0; i < 8; ++i) state[i] = v[i];
}

KERNEL void fhe_repeat_products(u32 count, SCRATCH(10) f64x2* state) {
  const f64x2 factor = state[9];
  f64x2 v[9];
  for (u32 i = 0; i < 9; ++i) v[i] = state[i];
  for (u32 done = 0; done < count; done += 18) {
    for (f64x2& x : v) x = x * factor + factor;
  }
  for (u32 i = 0; i < 9; ++i) state[i] = v[i];
}
