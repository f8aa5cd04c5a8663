// Stands in for Clang's header in a native build. SIMDe's portable form has the same v128_t: four i32.
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>

// SIMDe's macros would split an argument at the comma between a template's arguments.
#undef wasm_i16x8_sub
#undef wasm_i32x4_dot_i16x8
#define wasm_i16x8_sub simde_wasm_i16x8_sub
#define wasm_i32x4_dot_i16x8 simde_wasm_i32x4_dot_i16x8

// The barrier of common/kernel.hpp needs a general register, which holds a vector only in Wasm.
inline v128_t opaque(v128_t value) { return value; }

using unsigned_v128_t = uint32_t __attribute__((vector_size(16)));
inline unsigned_v128_t opaque(unsigned_v128_t value) { return value; }
