#pragma once

#include "base/resampling.h"
#include "ops/operator.h"

namespace edgeinfer {

// Resize, and Upsample, its forerunner.
struct Resize : Operator {
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixel,
    kCrop
  };
  enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kLegacy };
  enum class Aspect { kStretch, kNotLarger, kNotSmaller };

  explicit Resize(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // One entry per axis of the data.
  std::vector<AxisResampling> Resamplings(Inputs in) const;

  Mode mode;
  Coordinates coordinates = Coordinates::kAsymmetric;
  Rounding rounding = Rounding::kLegacy;
  Aspect aspect = Aspect::kStretch;
  float cubic_a = -0.75F;
  float extrapolation = 0;
  bool exclude_outside = false;
  bool antialias = false;
  IntList axes;
  std::vector<float> scales_attribute;
  size_t scales_input = 1;

 private:
  struct AxisScaling;
  std::vector<AxisScaling> Scalings(const Dims& input, const Tensor* scales, const Tensor* sizes) const;
  AxisResampling Resample(const AxisScaling& axis) const;
  float InputCoordinate(const AxisScaling& axis, int64_t position) const;
  int64_t Nearest(float coordinate, float scale) const;
  double Weight(double distance) const;
};

}  // namespace edgeinfer
