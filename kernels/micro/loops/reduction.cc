#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using enum ReduceLoop;

// Independent partial results: enough to fill two vectors, and a sum of many terms also rounds less this way.
#ifdef __AVX512F__
constexpr size_t kLanes = 32;
#else
constexpr size_t kLanes = 16;
#endif

template <ReduceLoop kKind>
float Combine(float a, float b) {
  if constexpr (kKind == kSum) return a + b;
  return (kKind == kMax ? a < b : b < a) | (b != b) ? b : a;  // NOLINT(misc-redundant-expression): NaN wins.
}

template <ReduceLoop kKind, size_t kWidth>
__attribute__((always_inline)) inline float Collapse(float* lanes) {
  if constexpr (kWidth == 1) {
    return lanes[0];
  } else {
    for (size_t k = 0; k < kWidth / 2; ++k) lanes[k] = Combine<kKind>(lanes[k], lanes[k + kWidth / 2]);
    return Collapse<kKind, kWidth / 2>(lanes);
  }
}

template <ReduceLoop kKind, typename Term>
__attribute__((flatten)) float ReduceRow(const float* x, size_t length, Term term) {
  size_t i = 1;
  float result = term(x[0]);
  if (length >= kLanes) {
    float lanes[kLanes];
    for (size_t k = 0; k < kLanes; ++k) lanes[k] = term(x[k]);
    for (i = kLanes; i + kLanes <= length; i += kLanes) {
#pragma GCC unroll 1
      for (size_t k = 0; k < kLanes; ++k) lanes[k] = Combine<kKind>(lanes[k], term(x[i + k]));
    }
    const size_t rest = length - i;
    for (size_t k = 0; k < rest; ++k) lanes[k] = Combine<kKind>(lanes[k], term(x[i + k]));
    return Collapse<kKind, kLanes>(lanes);
  }
  for (; i < length; ++i) result = Combine<kKind>(result, term(x[i]));
  return result;
}

template <ReduceLoop kKind>
float ReduceRow(const float* x, size_t length) {
  return ReduceRow<kKind>(x, length, [](float v) { return v; });
}

void ReduceRows(ReduceLoop kind, const float* x, float* y, size_t rows, size_t length, float scale) {
  for (size_t row = 0; row < rows; ++row, x += length) {
    y[row] = scale * (kind == kSum   ? ReduceRow<kSum>(x, length)
                      : kind == kMax ? ReduceRow<kMax>(x, length)
                                     : ReduceRow<kMin>(x, length));
  }
}

// Takes three rows a step, so that `y` is read and written a third as often.
template <ReduceLoop kKind>
void Columns(const float* x, float* y, size_t count, size_t stride, size_t length, float scale) {
  const float* total = x;
  size_t k = 1;
  for (; k + 3 <= count; k += 3, total = y) {
    const float* a = x + k * stride;
    const float* b = a + stride;
    const float* c = b + stride;
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i)
      y[i] = Combine<kKind>(Combine<kKind>(total[i], a[i]), Combine<kKind>(b[i], c[i]));
  }
  for (; k < count; ++k, total = y) {
    const float* a = x + k * stride;
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i) y[i] = Combine<kKind>(total[i], a[i]);
  }
  if (total == y && scale == 1) return;
  EI_VECTORIZE
  for (size_t i = 0; i < length; ++i) y[i] = total[i] * scale;
}

void ReduceColumns(ReduceLoop kind, const float* x, float* y, size_t count, size_t stride, size_t length, float scale) {
  (kind == kSum ? Columns<kSum> : kind == kMax ? Columns<kMax> : Columns<kMin>)(x, y, count, stride, length, scale);
}

void CombineRows(const float* const* rows, const float* weights, size_t count, float* y, size_t length) {
  for (size_t k = 0; k < count; k += 2) {
    const float* a = rows[k];
    const float* b = rows[k + 1 < count ? k + 1 : k];
    const float weight_a = weights[k];
    const float weight_b = k + 1 < count ? weights[k + 1] : 0;
    if (k == 0) {
      EI_VECTORIZE
      for (size_t i = 0; i < length; ++i) y[i] = weight_a * a[i] + weight_b * b[i];
    } else {
      EI_VECTORIZE
      for (size_t i = 0; i < length; ++i) y[i] += weight_a * a[i] + weight_b * b[i];
    }
  }
}

void LogSoftmaxRow(const float* x, float* y, size_t length) {
  const float top = ReduceRow<kMax>(x, length);
  const float log_sum = Log(ReduceRow<kSum>(x, length, [=](float v) { return BoundedExp(v - top); }));
  EI_VECTORIZE
  for (size_t i = 0; i < length; ++i) y[i] = x[i] - top - log_sum;
}

// Short rows go several at a time, so that the exponentials still fill vectors.
void SoftmaxRows(const float* x, float* y, size_t rows, size_t length, bool logarithm) {
  constexpr size_t kBlock = 1024;
  while (rows > 0) {
    const size_t group = logarithm || length > kBlock / 2 ? 1 : rows < kBlock / length ? rows : kBlock / length;
    const size_t count = group * length;
    if (logarithm) {
      LogSoftmaxRow(x, y, length);
    } else {
      for (size_t first = 0; first < count; first += length) {
        const float top = ReduceRow<kMax>(x + first, length);
        EI_VECTORIZE
        for (size_t i = first; i < first + length; ++i) y[i] = x[i] - top;
      }
      for (size_t i = 0; i < count; ++i) y[i] = BoundedExp(y[i]);
      for (size_t first = 0; first < count; first += length) {
        const float share = 1 / ReduceRow<kSum>(y + first, length);
        for (size_t i = first; i < first + length; ++i) y[i] *= share;
      }
    }
    x += count;
    y += count;
    rows -= group;
  }
}

void NormalizeRows(const float* x, float* y, size_t rows, size_t length, const float* scale, const float* bias,
                   float epsilon, bool centered) {
  const auto count = static_cast<float>(length);
  for (size_t row = 0; row < rows; ++row, x += length, y += length) {
    const float mean = centered ? ReduceRow<kSum>(x, length) / count : 0;
    const float variance = ReduceRow<kSum>(x, length, [=](float v) { return (v - mean) * (v - mean); }) / count;
    const float gain = 1 / __builtin_sqrtf(variance + epsilon);
    EI_VECTORIZE
    for (size_t i = 0; i < length; ++i) y[i] = (x[i] - mean) * gain * scale[i] + (bias != nullptr ? bias[i] : 0);
  }
}

}  // namespace

void AddReductionLoops(Loops& loops) {
  loops.reduce_rows = ReduceRows;
  loops.reduce_columns = ReduceColumns;
  loops.combine_rows = CombineRows;
  loops.softmax_rows = SoftmaxRows;
  loops.normalize_rows = NormalizeRows;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
