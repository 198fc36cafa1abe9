#include "kernels/micro/loops/map.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

template <int32_t kQuarterTurns>
void MapSine(const float* x, float* y, size_t count, float /*a*/, float /*b*/) {
  int32_t large = 0;
  for (size_t i = 0; i < count; ++i) large |= __builtin_fabsf(x[i]) > kLargestAngle ? 1 : 0;
  if (large == 0) return Map(x, y, count, [](float v) { return Sine(v, kQuarterTurns); });
  for (size_t i = 0; i < count; ++i) y[i] = kQuarterTurns == 0 ? __builtin_sinf(x[i]) : __builtin_cosf(x[i]);
}

// `Function` takes an element, and may take `a` and `b` after it.
template <typename Function>
constexpr UnaryFunction LoopOf(Function /*function*/) {
  return [](const float* x, float* y, size_t count, [[maybe_unused]] float a, [[maybe_unused]] float b) {
    if constexpr (requires { Function()(0.0F); }) {
      Map(x, y, count, Function());
    } else {
      Map(x, y, count, [=](float v) { return Function()(v, a, b); });
    }
  };
}

// A row here gives a Unary operator its fast kernel, alone and in the epilogue of a layer.
constexpr UnaryLoop kUnaryLoops[] = {
    {"Abs", LoopOf([](float v) { return __builtin_fabsf(v); })},
    {"Acos", LoopOf([](float v) { return Acos(v); })},
    {"Asin", LoopOf([](float v) { return Asin(v); })},
    {"Atan", LoopOf([](float v) { return Atan(v); })},
    {"Ceil", LoopOf([](float v) { return -Floor(-v); })},
    {"Celu",
     LoopOf([](float v, float a, float /*b*/) { return v > 0 ? v : a * ExpMinusOne(Clamped(v * (1 / a), -87, 87)); })},
    {"Cos", MapSine<1>},
    {"Elu", LoopOf([](float v, float a, float /*b*/) { return v < 0 ? a * ExpMinusOne(Clamped(v, -87, 0)) : v; })},
    {"Erf", LoopOf([](float v) { return Erf(v); })},
    {"Exp", LoopOf([](float v) { return Exp(v); })},
    {"Floor", LoopOf([](float v) { return Floor(v); })},
    {"Gelu", LoopOf([](float v) { return Gelu(v); })},
    {"HardSigmoid", LoopOf([](float v, float a, float b) { return Clamped(a * v + b, 0, 1); })},
    {"HardSwish", LoopOf([](float v) { return v * ClampedNumber(v * (1.0F / 6) + 0.5F, 0, 1); })},
    {"LeakyRelu", LoopOf([](float v, float a, float /*b*/) { return v < 0 ? a * v : v; })},
    {"Log", LoopOf([](float v) { return Log(v); })},
    {"Mish", LoopOf([](float v) { return v * Tanh(Softplus(v)); })},
    {"Neg", LoopOf([](float v) { return -v; })},
    {"Reciprocal", LoopOf([](float v) { return 1 / v; })},
    {"Round", LoopOf([](float v) { return Round(v); })},
    {"Selu", LoopOf([](float v, float a, float b) { return b * (v < 0 ? a * ExpMinusOne(Clamped(v, -87, 0)) : v); })},
    {"Sigmoid", LoopOf([](float v) { return Sigmoid(v); })},
    {"Sign", LoopOf([](float v) { return v < 0   ? -1
                                         : v > 0 ? 1
                                                 : v; })},
    {"Sin", MapSine<0>},
    {"Softplus", LoopOf([](float v) { return Softplus(v); })},
    {"Softsign", LoopOf([](float v) { return v / (1 + __builtin_fabsf(v)); })},
    {"Sqrt", LoopOf([](float v) { return __builtin_sqrtf(v); })},
    {"Swish", LoopOf([](float v, float a, float /*b*/) { return v * Sigmoid(a * v); })},
    {"Tanh", LoopOf([](float v) { return Tanh(v); })},
    {"ThresholdedRelu", LoopOf([](float v, float a, float /*b*/) { return v > a ? v : 0; })},
    {"clamp", LoopOf([](float v, float a, float b) { return Clamped(v, a, b); })},
    {"cube", LoopOf([](float v) { return v * v * v; })},
    {"square", LoopOf([](float v) { return v * v; })},
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    {"tanh-gelu", LoopOf([](float v) { return v * Sigmoid(v * (1.59576912F + 0.0713548163F * v * v)); })},
};

}  // namespace

void AddUnaryLoops(Loops& loops) {
  loops.unary = kUnaryLoops;
  loops.unary_count = sizeof kUnaryLoops / sizeof kUnaryLoops[0];
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
