// Numbers modulo t, as a table stores them: signed, in two bytes where they fit, and else in four.
#pragma once

#include "fhe/modular.hpp"

namespace fhe {

// Takes residues modulo t to their least representatives, in two's complement.
LANES_INLINE u32x4 centre(u32x4 x, u32 t) {
  using i32x4 = i32 __attribute__((vector_size(16)));
  return x - ((u32x4)((i32x4)x > (i32x4)splat(t / 2)) & splat(t));
}

constexpr u32 stored_bytes(u32 t) { return t < (1u << 16) ? 2 : 4; }

class Stored {
 public:
  explicit Stored(u32 t) : is_short_(stored_bytes(t) == 2) {}

  u32 bytes() const { return is_short_ ? 2 : 4; }

  LANES_INLINE u32 one(const u8* from, u32 index) const {
    return is_short_ ? load<i16>(from + 2 * index) : load<u32>(from + 4 * index);
  }

  LANES_INLINE static u32x4 four_short(const u8* from, u32 index) {
    return __builtin_convertvector(load<i16x4>(from + 2 * index), u32x4);
  }

  LANES_INLINE u32x4 four(const u8* from, u32 index) const {
    return is_short_ ? four_short(from, index) : load<u32x4>(from + 4 * index);
  }

  LANES_INLINE void put(u8* to, u32 index, u32 value) const {
    is_short_ ? store(to + 2 * index, static_cast<i16>(value)) : store(to + 4 * index, value);
  }

  LANES_INLINE void put(u8* to, u32 index, u32x4 values) const {
    is_short_ ? store(to + 2 * index, __builtin_convertvector(values, i16x4)) : store(to + 4 * index, values);
  }

 private:
  using i16 = std::int16_t;
  using i16x4 = i16 __attribute__((vector_size(8)));

  bool is_short_;
};

}  // namespace fhe
