// Branch-free float functions that vectorize. Each is within a few units in the last place, and passes NaN through.
// Everything has internal linkage: a shared inline copy could come from a build for another instruction set.
#pragma once

#include <cstdint>

namespace edgeinfer {

static inline float FromBits(int32_t bits) { return __builtin_bit_cast(float, bits); }
static inline int32_t ToBits(float x) { return __builtin_bit_cast(int32_t, x); }
static inline float AtLeast(float x, float low) { return x < low ? low : x; }
static inline float AtMost(float x, float high) { return x > high ? high : x; }
static inline float Clamped(float x, float low, float high) { return AtMost(AtLeast(x, low), high); }
// Cheaper, for where a NaN need not survive.
static inline float ClampedNumber(float x, float low, float high) {
#ifdef __aarch64__
  return __builtin_fminf(__builtin_fmaxf(x, low), high);
#else
  return Clamped(x, low, high);
#endif
}

// Adding this leaves a float below 2^22 rounded to an integer, ties to even, in the low bits of the sum.
static constexpr float kRoundingBias = 0x1.8p23F;
static constexpr float kLn2High = 0.693359375F;
static constexpr float kLn2Low = -2.12194440e-4F;

// Correctly rounded. Under the flag that ARMv7 needs for NEON, GCC would multiply by the reciprocal of a divisor
// that the loop does not change, and that moves ties.
static inline float Divide(float a, float b) {
#ifdef __arm__
  asm("vdiv.f32 %0, %1, %2" : "=t"(a) : "t"(a), "t"(b));
  return a;
#else
  return a / b;
#endif
}

// For 1 <= x < 2^126. ARMv7's NEON has no division.
static inline float Inverse(float x) {
#ifdef __arm__
  float y = FromBits(0x7ef311c7 - ToBits(x));
  y = y + y * (1 - x * y);
  y = y + y * (1 - x * y);
  return y + y * (1 - x * y);
#else
  return 1 / x;
#endif
}

// To the nearest integer, ties to even. A float of 2^23 or more has no fraction.
static inline float Round(float x) {
  const float size = __builtin_fabsf(x);
  return __builtin_copysignf(size < 0x1p23F ? (size + 0x1p23F) - 0x1p23F : size, x);
}

static inline float Floor(float x) {
  const float nearest = Round(x);
  return nearest > x ? nearest - 1 : nearest;
}

// e^x = 2^n * (1 + fraction)
struct SplitExp {
  uint32_t exponent;  // Its low bits hold n plus a bias.
  float fraction;
};

static inline SplitExp Split(float x, float bias) {
  const float biased = x * 1.44269504F + (kRoundingBias + bias);
  const float n = biased - (kRoundingBias + bias);
  const float r = x - n * kLn2High - n * kLn2Low;
  // A minimax fit of (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2.
  const float series =
      0.499999982F + r * (0.166665435F + r * (0.0416672005F + r * (0.00836654117F + r * 0.00138825231F)));
  return {static_cast<uint32_t>(ToBits(biased)), r + r * r * series};
}

static constexpr float kExponentBias = 127;
static inline float WithExponent(uint32_t biased) { return __builtin_bit_cast(float, biased << 23); }

// For x <= 88. What would be denormal is 0.
static inline float BoundedExp(float x) {
  const SplitExp e = Split(x, kExponentBias);
  const float power = WithExponent(e.exponent);
  return x < -87.3F ? 0 : power + power * e.fraction;
}

// The power of two is split in two factors, so that overflow and underflow come out right.
static inline float Exp(float x) {
  const SplitExp e = Split(x, 2 * kExponentBias);
  const float first = WithExponent(e.exponent >> 1);
  const float result = (first + first * e.fraction) * WithExponent(e.exponent - (e.exponent >> 1));
  const float above_zero = x < -104 ? 0 : result;
  return x > 89 ? __builtin_inff() : above_zero;
}

// For |x| <= 87.
static inline float ExpMinusOne(float x) {
  const SplitExp e = Split(x, kExponentBias);
  const float power = WithExponent(e.exponent);
  return power * e.fraction + (power - 1);
}

// log((1 + s) / (1 - s)) for |s| <= 1/3.
static inline float LogRatio(float s) {
  const float t = s * s;
  return 2 * s *
         (1 + t * (1.0F / 3 + t * (1.0F / 5 + t * (1.0F / 7 + t * (1.0F / 9 + t * (1.0F / 11 + t * (1.0F / 13)))))));
}

static inline float Log(float x) {
  const bool denormal = x < 0x1p-126F;
  const int32_t bits = ToBits(denormal ? x * 0x1p23F : x) & 0x7fffffff;
  const int32_t exponent = (bits - ToBits(0.70710678F)) >> 23;
  const float mantissa = FromBits(bits - exponent * (1 << 23));
  const auto n = static_cast<float>(denormal ? exponent - 23 : exponent);
  const float result = n * kLn2High + (n * kLn2Low + LogRatio((mantissa - 1) * Inverse(mantissa + 1)));
  const float special = x == 0 ? -__builtin_inff() : x < 0 ? __builtin_nanf("") : x;
  return (x > 0) & (x < __builtin_inff()) ? result : special;
}

static inline float Sigmoid(float x) {
  const float e = BoundedExp(-__builtin_fabsf(x));
  return (x < 0 ? e : 1) * Inverse(1 + e);
}

// A minimax fit for |x| <= 8. Beyond that it passes 1.
static inline float Tanh(float x) {
  const float t = x * x;
  const float above = 1 + t * (0.134467909F + t * (0.00357430804F + t * (2.19390327e-05F + t * 1.52923212e-08F)));
  const float below = 1 + t * (0.467801202F + t * (0.0261747839F + t * (0.000341570979F + t * 8.54764019e-07F)));
  const float size = __builtin_fabsf(x) * above * Inverse(below);
  return __builtin_copysignf((t > 100) | (size > 1) ? 1 : size, x);
}

static inline float Softplus(float x) {
  const float e = BoundedExp(-__builtin_fabsf(x));
  return AtLeast(x, 0) + LogRatio(e * Inverse(2 + e));
}

// For x >= 0, within 1.5e-7 (Abramowitz and Stegun, 7.1.26).
static inline float Erfc(float x) {
  const float t = Inverse(1 + 0.3275911F * AtMost(x, 10));
  const float series = 0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
  return t * series * BoundedExp(-x * x);
}

static inline float Erf(float x) {
  const float t = x * x;
  const float near_zero =
      1.12837917F * x * (1 + t * (-1.0F / 3 + t * (0.1F + t * (-1.0F / 42 + t * (1.0F / 216 - t * (1.0F / 1320))))));
  const float size = 1 - Erfc(__builtin_fabsf(x));
  return t < 0.25F ? near_zero : x < 0 ? -size : size;
}

static inline float Gelu(float x) {
  const float s = ClampedNumber(__builtin_fabsf(x), 0, 13);
  // A minimax fit of the logarithm of the normal distribution's tail. Down to -5, the result's relative error is 6e-5.
  const float high = -0.000362012536F + s * (-2.46050992e-05F + s * (6.85102395e-06F - s * 3.89567959e-07F));
  const float middle = -0.318221939F + s * (-0.0366359938F + s * (0.00525648402F + s * high));
  const float tail = BoundedExp(-0.693147181F + s * (-0.797892913F + s * middle));
  return x * (x < 0 ? tail : 1 - tail);
}

static constexpr float kHalfPi = 1.57079633F;

static inline float Atan(float x) {
  // By atan(s) = pi/4 + atan((s - 1) / (s + 1)) = pi/2 + atan(-1 / s), into |r| <= tan(pi/8).
  const float size = AtMost(__builtin_fabsf(x), 1e30F);
  const float weight = size > 2.41421356F ? 0 : 1;
  const float turned = size > 0.41421356F ? 1 : 0;
  const float r = (size * weight - turned) * Inverse(size * turned + weight);
  const float t = r * r;
  const float series = -0.33332955F + t * (0.199779151F + t * (-0.138797207F + t * 0.0805985872F));  // A minimax fit.
  return __builtin_copysignf((turned - 0.5F * turned * weight) * kHalfPi + (r + r * t * series), x);
}

// The angle whose sine is |x|; or, for |x| > 1/2, half of the angle whose cosine is |x|.
static inline float SmallAngle(float x) {
  const float size = __builtin_fabsf(x);
  const float t = size > 0.5F ? 0.5F - 0.5F * size : size * size;
  const float root = __builtin_sqrtf(t);
  const float r = size > 0.5F ? root : size;
  return r + r * t *
                 (0.166667539F +
                  t * (0.0749524129F + t * (0.045477164F + t * (0.0241472554F + t * 0.042219193F))));  // A minimax fit.
}

static inline float Asin(float x) {
  const float angle = SmallAngle(x);
  return __builtin_copysignf(__builtin_fabsf(x) > 0.5F ? kHalfPi - 2 * angle : angle, x);
}

static inline float Acos(float x) {
  const float angle = __builtin_copysignf(SmallAngle(x), x);
  return __builtin_fabsf(x) > 0.5F ? (x < 0 ? 2 * kHalfPi : 0) + 2 * angle : kHalfPi - angle;
}

// Beyond this, Sine() loses accuracy.
static constexpr float kLargestAngle = 8192;

// sin(x + quarter_turns * pi / 2)
static inline float Sine(float x, int32_t quarter_turns) {
  const float biased = x * 0.63661977F + kRoundingBias;
  const float n = biased - kRoundingBias;
  const float r = x - n * 1.5703125F - n * 4.837512969970703125e-4F - n * 7.54978995489188216e-8F;
  const float t = r * r;
  const float sine = r + r * t * (-1.0F / 6 + t * (1.0F / 120 + t * (-1.0F / 5040 + t * (1.0F / 362880))));
  const float cosine = 1 + t * (-0.5F + t * (1.0F / 24 + t * (-1.0F / 720 + t * (1.0F / 40320))));
  const int32_t quadrant = (ToBits(biased) & 3) + quarter_turns;
  const float size = (quadrant & 1) != 0 ? cosine : sine;
  return (quadrant & 2) != 0 ? -size : size;
}

}  // namespace edgeinfer
