// Exact conversions of the two 16-bit float formats, without relying on the compiler's or the CPU's support.
#pragma once

#include <cstdint>

namespace edgeinfer {

double Float16ToDouble(uint16_t bits);
double Bfloat16ToDouble(uint16_t bits);

// Round to nearest, ties to even.
uint16_t DoubleToFloat16(double value);
uint16_t DoubleToBfloat16(double value);

}  // namespace edgeinfer
