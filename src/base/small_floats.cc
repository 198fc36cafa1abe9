#include "base/small_floats.h"

#include <algorithm>
#include <cmath>

namespace edgeinfer {
namespace {

struct SmallFormat {
  DType dtype;
  int mantissa_bits;
  int bias;
  int largest;  // The code of the largest finite value. In float8e5m2, infinity comes next.
  int nan;      // 0 if it has none. If it is the sign bit alone, there is no negative zero.
};

constexpr SmallFormat kSmallFormats[] = {
    {DType::kFloat8E4m3fn, 3, 7, 0x7e, 0x7f}, {DType::kFloat8E4m3fnuz, 3, 8, 0x7f, 0x80},
    {DType::kFloat8E5m2, 2, 15, 0x7b, 0x7e},  {DType::kFloat8E5m2fnuz, 2, 16, 0x7f, 0x80},
    {DType::kFloat4E2m1, 1, 1, 0x07, 0},      {DType::kFloat6E2m3, 3, 1, 0x1f, 0},
    {DType::kFloat6E3m2, 2, 3, 0x1f, 0},
};

constexpr int kE8m0Bias = 127;
constexpr int kE8m0Nan = 0xff;

const SmallFormat& FormatOf(DType dtype) { return *std::ranges::find(kSmallFormats, dtype, &SmallFormat::dtype); }

int EncodeE8m0(double magnitude, bool saturates) {
  if (!std::isfinite(magnitude)) return kE8m0Nan;
  if (magnitude == 0) return 0;
  int exponent = 0;
  const bool rounds_up = std::frexp(magnitude, &exponent) >= 0.75;
  return std::clamp(exponent - (rounds_up ? 0 : 1) + kE8m0Bias, 0, saturates ? kE8m0Nan - 1 : kE8m0Nan);
}

}  // namespace

double SmallFloatToDouble(DType dtype, uint8_t code) {
  if (dtype == DType::kFloat8E8m0) return code == kE8m0Nan ? std::nan("") : std::ldexp(1.0, code - kE8m0Bias);
  const SmallFormat& format = FormatOf(dtype);
  const int sign = 1 << (StoredBits(dtype) - 1);
  const int rest = code & (sign - 1);
  const int exponent = rest >> format.mantissa_bits;
  const int one = 1 << format.mantissa_bits;
  double magnitude = std::ldexp((rest & (one - 1)) + (exponent > 0 ? one : 0),
                                std::max(exponent, 1) - format.bias - format.mantissa_bits);
  if (rest > format.largest || (code == sign && format.nan == sign))
    magnitude = dtype == DType::kFloat8E5m2 && rest == format.largest + 1 ? HUGE_VAL : std::nan("");
  return (code & sign) != 0 ? -magnitude : magnitude;
}

uint8_t DoubleToSmallFloat(DType dtype, double value, bool saturates) {
  if (dtype == DType::kFloat8E8m0) return static_cast<uint8_t>(EncodeE8m0(std::abs(value), saturates));
  const SmallFormat& format = FormatOf(dtype);
  const int sign_bit = 1 << (StoredBits(dtype) - 1);
  const int sign = std::signbit(value) ? sign_bit : 0;
  if (std::isnan(value)) return static_cast<uint8_t>(format.nan != 0 ? sign | format.nan : sign ^ sign_bit);
  constexpr double kAboveEveryFormat = 0x1p20;
  const double magnitude = std::min(std::abs(value), kAboveEveryFormat);
  const int least_exponent = 1 - format.bias;
  const int exponent = magnitude == 0 ? least_exponent : std::max(std::ilogb(magnitude), least_exponent);
  // The significand's leading 1, and any carry from rounding, add into the exponent field.
  int rest = ((exponent - least_exponent) << format.mantissa_bits) +
             static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
  if (rest > format.largest) rest = format.largest + (saturates || format.nan == 0 ? 0 : 1);
  return static_cast<uint8_t>(rest == 0 && format.nan == sign_bit ? 0 : sign | rest);
}

}  // namespace edgeinfer
