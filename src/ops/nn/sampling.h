#pragma once

#include <array>

#include "base/resampling.h"
#include "ops/nn/convolution.h"

namespace edgeinfer {

struct GridSample : Operator {
  enum class Padding { kZeros, kBorder, kReflection };

  explicit GridSample(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Padding padding;
  bool align_corners;
  int64_t taps;  // Per axis.
};

struct RoiAlign : Operator {
  explicit RoiAlign(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // Along `axis`, which is 0 for the rows.
  RegionBins Bins(const Tensor& rois, int64_t roi, size_t axis) const;

  bool takes_max;
  std::array<int64_t, 2> bins;
  int64_t sampling_ratio;
  double scale;
  bool half_pixel;
};

// Inputs: X, W, offsets, bias, mask. The offsets and the mask are always channels-first.
struct DeformConv : Conv {
  explicit DeformConv(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  int64_t offset_groups;
};

}  // namespace edgeinfer
