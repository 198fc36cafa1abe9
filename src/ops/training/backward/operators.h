// The operators that only a training graph holds. transforms/gradients makes them, so a model's file cannot. Their data
// is float32, and their feature maps are channels-last.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/clamp.h"
#include "base/window.h"
#include "ops/nn/resize.h"
#include "ops/operator.h"

namespace edgeinfer {

// MatMul plus a row, for factors of rank 2 or more, either of which may have its last two axes swapped.
struct MatrixProduct : Operator {
  explicit MatrixProduct(NodeView& node) : transpose_a(node.Flag("transA")), transpose_b(node.Flag("transB")) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  bool transpose_a;
  bool transpose_b;
};

// A convolution relates three tensors: its input (the "wide" map), its output (the "narrow" one), and weights of shape
// [narrow channels, kernel..., wide channels per group]. Each is computed from the other two, which are the first
// inputs, in that order. A bias and the result's shape may follow.
struct ConvProduct : Operator {
  enum Result { kWide, kNarrow, kWeights };

  ConvProduct(NodeView& node, Result computed);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Result result;
  bool transposed;  // The window is ConvTranspose's, which states the geometry from the narrow side.
  int64_t group;
  Window window;
};

// The mean and the variance of each channel.
struct ChannelMoments : Operator {
  explicit ChannelMoments(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
};

// BatchNormalization with given statistics, followed by a clamp; and its gradients.
struct ChannelNorm : Operator {
  enum Result { kOutput, kParameterGradients, kInputGradient };
  // With the last two, the statistics are the batch's own, and so depend on the input too.
  enum Input { kX, kScale, kBias, kMean, kVariance, kGradient, kScaleGradient, kBiasGradient };

  ChannelNorm(NodeView& node, Result computed);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Result result;
  float epsilon;
  Clamp clamp;
};

// The first input times an activation's derivative at the second. That is the activation's output for "clamp", Sigmoid
// and Tanh, and its input for the others.
struct ActivationGradient : Operator {
  explicit ActivationGradient(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  std::string function;
  float alpha;
  float beta;
};

// Dropout whose mask follows from the key in its second input, so that the backward pass draws the same one.
struct KeyedDropout : Operator {
  explicit KeyedDropout(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  float ratio;
};

// Of MaxPool or AveragePool, from the output's gradient and the input's shape. MaxPool's also takes the input and
// output.
struct PoolGradient : Operator {
  explicit PoolGradient(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Window window;
  bool count_padding;
};

// Takes the inputs of Resize, with the output's gradient for the data, and then the shape of the data.
struct ResizeGradient : Resize {
  static constexpr size_t kShape = 4;

  using Resize::Resize;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
  // Those that lead from the output back to the input.
  std::vector<AxisResampling> Adjoints(Inputs in) const;
};

// Numbers the elements of a shape from 1. An operator that moves these shows where each of its results came from.
struct Positions : Operator {
  explicit Positions(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
};

// Adds values into zeros of the shape in the third input. With an axis, the second input holds Gather's indices.
// Without one, it holds Positions, where 0 stands for nowhere.
struct ScatterAdd : Operator {
  explicit ScatterAdd(NodeView& node) : axis(node.OptionalInt("axis")) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  std::optional<int64_t> axis;
};

// Undoes a broadcast that only a run can see: sums the axes that have size 1 in the given shape, which has the same
// rank.
struct SumToShape : Operator {
  explicit SumToShape(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
  bool IsView(Inputs in, Outputs out) const override { return in[0].count() == out[0].count(); }
};

}  // namespace edgeinfer
