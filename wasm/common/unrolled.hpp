// Loops that the compiler must unroll, for arithmetic whose operands are to stay in registers.
#pragma once

#include <utility>

#define INLINE __attribute__((always_inline))

// Calls step(i) for each i below Count, with i a constant.
template <int Count>
INLINE inline void unrolled(auto step) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      INLINE { (step(std::integral_constant<int, I>{}), ...); }(std::make_integer_sequence<int, Count>{});
}
