// Depthwise convolution. Neighbouring outputs share most of their inputs, so a tile is several of them in a row: each
// input and weight is loaded once for all.
#pragma once

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

// The arithmetic of a depthwise tile, for reals.
template <typename Reals>
class RealTaps {
 public:
  using Element = typename Reals::Element;
  using Weight = Element;
  using Factor = typename Reals::Vector;
  using Sum = typename Reals::Vector;
  static constexpr size_t kLanes = Reals::kLanes;
  static constexpr size_t kOutputs = 7;

  EI_INLINE explicit RealTaps(const DepthwiseJob& job)
      : bias_(static_cast<const Element*>(job.bias)), clamp_(job.finish) {}

  EI_INLINE Sum Start(size_t channel) const { return Reals::Load(bias_ + channel); }
  EI_INLINE Factor LoadInput(const Element* x) const { return Reals::Load(x); }
  static EI_INLINE Factor LoadWeight(const Weight* w) { return Reals::Load(w); }
  static EI_INLINE Sum MultiplyAdd(Sum sum, Factor x, Factor w) { return Reals::MultiplyAdd(sum, x, w); }

  template <size_t kCount>
  EI_INLINE void Write(Element* y, size_t stride, size_t /*channel*/, size_t lanes, Sum (&sums)[kCount][1]) const {
    clamp_(sums);
    WriteTile<Reals>(y, stride, lanes, sums);
  }

 private:
  const Element* bias_;
  Clamper<Reals> clamp_;
};

// Adds one row of the window. Only the columns from `begin` to `end` lie on the input.
template <typename Taps, size_t kStride, size_t kOutputs, size_t kTaps, typename Load>
EI_INLINE void AddRow(typename Taps::Sum (&sums)[kOutputs][1], const typename Taps::Factor (&w)[kTaps],
                      const Load& load, size_t begin, size_t end) {
  constexpr size_t kColumns = (kOutputs - 1) * kStride + kTaps;
  constexpr size_t kEdge = kTaps / 2;
  typename Taps::Factor next = load(kEdge);
  EI_UNROLL
  for (size_t column = 0; column < kColumns; ++column) {
    const bool is_edge = column < kEdge || column >= kColumns - kEdge;
    if (column < kEdge && __builtin_expect(column < begin, 0)) continue;
    if (column >= kColumns - kEdge && __builtin_expect(column >= end, 0)) break;
    const typename Taps::Factor input = is_edge ? load(column) : next;
    // A column ahead, or an in-order core waits for each load.
    if (!is_edge && column + 1 < kColumns - kEdge) next = load(column + 1);
    EI_UNROLL
    for (size_t t = 0; t < kTaps; ++t) {
      const size_t output = (column - t) / kStride;
      if (column >= t && (column - t) % kStride == 0 && output < kOutputs)
        sums[output][0] = Taps::MultiplyAdd(sums[output][0], input, w[t]);
    }
  }
}

// Likewise, but it loads Taps::Burst() columns before it uses any.
template <typename Taps, size_t kStride, size_t kOutputs, size_t kTaps, typename Load>
EI_INLINE void AddRowInBursts(typename Taps::Sum (&sums)[kOutputs][1], const typename Taps::Factor (&w)[kTaps],
                              const Load& load, size_t begin, size_t end) {
  constexpr size_t kColumns = (kOutputs - 1) * kStride + kTaps;
  constexpr size_t kEdge = kTaps / 2;
  constexpr size_t kBurst = Taps::Burst(kTaps, kOutputs);
  EI_UNROLL
  for (size_t first = 0; first < kColumns; first += kBurst) {
    typename Taps::Factor inputs[kBurst];
    EI_UNROLL
    for (size_t column = first; column < first + kBurst; ++column) {
      if (column >= kColumns) break;
      const bool is_padding = (column < kEdge && column < begin) || (column >= kColumns - kEdge && column >= end);
      inputs[column - first] = __builtin_expect(is_padding, 0) ? typename Taps::Factor{} : load(column);
    }
    asm volatile("" ::: "memory");
    EI_UNROLL
    for (size_t t = 0; t < kTaps; ++t) {
      EI_UNROLL
      for (size_t output = 0; output < kOutputs; ++output) {
        const size_t column = output * kStride + t;
        if (column >= first && column < first + kBurst)
          sums[output][0] = Taps::MultiplyAdd(sums[output][0], inputs[column - first], w[t]);
      }
    }
  }
}

template <typename Taps, size_t kTaps, size_t kStride, size_t kOutputs>
__attribute__((noinline)) void DepthwiseTile(const DepthwiseJob& job, size_t first_output) {
  using Element = typename Taps::Element;
  constexpr size_t kEdge = kTaps / 2;
  const WindowRow& window = job.window;
  const size_t x_stride = window.x_stride;
  const size_t y_stride = window.y_stride;
  const size_t channels = window.channels;
  const size_t row_count = window.row_count;
  const ptrdiff_t first_column = window.first_column + static_cast<ptrdiff_t>(first_output * kStride);
  // The columns of the tile that lie on the input.
  const auto begin = static_cast<size_t>(first_column < 0 ? -first_column : 0);
  const auto end = static_cast<size_t>(window.input_width - first_column);
  const size_t middle = static_cast<size_t>(first_column + static_cast<ptrdiff_t>(kEdge)) * x_stride;
  const auto* weights = static_cast<const typename Taps::Weight*>(job.weights);
  Element* y = static_cast<Element*>(window.y) + first_output * y_stride;
  const Taps taps(job);

  for (size_t channel = 0; channel < channels; channel += Taps::kLanes, weights += job.vector_stride) {
    typename Taps::Sum sums[kOutputs][1];
    EI_UNROLL
    for (size_t i = 0; i < kOutputs; ++i) sums[i][0] = taps.Start(channel);
    EI_KEEP_LOOP
    for (size_t row = 0; row < row_count; ++row) {
      typename Taps::Factor w[kTaps];
      EI_UNROLL
      for (size_t t = 0; t < kTaps; ++t) w[t] = Taps::LoadWeight(weights + (row * kTaps + t) * Taps::kLanes);
      const Element* x = static_cast<const Element*>(window.rows[row]) + middle + channel;
      const auto load = [&](size_t column) __attribute__((always_inline)) {
        return taps.LoadInput(x + static_cast<ptrdiff_t>(column - kEdge) * static_cast<ptrdiff_t>(x_stride));
      };
      if constexpr (requires { Taps::Burst(kTaps, kOutputs); }) {
        AddRowInBursts<Taps, kStride>(sums, w, load, begin, end);
      } else {
        AddRow<Taps, kStride>(sums, w, load, begin, end);
      }
    }
    taps.Write(y + channel, y_stride, channel, Fewer(channels - channel, Taps::kLanes), sums);
  }
}

// Tiles of `kOutputs`, then of fewer.
template <typename Taps, size_t kTaps, size_t kStride, size_t kOutputs>
EI_INLINE void DepthwiseFrom(const DepthwiseJob& job, size_t done) {
  for (; done + kOutputs <= job.window.outputs; done += kOutputs)
    DepthwiseTile<Taps, kTaps, kStride, kOutputs>(job, done);
  if constexpr (kOutputs > 1) DepthwiseFrom<Taps, kTaps, kStride, (kOutputs > 4 ? 4 : kOutputs - 1)>(job, done);
}

template <typename Taps, size_t kTaps, size_t kStride>
void Depthwise(const DepthwiseJob& job) {
  DepthwiseFrom<Taps, kTaps, kStride, Taps::kOutputs>(job, 0);
}

template <typename Taps>
DepthwiseFunction FindDepthwise(size_t taps, size_t stride) {
  if (stride == 1 && taps == 3) return Depthwise<Taps, 3, 1>;
  if (stride == 2 && taps == 3) return Depthwise<Taps, 3, 2>;
  if (stride == 1 && taps == 5) return Depthwise<Taps, 5, 1>;
  if (stride == 2 && taps == 5) return Depthwise<Taps, 5, 2>;
  if (stride == 1 && taps == 7) return Depthwise<Taps, 7, 1>;
  return nullptr;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
