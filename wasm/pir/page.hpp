// A page of the table is a polynomial: 4,096 signed coefficients of 13 bits. Its 32-bit words are dealt out
// to four bit streams, and coefficient 4j + i is field j of stream i, so that a vector holds four
// coefficients.
#pragma once

#include "common/kernel.hpp"

namespace pir {

constexpr u32 plain_bits = 13;
constexpr u32 page_bytes = 4096 * plain_bits / 8;

}  // namespace pir
