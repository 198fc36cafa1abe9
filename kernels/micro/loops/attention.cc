// The loops of attention that read keys and values where they lie, and rotary positions.
#include "kernels/micro/compact/vectors.h"
#include "kernels/micro/loops/map.h"
#include "kernels/micro/loops/scalar_math.h"

namespace edgeinfer::EI_INSTRUCTION_SET {
namespace {

using V = NativeVectors;
using Floats = V::Floats;
using Quad = VectorsOf<16>::Floats;

// Adds the quarters of a vector together.
EI_INLINE Quad Fold(Floats x) {
#ifdef __AVX512F__
  const auto half = __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7) +
                    __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15);
  return __builtin_shufflevector(half, half, 0, 1, 2, 3) + __builtin_shufflevector(half, half, 4, 5, 6, 7);
#elif defined(__AVX2__)
  return __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
#else
  return x;
#endif
}

EI_INLINE Quad AddPairs(Quad a, Quad b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

// Four keys at a time. Past the last, it reads that one again.
void ScoreKeys(const float* query, const float* keys, size_t stride, size_t count, size_t size, float scale,
               float* scores) {
  for (size_t t = 0; t < count; t += 4) {
    const float* rows[4];
    EI_UNROLL
    for (size_t i = 0; i < 4; ++i) rows[i] = keys + Fewer(t + i, count - 1) * stride;
    Floats sums[4] = {};
    size_t d = 0;
    for (; d + V::kLanes <= size; d += V::kLanes) {
      EI_UNROLL
      for (size_t i = 0; i < 4; ++i) sums[i] += V::Load<Floats>(query + d) * V::Load<Floats>(rows[i] + d);
    }
    Quad dots = AddPairs(AddPairs(Fold(sums[0]), Fold(sums[1])), AddPairs(Fold(sums[2]), Fold(sums[3])));
    EI_KEEP_LOOP
    for (; d < size; ++d) dots += query[d] * Quad{rows[0][d], rows[1][d], rows[2][d], rows[3][d]};
    dots *= scale;
    if (t + 4 <= count) {
      __builtin_memcpy(scores + t, &dots, sizeof dots);
    } else {
      for (size_t i = 0; t + i < count; ++i) scores[t + i] = dots[i];
    }
  }
}

template <size_t kWidth>
EI_INLINE void AddColumns(const float* shares, const float* values, size_t stride, size_t count, float* y) {
  Floats sums[kWidth];
  EI_UNROLL
  for (size_t v = 0; v < kWidth; ++v) sums[v] = V::Load<Floats>(y + v * V::kLanes);
  for (size_t t = 0; t < count; ++t, values += stride) {
    EI_UNROLL
    for (size_t v = 0; v < kWidth; ++v) sums[v] += V::Load<Floats>(values + v * V::kLanes) * shares[t];
  }
  EI_UNROLL
  for (size_t v = 0; v < kWidth; ++v) V::Store(y + v * V::kLanes, sums[v]);
}

void AddValues(const float* shares, const float* values, size_t stride, size_t count, size_t size, float* y) {
  constexpr size_t kWide = V::kLanes == 16 ? 4 : 8;
  size_t d = 0;
  for (; d + kWide * V::kLanes <= size; d += kWide * V::kLanes)
    AddColumns<kWide>(shares, values + d, stride, count, y + d);
  for (; d + V::kLanes <= size; d += V::kLanes) AddColumns<1>(shares, values + d, stride, count, y + d);
  for (; d < size; ++d) {
    for (size_t t = 0; t < count; ++t) y[d] += values[t * stride + d] * shares[t];
  }
}

// It ignores NaN, which reaches the sum through its exponential.
EI_INLINE float Largest(const float* x, size_t count, float least) {
  Floats tops[2] = {Floats{} + least, Floats{} + least};
  for (size_t i = 0; i < count; i += 2 * V::kLanes) {
    EI_UNROLL
    for (size_t v = 0; v < 2; ++v) {
      const auto next = V::Load<Floats>(x + i + v * V::kLanes);
      tops[v] = next > tops[v] ? next : tops[v];
    }
  }
  const Floats lanes = tops[0] > tops[1] ? tops[0] : tops[1];
  float top = least;
  EI_UNROLL
  for (size_t lane = 0; lane < V::kLanes; ++lane) top = AtLeast(top, lanes[lane]);
  return top;
}

float Exponentiate(float* scores, const float* mask, size_t count, float softcap, float sink) {
  constexpr size_t kChunk = 2 * V::kLanes;
  static_assert(kChunk <= kScorePadding);
  if (softcap > 0) {
    const float inverse = 1 / softcap;
    for (size_t i = 0; i < count; ++i) scores[i] = softcap * Tanh(scores[i] * inverse);
  }
  if (mask != nullptr) {
    EI_VECTORIZE
    for (size_t i = 0; i < count; ++i) scores[i] += mask[i];
  }
  for (size_t v = 0; v < 2; ++v) V::Store(scores + count + v * V::kLanes, Floats{} - __builtin_inff());
  // A finite top makes the exponential of a hidden key 0, even if all are hidden.
  const float top = Largest(scores, count, AtLeast(sink, -__FLT_MAX__));
  const size_t padded = (count + kChunk - 1) / kChunk * kChunk;
  Map(scores, scores, padded, [=](float score) { return BoundedExp(score - top); });
  Floats sums[2] = {};
  for (size_t i = 0; i < padded; i += kChunk) {
    sums[0] += V::Load<Floats>(scores + i);
    sums[1] += V::Load<Floats>(scores + i + V::kLanes);
  }
  const Quad sum = Fold(sums[0] + sums[1]);
  return (sum[0] + sum[1]) + (sum[2] + sum[3]) + BoundedExp(sink - top);
}

void RotatePairs(const float* __restrict x, const float* cosines, const float* sines, size_t pairs, bool interleaved,
                 size_t second_angle, float* __restrict y) {
  if (interleaved) {
    for (size_t i = 0; i < pairs; ++i) {
      y[2 * i] = x[2 * i] * cosines[i] - x[2 * i + 1] * sines[i];
      y[2 * i + 1] = x[2 * i + 1] * cosines[i] + x[2 * i] * sines[i];
    }
    return;
  }
  EI_VECTORIZE
  for (size_t i = 0; i < pairs; ++i) {
    y[i] = x[i] * cosines[i] - x[pairs + i] * sines[i];
    y[pairs + i] = x[pairs + i] * cosines[second_angle + i] + x[i] * sines[second_angle + i];
  }
}

}  // namespace

void AddAttentionLoops(Loops& loops) {
  loops.score_keys = ScoreKeys;
  loops.exponentiate = Exponentiate;
  loops.add_values = AddValues;
  loops.rotate_pairs = RotatePairs;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
