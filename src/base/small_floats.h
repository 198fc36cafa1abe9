// The float formats of 4, 6 and 8 bits. An element takes one byte in memory, with its code in the low bits.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace edgeinfer {

double SmallFloatToDouble(DType dtype, uint8_t code);

// Rounds to nearest, ties to even. A value past the largest becomes the largest if `saturates` or if the format has no
// NaN, and otherwise infinity or, failing that, NaN. float8e8m0 has no sign, and rounds ties upward.
uint8_t DoubleToSmallFloat(DType dtype, double value, bool saturates = true);

}  // namespace edgeinfer
