#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/operator.h"

namespace edgeinfer {

struct Einsum : Operator {
  // One character per axis: the equation's letters, and '0' up for the axes that "..." stands for.
  struct Labels {
    std::vector<std::string> inputs;
    std::string output;
  };

  explicit Einsum(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Labels LabelAxes(const Operands& in) const;

  std::vector<std::string> terms;
  std::optional<std::string> result;
};

}  // namespace edgeinfer
