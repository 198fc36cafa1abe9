// Micro-kernels without weights: max pooling, and arithmetic on two feature maps.
#pragma once

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

template <typename Vectors, size_t kWidth>
EI_INLINE void PoolChannels(const WindowRow& job, size_t offset, size_t taps, typename Vectors::Element* y,
                            size_t last_lanes) {
  using Element = typename Vectors::Element;
  typename Vectors::Vector tops[1][kWidth];
  const size_t stride = job.x_stride;
  EI_UNROLL
  for (size_t v = 0; v < kWidth; ++v)
    tops[0][v] = Vectors::Load(static_cast<const Element*>(job.rows[0]) + offset + v * Vectors::kLanes);
  for (size_t row = 0, tap = 1; row < job.row_count; ++row, tap = 0) {
    const Element* x = static_cast<const Element*>(job.rows[row]) + offset;
    EI_KEEP_LOOP
    for (; tap < taps; ++tap) {
      EI_UNROLL
      for (size_t v = 0; v < kWidth; ++v)
        tops[0][v] = Vectors::Larger(tops[0][v], Vectors::Load(x + tap * stride + v * Vectors::kLanes));
    }
  }
  WriteTile<Vectors>(y, 0, last_lanes, tops);
}

template <typename Vectors>
void MaxPool(const WindowRow& job) {
  constexpr size_t kLanes = Vectors::kLanes;
  constexpr size_t kWide = sizeof(typename Vectors::Vector) > 16 ? 4 : 8;
  auto* y = static_cast<typename Vectors::Element*>(job.y);
  ptrdiff_t column = job.first_column;
  for (size_t i = 0; i < job.outputs; ++i, column += static_cast<ptrdiff_t>(job.stride), y += job.y_stride) {
    const auto begin = static_cast<size_t>(column < 0 ? 0 : column);
    const size_t taps =
        Fewer(static_cast<size_t>(column + static_cast<ptrdiff_t>(job.taps)), static_cast<size_t>(job.input_width)) -
        begin;
    size_t c = 0;
    for (; c + kWide * kLanes <= job.channels; c += kWide * kLanes)
      PoolChannels<Vectors, kWide>(job, begin * job.x_stride + c, taps, y + c, kLanes);
    for (; c + 2 * kLanes <= job.channels; c += 2 * kLanes)
      PoolChannels<Vectors, 2>(job, begin * job.x_stride + c, taps, y + c, kLanes);
    for (; c < job.channels; c += kLanes)
      PoolChannels<Vectors, 1>(job, begin * job.x_stride + c, taps, y + c, Fewer(job.channels - c, kLanes));
  }
}

template <typename Reals, size_t kWidth, typename Function>
EI_INLINE void CombineVectors(const typename Reals::Element* x, const typename Reals::Element* other,
                              typename Reals::Element* y, size_t last_lanes, const Clamper<Reals>& clamp,
                              Function function) {
  typename Reals::Vector results[1][kWidth];
  EI_UNROLL
  for (size_t v = 0; v < kWidth; ++v)
    results[0][v] = function(Reals::Load(x + v * Reals::kLanes), Reals::Load(other + v * Reals::kLanes));
  clamp(results);
  WriteTile<Reals>(y, 0, last_lanes, results);
}

template <typename Reals, typename Function>
EI_INLINE void CombineWith(const CombineJob& job, Function function) {
  using Element = typename Reals::Element;
  constexpr size_t kLanes = Reals::kLanes;
  const Clamper<Reals> clamp(job.finish);
  const size_t channels = job.channels;
  for (size_t pixel = 0; pixel < job.pixels; ++pixel) {
    const Element* x = static_cast<const Element*>(job.x) + pixel * job.x_stride;
    const Element* other = static_cast<const Element*>(job.finish.addend) + pixel * job.finish.addend_stride;
    Element* y = static_cast<Element*>(job.y) + pixel * job.y_stride;
    size_t c = 0;
    for (; c + 4 * kLanes <= channels; c += 4 * kLanes)
      CombineVectors<Reals, 4>(x + c, other + c, y + c, kLanes, clamp, function);
    for (; c < channels; c += kLanes)
      CombineVectors<Reals, 1>(x + c, other + c, y + c, Fewer(channels - c, kLanes), clamp, function);
  }
}

template <typename Reals>
void Combine(const CombineJob& job) {
  using Vector = typename Reals::Vector;
  switch (job.kind) {
    case Combination::kAdd:
      return CombineWith<Reals>(job, [](Vector a, Vector b) { return a + b; });
    case Combination::kMul:
      return CombineWith<Reals>(job, [](Vector a, Vector b) { return a * b; });
    case Combination::kPRelu:
      return CombineWith<Reals>(job, [](Vector x, Vector slope) { return x < Reals::Splat(0) ? x * slope : x; });
  }
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
