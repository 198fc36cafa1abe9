#pragma once

#include "ops/operator.h"

namespace edgeinfer {

struct Attention : OperatorWith<std::vector<double>> {
  enum Input { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidKeys };

  explicit Attention(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void RunWith(Inputs in, Outputs out, std::vector<double>& scores) const override;

  bool causal;
  int64_t query_heads;  // Both are needed only for inputs of rank 3.
  int64_t key_heads;
  int64_t reported_stage;  // Which form of the scores the fourth output shows.
  std::optional<float> scale;
  float softcap;
  int64_t left_window;  // How many keys before its own position a query sees, and how many after. -1 for all.
  int64_t right_window;
};

}  // namespace edgeinfer
