// The one group kernel that other kernels build on.
#pragma once

#include "curve/ristretto.hpp"

// Multiplies element i by scalars[i * step]. Fails with the index of the first bad element.
KERNEL Status curve_multiply(const u8* elements, u32 count, const curve::Scalar* scalars, u32 step, u8* out,
                             curve::Kept* kept);
