#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

template <typename Function>
__attribute__((flatten)) void Map(const float* x, float* y, size_t count, Function function) {
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = function(x[i]);
}

void MapSine(const float* x, float* y, size_t count, int32_t quarter_turns) {
  int32_t large = 0;
  for (size_t i = 0; i < count; ++i) large |= __builtin_fabsf(x[i]) > kLargestAngle ? 1 : 0;
  if (large == 0) return Map(x, y, count, [=](float v) { return Sine(v, quarter_turns); });
  for (size_t i = 0; i < count; ++i) y[i] = quarter_turns == 0 ? __builtin_sinf(x[i]) : __builtin_cosf(x[i]);
}

void Unary(UnaryLoop kind, const float* x, float* y, size_t n, float a, float b) {
  using enum UnaryLoop;
  switch (kind) {
    case kClamp:
      return Map(x, y, n, [=](float v) { return Clamped(v, a, b); });
    case kAbs:
      return Map(x, y, n, [](float v) { return __builtin_fabsf(v); });
    case kNeg:
      return Map(x, y, n, [](float v) { return -v; });
    case kReciprocal:
      return Map(x, y, n, [](float v) { return 1 / v; });
    case kSqrt:
      return Map(x, y, n, [](float v) { return __builtin_sqrtf(v); });
    case kSquare:
      return Map(x, y, n, [](float v) { return v * v; });
    case kCube:
      return Map(x, y, n, [](float v) { return v * v * v; });
    case kExp:
      return Map(x, y, n, [](float v) { return Exp(v); });
    case kLog:
      return Map(x, y, n, [](float v) { return Log(v); });
    case kErf:
      return Map(x, y, n, [](float v) { return Erf(v); });
    case kSigmoid:
      return Map(x, y, n, [](float v) { return Sigmoid(v); });
    case kTanh:
      return Map(x, y, n, [](float v) { return Tanh(v); });
    case kSoftplus:
      return Map(x, y, n, [](float v) { return Softplus(v); });
    case kMish:
      return Map(x, y, n, [](float v) { return v * Tanh(Softplus(v)); });
    case kSin:
      return MapSine(x, y, n, 0);
    case kCos:
      return MapSine(x, y, n, 1);
    case kLeakyRelu:
      return Map(x, y, n, [=](float v) { return v < 0 ? a * v : v; });
    case kElu:
      return Map(x, y, n, [=](float v) { return v < 0 ? a * ExpMinusOne(Clamped(v, -87, 0)) : v; });
    case kHardSigmoid:
      return Map(x, y, n, [=](float v) { return Clamped(a * v + b, 0, 1); });
    case kSwish:
      return Map(x, y, n, [=](float v) { return v * Sigmoid(a * v); });
    case kHardSwish:
      return Map(x, y, n, [](float v) { return v * Clamped(v * (1.0F / 6) + 0.5F, 0, 1); });
    case kGelu:
      return Map(x, y, n, [](float v) { return Gelu(v); });
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    case kTanhGelu:
      return Map(x, y, n, [](float v) { return v * Sigmoid(v * (1.59576912F + 0.0713548163F * v * v)); });
  }
}

}  // namespace

void AddUnaryLoops(Loops& loops) { loops.unary = Unary; }

}  // namespace edgeinfer::EI_INSTRUCTION_SET
