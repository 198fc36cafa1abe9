// The data transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3). kernels/gemm/winograd.cc transforms the weights.
//
// F(4, 3) mixes all 36 pixels of a tile into most of its outputs, and counts on those outside a window to cancel. NaN
// does not cancel, and a huge value leaves its rounding error behind. F(2, 3) keeps windows apart, but turns an
// infinity into NaN. So the input transform also judges its tile, and ConvolveDirectly() computes one that fails.
#pragma once

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

template <typename Reals>
struct Winograd2 {
  using Vector = typename Reals::Vector;
  static constexpr size_t kOutputs = 2;
  static constexpr size_t kSide = 4;
  static constexpr bool kMixesWindows = false;
  // The middle weight is this times the difference between points 1 and 2. The outer points are the outer weights.
  static constexpr float kMiddleTapFactor = 1;

  static EI_INLINE void Forward(const Vector (&d)[kSide], Vector (&v)[kSide]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  static EI_INLINE void Back(const Vector (&m)[kSide], Vector (&y)[kOutputs]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

template <typename Reals>
struct Winograd4 {
  using Vector = typename Reals::Vector;
  static constexpr size_t kOutputs = 4;
  static constexpr size_t kSide = 6;
  static constexpr bool kMixesWindows = true;
  static constexpr float kMiddleTapFactor = -0.75F / kWinogradNear;

  static EI_INLINE Vector Times(float factor, Vector x) {
    return Reals::Splat(static_cast<typename Reals::Element>(factor)) * x;
  }

  static EI_INLINE void Forward(const Vector (&d)[kSide], Vector (&v)[kSide]) {
    const Vector near_even = d[4] - Times(2, d[2]);
    const Vector near_odd = d[3] - Times(2, d[1]);
    const Vector far_even = d[4] - Times(0.5F, d[2]);
    const Vector far_odd = d[3] - Times(0.5F, d[1]);
    v[0] = d[0] + d[4] - Times(2.5F, d[2]);
    v[1] = near_even + Times(kWinogradNear, near_odd);
    v[2] = near_even - Times(kWinogradNear, near_odd);
    v[3] = far_even + Times(kWinogradFar, far_odd);
    v[4] = far_even - Times(kWinogradFar, far_odd);
    v[5] = d[1] + d[5] - Times(2.5F, d[3]);
  }

  static EI_INLINE void Back(const Vector (&m)[kSide], Vector (&y)[kOutputs]) {
    const Vector near_even = m[1] + m[2];
    const Vector near_odd = Times(kWinogradNear, m[1] - m[2]);
    const Vector far_even = m[3] + m[4];
    const Vector far_odd = Times(kWinogradFar, m[3] - m[4]);
    y[0] = m[0] + near_even + far_even;
    y[1] = near_odd + far_odd;
    y[2] = Times(0.5F, near_even) + Times(2, far_even);
    y[3] = m[5] + Times(0.5F, near_odd) + Times(2, far_odd);
  }
};

// A tile's sum of squares may be this many times that of its weakest middle pixel; an even tile has 36 times. At the
// limit, the rounding error that reaches a window is some 1e-5 of an ordinary output.
inline constexpr float kMostEnergyRatio = 1 << 14;

template <typename Vector>
EI_INLINE float SumOfLanes(Vector v) {
  constexpr size_t kLanes = sizeof v / sizeof v[0];
  if constexpr (sizeof v == 64) {
    return SumOfLanes(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                      __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
  } else if constexpr (sizeof v == 32) {
    return SumOfLanes(__builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7));
  } else {
    float sum = v[0];
    EI_UNROLL
    for (size_t lane = 1; lane < kLanes; ++lane) sum += v[lane];
    return sum;
  }
}

// `energy` is the tile's sum of squares. False too if that is NaN or infinite.
template <typename Reals>
EI_INLINE bool IsFreeOfOutliers(const WinogradInput& job, typename Reals::Vector energy) {
  using Vector = typename Reals::Vector;
  const Vector needed = energy * Reals::Splat(-1 / kMostEnergyRatio);
  Vector margins[4] = {needed, needed, needed, needed};
  const auto add = [&](auto load) __attribute__((always_inline)) {
    EI_UNROLL
    for (size_t k = 0; k < 4; ++k) {
      const Vector x = load(static_cast<const typename Reals::Element*>(job.middle[k]));
      margins[k] = Reals::MultiplyAdd(margins[k], x, x);
    }
  };
  size_t channel = 0;
  EI_KEEP_LOOP
  for (; channel + Reals::kLanes <= job.channels; channel += Reals::kLanes)
    add([&](const auto* pixel) { return Reals::Load(pixel + channel); });
  if (channel < job.channels)
    add([&](const auto* pixel) { return Reals::LoadPart(pixel + channel, job.channels - channel); });
  return SumOfLanes(margins[0]) >= 0 && SumOfLanes(margins[1]) >= 0 && SumOfLanes(margins[2]) >= 0 &&
         SumOfLanes(margins[3]) >= 0;
}

template <typename Reals, typename Form>
bool TransformInput(const WinogradInput& job) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kSide = Form::kSide;
  const size_t stride = job.point_stride;
  const Vector zero = Reals::Splat(0);
  // The sum of the pixels' squares; or, if windows do not mix, of the points times zero, which is NaN or zero.
  Vector evidence = zero;
  for (size_t channel = 0; channel < job.channels; channel += Reals::kLanes) {
    Vector partial[2] = {zero, zero};
    Vector across[kSide][kSide];
    EI_UNROLL
    for (size_t i = 0; i < kSide; ++i) {
      Vector pixels[kSide];
      EI_UNROLL
      for (size_t j = 0; j < kSide; ++j) {
        pixels[j] = Reals::Load(static_cast<const Element*>(job.pixels[i][j]) + channel);
        if (Form::kMixesWindows) partial[j % 2] = Reals::MultiplyAdd(partial[j % 2], pixels[j], pixels[j]);
      }
      Form::Forward(pixels, across[i]);
    }
    Element* point = static_cast<Element*>(job.points) + channel;
    EI_UNROLL
    for (size_t j = 0; j < kSide; ++j) {
      Vector column[kSide];
      Vector down[kSide];
      EI_UNROLL
      for (size_t i = 0; i < kSide; ++i) column[i] = across[i][j];
      Form::Forward(column, down);
      EI_UNROLL
      for (size_t i = 0; i < kSide; ++i, point += stride) {
        Reals::Store(point, down[i]);
        if (!Form::kMixesWindows) partial[i % 2] = Reals::MultiplyAdd(partial[i % 2], down[i], zero);
      }
    }
    Vector found = partial[0] + partial[1];
    if (__builtin_expect(job.channels - channel < Reals::kLanes, 0)) {
      Element lanes[Reals::kLanes];  // Those past the last channel belong to other pixels.
      Reals::Store(lanes, found);
      found = Reals::LoadPart(lanes, job.channels - channel);
    }
    evidence += found;
  }
  if constexpr (Form::kMixesWindows) {
    return IsFreeOfOutliers<Reals>(job, evidence);
  } else {
    return SumOfLanes(evidence) == 0;
  }
}

// Adds the bias and the addend to row `i` of a tile, clamps it and stores it.
template <typename Reals, bool kWhole, size_t kOutputs>
EI_INLINE void FinishTileRow(const WinogradOutput& job, const Clamper<Reals>& clamp, size_t i, size_t channel,
                             typename Reals::Vector bias, typename Reals::Vector (&sums)[1][kOutputs]) {
  using Element = typename Reals::Element;
  const size_t y_stride = job.y_stride;
  const size_t columns = kWhole ? kOutputs : job.columns;
  const size_t lanes = kWhole ? Reals::kLanes : Fewer(job.channels - channel, Reals::kLanes);
  EI_UNROLL
  for (size_t j = 0; j < kOutputs; ++j) sums[0][j] += bias;
  if (job.finish.addend != nullptr) {
    const Element* addend = static_cast<const Element*>(job.addend_rows[i]) + channel;
    EI_UNROLL
    for (size_t j = 0; j < kOutputs; ++j) {
      if (j < columns) sums[0][j] += Reals::Load(addend + j * job.finish.addend_stride);
    }
  }
  clamp(sums);
  Element* y = static_cast<Element*>(job.rows[i]) + channel;
  EI_UNROLL
  for (size_t j = 0; j < kOutputs; ++j) {
    if (j >= columns) break;
    lanes == Reals::kLanes ? Reals::Store(y + j * y_stride, sums[0][j])
                           : Reals::StorePart(y + j * y_stride, sums[0][j], lanes);
  }
}

// Points come column by column, as TransformInput() writes them.
template <typename Reals, typename Form, bool kWhole>
EI_INLINE void TransformOutputVector(const WinogradOutput& job, const Clamper<Reals>& clamp, size_t channel) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kSide = Form::kSide;
  constexpr size_t kOutputs = Form::kOutputs;
  const size_t stride = job.point_stride;
  const Element* point = static_cast<const Element*>(job.points) + channel;
  Vector down[kSide][kOutputs];
  EI_UNROLL
  for (size_t j = 0; j < kSide; ++j) {
    Vector column[kSide];
    EI_UNROLL
    for (size_t i = 0; i < kSide; ++i, point += stride) column[i] = Reals::Load(point);
    Form::Back(column, down[j]);
  }
  const Vector bias = Reals::Load(static_cast<const Element*>(job.bias) + channel);
  EI_UNROLL
  for (size_t i = 0; i < kOutputs; ++i) {
    if (job.rows[i] == nullptr) continue;
    Vector row[kSide];
    Vector sums[1][kOutputs];
    EI_UNROLL
    for (size_t j = 0; j < kSide; ++j) row[j] = down[j][i];
    Form::Back(row, sums[0]);
    FinishTileRow<Reals, kWhole>(job, clamp, i, channel, bias, sums);
  }
}

template <typename Reals, typename Form>
void TransformOutput(const WinogradOutput& job) {
  const Clamper<Reals> clamp(job.finish);
  size_t channel = 0;
  for (; job.columns == Form::kOutputs && channel + Reals::kLanes <= job.channels; channel += Reals::kLanes)
    TransformOutputVector<Reals, Form, true>(job, clamp, channel);
  for (; channel < job.channels; channel += Reals::kLanes)
    TransformOutputVector<Reals, Form, false>(job, clamp, channel);
}

// One of the layer's own weights, to within rounding, from the transformed ones. Keeping a copy would cost memory.
template <typename Reals, typename Form>
EI_INLINE typename Reals::Vector RecoverWeight(const typename Reals::Element* first_point, size_t point_stride,
                                               size_t tap_row, size_t tap_column) {
  const auto along = [](size_t tap, auto at) __attribute__((always_inline)) {
    if (tap == 1) return (at(1) - at(2)) * Reals::Splat(Form::kMiddleTapFactor);
    return at(tap == 0 ? 0 : Form::kSide - 1);
  };
  return along(tap_column, [&](size_t j) {
    return along(tap_row, [&](size_t i) { return Reals::Load(first_point + (j * Form::kSide + i) * point_stride); });
  });
}

template <typename Reals, typename Form>
void ConvolveDirectly(const WinogradInput& in, const WinogradWeights& weights, const WinogradOutput& out) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kOutputs = Form::kOutputs;
  constexpr size_t kLanes = Reals::kLanes;
  constexpr size_t kPanel = Reals::kVectors * kLanes;
  const Clamper<Reals> clamp(out.finish);
  for (size_t channel = 0; channel < out.channels; channel += kLanes) {
    const size_t panel = channel - channel % kPanel;
    const size_t width = Fewer(kPanel, (out.channels - panel + kLanes - 1) / kLanes * kLanes);
    const Element* column = static_cast<const Element*>(weights.panels) + panel * in.channels + channel % kPanel;
    Vector sums[kOutputs][1][kOutputs] = {};
    EI_KEEP_LOOP
    for (size_t tap = 0; tap < 9; ++tap) {
      EI_KEEP_LOOP
      for (size_t c = 0; c < in.channels; ++c) {
        const Vector w = RecoverWeight<Reals, Form>(column + c * width, weights.point_stride, tap / 3, tap % 3);
        EI_UNROLL
        for (size_t k = 0; k < kOutputs * kOutputs; ++k) {
          const auto* x = static_cast<const Element*>(in.pixels[k / kOutputs + tap / 3][k % kOutputs + tap % 3]);
          Vector& sum = sums[k / kOutputs][0][k % kOutputs];
          sum = Reals::MultiplyAdd(sum, Reals::Splat(x[c]), w);
        }
      }
    }
    const Vector bias = Reals::Load(static_cast<const Element*>(out.bias) + channel);
    EI_UNROLL
    for (size_t i = 0; i < kOutputs; ++i) {
      if (out.rows[i] != nullptr) FinishTileRow<Reals, false>(out, clamp, i, channel, bias, sums[i]);
    }
  }
}

template <typename Reals, typename Form>
constexpr WinogradTransforms TransformsOf() {
  return {TransformInput<Reals, Form>, TransformOutput<Reals, Form>, ConvolveDirectly<Reals, Form>};
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
