#pragma once

#include "ops/operator.h"

namespace edgeinfer {

struct BatchNormalization : Operator {
  explicit BatchNormalization(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
  bool DependsOnAxisOrder() const override { return !per_channel; }

  float epsilon;
  float momentum;
  bool training;     // Normalizes by the batch's own statistics.
  bool per_channel;  // Before opset 9 the parameters could differ for each position too.
};

// LayerNormalization, and RMSNormalization, which does not subtract the mean.
struct LayerNormalization : Operator {
  LayerNormalization(NodeView& node, bool subtract_mean);
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  bool centered;
  int64_t axis;
  float epsilon;
  DType statistics_type;
};

// GroupNormalization, and InstanceNormalization, where each channel is a group.
struct GroupNormalization : Operator {
  GroupNormalization(NodeView& node, bool per_instance);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  float epsilon;
  std::optional<int64_t> groups;
  bool scale_per_group;  // Opset 18's form.
};

}  // namespace edgeinfer
