// The data transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3). kernels/gemm/winograd.cc transforms the weights.
#pragma once

#include "kernels/micro/tiles/finish.h"

namespace edgeinfer::EI_INSTRUCTION_SET {

template <typename Reals>
struct Winograd2 {
  using Vector = typename Reals::Vector;
  static constexpr size_t kOutputs = 2;
  static constexpr size_t kSide = 4;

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

template <typename Reals, typename Form>
void TransformInput(const WinogradInput& job) {
  using Element = typename Reals::Element;
  using Vector = typename Reals::Vector;
  constexpr size_t kSide = Form::kSide;
  const size_t stride = job.point_stride;
  for (size_t channel = 0; channel < job.channels; channel += Reals::kLanes) {
    Vector across[kSide][kSide];
    EI_UNROLL
    for (size_t i = 0; i < kSide; ++i) {
      Vector pixels[kSide];
      EI_UNROLL
      for (size_t j = 0; j < kSide; ++j)
        pixels[j] = Reals::Load(static_cast<const Element*>(job.pixels[i][j]) + channel);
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
      for (size_t i = 0; i < kSide; ++i, point += stride) Reals::Store(point, down[i]);
    }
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
  const size_t y_stride = job.y_stride;
  const size_t columns = kWhole ? kOutputs : job.columns;
  const size_t lanes = kWhole ? Reals::kLanes : Fewer(job.channels - channel, Reals::kLanes);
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

template <typename Reals, typename Form>
constexpr WinogradTransforms TransformsOf() {
  return {TransformInput<Reals, Form>, TransformOutput<Reals, Form>};
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
