// Softmax, and normalization by mean and variance.
#include "kernels/micro/loops/parts.h"
#include "kernels/micro/loops/row_reduction.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using enum ReduceLoop;

constexpr size_t kExponentialBlock = 1024;

template <typename Function>
EI_INLINE void MapRow(const float* x, float* y, size_t length, Function function) {
  ForLanes<float>(
      0, length, [&]<typename V>(V, size_t i) __attribute__((always_inline)) {
        StoreLanes(y + i, function(LoadLanes<V>(x + i)));
      });
}

__attribute__((noinline)) void Exponentials(const float* x, float* y, size_t count, float shift) {
  EI_VECTORIZE
  for (size_t i = 0; i < count; ++i) y[i] = BoundedExp(x[i] - shift);
}

void LogSoftmaxRow(const float* x, float* y, size_t length) {
  const float top = ReduceRow<kMax>(x, length);
  float terms[kExponentialBlock];
  float sum = 0;
  for (size_t first = 0; first < length; first += kExponentialBlock) {
    const size_t count = Fewer(length - first, kExponentialBlock);
    Exponentials(x + first, terms, count, top);
    sum += ReduceRow<kSum>(terms, count);
  }
  const float log_sum = Log(sum);
  MapRow(x, y, length, [=](auto v) { return v - top - log_sum; });
}

// Rows go several at a time, a step for all of them, so that the exponentials fill vectors and no step waits for the
// one before.
void SoftmaxRows(const float* x, float* y, size_t rows, size_t length, bool logarithm) {
  constexpr size_t kMostRows = 64;
  if (length > kExponentialBlock / 2 && logarithm) {
    for (size_t row = 0; row < rows; ++row) LogSoftmaxRow(x + row * length, y + row * length, length);
    return;
  }
  const size_t most = length > kExponentialBlock ? 1 : Fewer(kExponentialBlock / length, kMostRows);
  float tops[kMostRows];
  float sums[kMostRows];
  float buffer[kExponentialBlock];
  for (size_t group = 0; rows > 0; rows -= group, x += group * length, y += group * length) {
    group = Fewer(rows, most);
    float* terms = logarithm ? buffer : y;
    for (size_t r = 0; r < group; ++r) tops[r] = ReduceRow<kMax>(x + r * length, length);
    if (group == 1 && !logarithm) {
      Exponentials(x, terms, length, tops[0]);
    } else {
      for (size_t r = 0; r < group; ++r)
        MapRow(x + r * length, y + r * length, length, [top = tops[r]](auto v) { return v - top; });
      Exponentials(y, terms, group * length, 0);
    }
    for (size_t r = 0; r < group; ++r) sums[r] = ReduceRow<kSum>(terms + r * length, length);
    if (logarithm) {
      for (size_t r = 0; r < group; ++r) sums[r] = Log(sums[r]);
      for (size_t r = 0; r < group; ++r)
        MapRow(y + r * length, y + r * length, length, [sum = sums[r]](auto v) { return v - sum; });
    } else {
      for (size_t r = 0; r < group; ++r)
        MapRow(y + r * length, y + r * length, length, [share = 1 / sums[r]](auto v) { return v * share; });
    }
  }
}

EI_INLINE float SquaredDistance(const float* x, size_t length, float mean) {
  return ReduceRow<kSum>(x, length, [=](auto v) { return (v - mean) * (v - mean); });
}

void NormalizeRows(const float* x, float* y, size_t rows, size_t length, const float* scale, const float* bias,
                   float epsilon, bool centered) {
  constexpr size_t kMostRows = 4;  // Their sums do not wait for each other.
  const auto count = static_cast<float>(length);
  for (size_t group = 0; rows > 0; rows -= group) {
    group = Fewer(rows, kMostRows);
    float means[kMostRows];
    float gains[kMostRows];
    for (size_t r = 0; r < group; ++r) means[r] = centered ? ReduceRow<kSum>(x + r * length, length) / count : 0;
    for (size_t r = 0; r < group; ++r)
      gains[r] = 1 / __builtin_sqrtf(SquaredDistance(x + r * length, length, means[r]) / count + epsilon);
    for (size_t r = 0; r < group; ++r, x += length, y += length) {
      const float mean = means[r];
      const float gain = gains[r];
      ForLanes<float>(
          0, length, [=]<typename V>(V zero, size_t i) __attribute__((always_inline)) {
            StoreLanes(y + i, (LoadLanes<V>(x + i) - mean) * gain * LoadLanes<V>(scale + i) +
                                  (bias != nullptr ? LoadLanes<V>(bias + i) : zero));
          });
    }
  }
}

void ColumnMoments(const float* x, size_t rows, size_t length, float* means, float* distances) {
  const auto count = static_cast<float>(rows);
  if (length == 1) {
    *means = ReduceRow<kSum>(x, rows) / count;
    *distances = SquaredDistance(x, rows, *means);
    return;
  }
  ForLanes<float>(
      0, length, [=]<typename V>(V zero, size_t i) __attribute__((always_inline)) {
        // In two halves, which do not wait for each other.
        const auto sum = [&](auto term) __attribute__((always_inline)) {
          V even = rows % 2 == 1 ? term(LoadLanes<V>(x + (rows - 1) * length + i)) : zero;
          V odd = zero;
          for (size_t r = 0; r + 1 < rows; r += 2) {
            even += term(LoadLanes<V>(x + r * length + i));
            odd += term(LoadLanes<V>(x + (r + 1) * length + i));
          }
          return even + odd;
        };
        const V mean = sum([](V v) { return v; }) * (1 / count);
        StoreLanes(means + i, mean);
        StoreLanes(distances + i, sum([&](V v) { return (v - mean) * (v - mean); }));
      });
}

void RescaleColumns(const float* x, float* y, size_t rows, size_t length, const float* means, const float* gains,
                    const float* biases) {
  if (length == 1)
    return MapRow(x, y, rows,
                  [mean = *means, gain = *gains, bias = *biases](auto v) { return (v - mean) * gain + bias; });
  for (size_t row = 0; row < rows; ++row, x += length, y += length) {
    ForLanes<float>(
        0, length, [=]<typename V>(V, size_t i) __attribute__((always_inline)) {
          StoreLanes(y + i, (LoadLanes<V>(x + i) - LoadLanes<V>(means + i)) * LoadLanes<V>(gains + i) +
                                LoadLanes<V>(biases + i));
        });
  }
}

}  // namespace

void AddNormalizationLoops(Loops& loops) {
  loops.softmax_rows = SoftmaxRows;
  loops.normalize_rows = NormalizeRows;
  loops.column_moments = ColumnMoments;
  loops.rescale_columns = RescaleColumns;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
