#include "base/float16.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace edgeinfer {
namespace {

constexpr int kSignBit = 0x8000;

uint16_t Encode(double value, int mantissa_bits) {
  const int exponent_bits = 15 - mantissa_bits;
  const int infinity = ((1 << exponent_bits) - 1) << mantissa_bits;
  const int sign = std::signbit(value) ? kSignBit : 0;
  if (std::isnan(value)) return static_cast<uint16_t>(sign | infinity | 1 << (mantissa_bits - 1));
  if (std::isinf(value)) return static_cast<uint16_t>(sign | infinity);
  const int min_exponent = 2 - (1 << (exponent_bits - 1));
  const int exponent = value == 0 ? min_exponent : std::max(std::ilogb(value), min_exponent);
  // The significand's leading 1, and any carry from rounding, add into the exponent field.
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent)));
  return static_cast<uint16_t>(sign | std::min(((exponent - min_exponent) << mantissa_bits) + significand, infinity));
}

}  // namespace

double Float16ToDouble(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int mantissa = bits & 0x3ff;
  double magnitude = mantissa == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  if (exponent == 0) magnitude = mantissa * 0x1p-24;
  if (exponent > 0 && exponent < 0x1f) magnitude = (mantissa + 0x400) * 0x1p-25 * (1 << exponent);
  return (bits & kSignBit) != 0 ? -magnitude : magnitude;
}

double Bfloat16ToDouble(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t DoubleToFloat16(double value) { return Encode(value, 10); }

uint16_t DoubleToBfloat16(double value) { return Encode(value, 7); }

}  // namespace edgeinfer
