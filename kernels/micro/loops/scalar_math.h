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

// e^x = 2^exponent * (1 + fraction)
struct SplitExp {
  int32_t exponent;
  float fraction;
};

static inline SplitExp Split(float x) {
  const float biased = x * 1.44269504F + kRoundingBias;
  const float n = biased - kRoundingBias;
  const float r = x - n * kLn2High - n * kLn2Low;
  const float series =
      0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)))));
  return {static_cast<int16_t>(ToBits(biased)), r + r * r * series};
}

static inline float PowerOfTwo(int32_t exponent) {
  return FromBits(static_cast<int32_t>(static_cast<uint32_t>(exponent + 127) << 23));
}

// For x <= 88. What would be denormal is 0.
static inline float BoundedExp(float x) {
  const SplitExp e = Split(x);
  const float power = PowerOfTwo(e.exponent);
  return x < -87.3F ? 0 : power + power * e.fraction;
}

static inline float Exp(float x) {
  const SplitExp e = Split(Clamped(x, -104, 89));
  const int32_t half = e.exponent >> 1;  // Two factors, so that overflow and underflow come out right.
  return (1 + e.fraction) * PowerOfTwo(half) * PowerOfTwo(e.exponent - half);
}

// For |x| <= 87.
static inline float ExpMinusOne(float x) {
  const SplitExp e = Split(x);
  const float power = PowerOfTwo(e.exponent);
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

static inline float Tanh(float x) {
  const float e = ExpMinusOne(2 * Clamped(x, -10, 10));
  return e * Inverse(e + 2);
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
  const float tail = 0.5F * Erfc(__builtin_fabsf(x) * 0.70710678F);
  return x * (x < 0 ? tail : 1 - tail);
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
