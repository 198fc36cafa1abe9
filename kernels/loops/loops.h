// The inner loops of our own kernels. They are plain C++ that the compiler vectorizes, built once per instruction
// set (see CMakeLists.txt) and chosen through cpuinfo. Unless a comment says otherwise, an output may be an input.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgeinfer {

enum class UnaryLoop {
  kClamp,  // To [a, b].
  kAbs,
  kNeg,
  kReciprocal,
  kSqrt,
  kSquare,
  kCube,
  kExp,
  kLog,
  kErf,
  kSigmoid,
  kTanh,
  kSoftplus,
  kMish,
  kSin,
  kCos,
  kLeakyRelu,    // Slope a.
  kElu,          // Scale a.
  kHardSigmoid,  // a * x + b.
  kSwish,        // x * sigmoid(a * x).
  kHardSwish,
  kGelu,
  kTanhGelu,
};

enum class BinaryLoop {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kPRelu,
  kEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kAnd,
  kOr
};
enum class LoopType { kFloat32, kInt32, kInt64, kUint8, kInt8, kBool };
enum class ReduceLoop { kSum, kMax, kMin };

// `rows` rows of `length` results from up to three operands. A step is 1, or 0 to repeat one element along the row.
struct RowBlock {
  struct Operand {
    const void* data;
    size_t step;
    size_t row_stride;  // In elements.
  };
  Operand in[3];  // NOLINT(modernize-avoid-c-arrays): no library template may be compiled per instruction set.
  void* out;
  size_t rows;
  size_t length;
  float min;  // A float sum is clamped.
  float max;
};

using RowFunction = void (*)(const RowBlock&);
using CastFunction = void (*)(const void* x, void* y, size_t count);

struct Loops {
  const char* instruction_set;

  void (*unary)(UnaryLoop kind, const float* x, float* y, size_t count, float a, float b);
  // These three return null for what they lack.
  RowFunction (*binary)(BinaryLoop kind, LoopType type);
  RowFunction (*where)(size_t element_size);
  CastFunction (*cast)(LoopType from, LoopType to);

  // y[row] = scale * (the reduction of that row of x). Not in place.
  void (*reduce_rows)(ReduceLoop kind, const float* x, float* y, size_t rows, size_t length, float scale);
  // y[i] = scale * (the reduction of x[k * stride + i] over k < count). Not in place.
  void (*reduce_columns)(ReduceLoop kind, const float* x, float* y, size_t count, size_t stride, size_t length,
                         float scale);
  // y = the weighted sum of `count` rows. Not in place.
  void (*combine_rows)(const float* const* rows, const float* weights, size_t count, float* y, size_t length);

  void (*softmax_rows)(const float* x, float* y, size_t rows, size_t length, bool logarithm);
  // `scale` has one value per column, as has `bias`, which may be null.
  void (*normalize_rows)(const float* x, float* y, size_t rows, size_t length, const float* scale, const float* bias,
                         float epsilon, bool centered);
};

// The best that this processor runs.
const Loops& BestLoops();

}  // namespace edgeinfer
