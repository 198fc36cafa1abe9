// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), for kernels/gemm/winograd.cc.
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

  static EI_INLINE void Weights(const Vector (&g)[3], Vector (&u)[kSide]) {
    const Vector half = Reals::Splat(0.5F);
    const Vector even = Unfused((g[0] + g[2]) * half);
    const Vector odd = Unfused(g[1] * half);
    u[0] = g[0];
    u[1] = even + odd;
    u[2] = even - odd;
    u[3] = g[2];
  }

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
  // It interpolates at 0, infinity, and plus and minus these. They halve the error of the usual 1 and 2.
  static constexpr float kNear = 0.70710678119F;
  static constexpr float kFar = 1.41421356237F;
  // What the interpolation multiplies the products at those points by. Back() does that for free.
  static constexpr float kNearGain = -1.0F / 3;
  static constexpr float kFarGain = 1.0F / 6;

  static EI_INLINE Vector Times(float factor, Vector x) {
    return Reals::Splat(static_cast<typename Reals::Element>(factor)) * x;
  }

  static EI_INLINE Vector Plus(Vector sum, float factor, Vector x) {
    return Reals::MultiplyAdd(sum, Reals::Splat(static_cast<typename Reals::Element>(factor)), x);
  }

  static EI_INLINE void Forward(const Vector (&d)[kSide], Vector (&v)[kSide]) {
    const Vector half = Unfused(Times(-0.5F, d[2]));
    const Vector near_start = Unfused(Times(kNear, d[3]));
    const Vector far_start = Unfused(Times(kFar, d[3]));
    const Vector last = d[1] + d[5];
    const Vector far_even = d[4] + half;
    const Vector near_even = Plus(d[4], -2, d[2]);
    const Vector near_odd = Plus(near_start, -kFar, d[1]);
    const Vector far_odd = Plus(far_start, -kNear, d[1]);
    v[5] = Plus(last, -2.5F, d[3]);
    v[0] = d[0] + half + near_even;
    v[1] = near_even + near_odd;
    v[2] = near_even - near_odd;
    v[3] = far_even + far_odd;
    v[4] = far_even - far_odd;
  }

  // Those at the near points are doubled.
  static EI_INLINE void Weights(const Vector (&g)[3], Vector (&u)[kSide]) {
    const Vector outer = g[0] + g[2];
    const Vector odd = Unfused(Times(kFar, g[1]));
    const Vector near_even = outer + g[0];
    const Vector far_even = outer + g[2];
    u[0] = g[0];
    u[1] = near_even + odd;
    u[2] = near_even - odd;
    u[3] = far_even + odd;
    u[4] = far_even - odd;
    u[5] = g[2];
  }

  static EI_INLINE void Back(const Vector (&m)[kSide], Vector (&y)[kOutputs]) {
    const Vector near_even = m[1] + m[2];
    const Vector near_odd = m[1] - m[2];
    const Vector far_even = m[3] + m[4];
    const Vector far_odd = m[3] - m[4];
    y[0] = Plus(Plus(m[0], kNearGain, near_even), kFarGain, far_even);
    y[1] = Plus(Times(kNear * kNearGain, near_odd), kFar * kFarGain, far_odd);
    y[2] = Plus(Times(0.5F * kNearGain, near_even), 2 * kFarGain, far_even);
    y[3] = Plus(Plus(m[5], 0.5F * kNear * kNearGain, near_odd), 2 * kFar * kFarGain, far_odd);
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

// Points come column by column, as TransformInput() writes them.
template <typename Reals, typename Form, size_t kHalf>
EI_INLINE void TransformHalfOfWeights(const WinogradWeights& job) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kSide = Form::kSide;
  constexpr size_t kPrefetchedChannels = 4;
  const size_t width = job.width;
  const size_t stride = job.point_stride;
  const auto* taps = static_cast<const Element*>(job.taps);
  auto* points = static_cast<Element*>(job.points);
  for (size_t left = job.channels; left > 0; --left, taps += 8 * width) {
    EI_UNROLL
    for (size_t tap = 0; kHalf == 0 && tap < 9; ++tap)
      __builtin_prefetch(taps + (9 * kPrefetchedChannels + tap) * width);
    EI_KEEP_LOOP
    for (const Element* end = taps + width; taps < end; taps += Reals::kLanes, points += Reals::kLanes) {
      Vector across[3][kSide];
      EI_UNROLL
      for (size_t i = 0; i < 3; ++i) {
        const Element* row = taps + 3 * i * width;
        Form::Weights({Reals::Load(row), Reals::Load(row + width), Reals::Load(row + 2 * width)}, across[i]);
      }
      Element* point = points;
      EI_UNROLL
      for (size_t j = kHalf * kSide / 2; j < (kHalf + 1) * kSide / 2; ++j) {
        Vector down[kSide];
        Form::Weights({across[0][j], across[1][j], across[2][j]}, down);
        EI_UNROLL
        for (size_t i = 0; i < kSide; ++i, point += stride) Reals::Store(point, down[i]);
      }
    }
  }
}

template <typename Reals, typename Form>
void TransformWeights(const WinogradWeights& job) {
  job.half == 0 ? TransformHalfOfWeights<Reals, Form, 0>(job) : TransformHalfOfWeights<Reals, Form, 1>(job);
}

// Adds the bias and the addend to row `i` of a tile, clamps it and stores it.
template <typename Reals, bool kWhole, size_t kOutputs>
EI_INLINE void FinishTileRow(const WinogradOutput& job, const WinogradTile& tile, const Clamper<Reals>& clamp, size_t i,
                             size_t channel, typename Reals::Vector bias, typename Reals::Vector (&sums)[1][kOutputs]) {
  using Element = typename Reals::Element;
  const size_t y_stride = job.y_stride;
  const size_t columns = kWhole ? kOutputs : tile.columns;
  const size_t lanes = kWhole ? Reals::kLanes : Fewer(job.channels - channel, Reals::kLanes);
  EI_UNROLL
  for (size_t j = 0; j < kOutputs; ++j) sums[0][j] += bias;
  if (job.finish.addend != nullptr) {
    const Element* addend = static_cast<const Element*>(tile.addend_rows[i]) + job.first_channel + channel;
    EI_UNROLL
    for (size_t j = 0; j < kOutputs; ++j) {
      if (j < columns) sums[0][j] += Reals::Load(addend + j * job.finish.addend_stride);
    }
  }
  clamp(sums);
  Element* y = static_cast<Element*>(tile.rows[i]) + job.first_channel + channel;
  EI_UNROLL
  for (size_t j = 0; j < kOutputs; ++j) {
    if (j >= columns) break;
    lanes == Reals::kLanes ? Reals::Store(y + j * y_stride, sums[0][j])
                           : Reals::StorePart(y + j * y_stride, sums[0][j], lanes);
  }
}

template <typename Reals, typename Form, bool kWhole>
EI_INLINE void TransformOutputVector(const WinogradOutput& job, const WinogradTile& tile, const Clamper<Reals>& clamp,
                                     size_t channel) {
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
    if (tile.rows[i] == nullptr) continue;
    Vector row[kSide];
    Vector sums[1][kOutputs];
    EI_UNROLL
    for (size_t j = 0; j < kSide; ++j) row[j] = down[j][i];
    Form::Back(row, sums[0]);
    FinishTileRow<Reals, kWhole>(job, tile, clamp, i, channel, bias, sums);
  }
}

template <typename Reals, typename Form>
void TransformOutput(const WinogradOutput& job, const WinogradTile& tile) {
  const Clamper<Reals> clamp(job.finish);
  size_t channel = 0;
  for (; tile.columns == Form::kOutputs && channel + Reals::kLanes <= job.channels; channel += Reals::kLanes)
    TransformOutputVector<Reals, Form, true>(job, tile, clamp, channel);
  for (; channel < job.channels; channel += Reals::kLanes)
    TransformOutputVector<Reals, Form, false>(job, tile, clamp, channel);
}

template <typename Reals, typename Form>
void ConvolveDirectly(const WinogradInput& in, const void* taps, const WinogradOutput& out, const WinogradTile& tile) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kOutputs = Form::kOutputs;
  constexpr size_t kLanes = Reals::kLanes;
  const size_t width = (out.channels + kLanes - 1) / kLanes * kLanes;
  const Clamper<Reals> clamp(out.finish);
  for (size_t channel = 0; channel < out.channels; channel += kLanes) {
    const Element* column = static_cast<const Element*>(taps) + channel;
    Vector sums[kOutputs][1][kOutputs] = {};
    EI_KEEP_LOOP
    for (size_t tap = 0; tap < 9; ++tap) {
      EI_KEEP_LOOP
      for (size_t c = 0; c < in.channels; ++c) {
        const Vector w = Reals::Load(column + (c * 9 + tap) * width);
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
      if (tile.rows[i] != nullptr) FinishTileRow<Reals, false>(out, tile, clamp, i, channel, bias, sums[i]);
    }
  }
}

template <typename Reals, typename Form>
constexpr WinogradTransforms TransformsOf() {
  return {TransformInput<Reals, Form>, TransformWeights<Reals, Form>, TransformOutput<Reals, Form>,
          ConvolveDirectly<Reals, Form>};
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
