// If, Loop, Scan and SequenceMap. Their bodies need an executor, so their kernels are in runtime/. The body pointers
// are valid only as long as the graph is.
#pragma once

#include "graph/graph.h"
#include "ops/operator.h"

namespace edgeinfer {

struct ControlFlow : Operator {
  // Types the bodies' inputs. Infer() then expects the bodies to have been inferred.
  virtual void TypeBodyInputs(const Operands& /*in*/) const {}
  void Run(Inputs /*in*/, Outputs /*out*/) const final { EI_ASSERT(false); }
};

struct If : ControlFlow {
  explicit If(NodeView& node);
  void Infer(const Operands& in, Results out) const override;

  Graph& then_branch;
  Graph& else_branch;
};

// Inputs: trip count, condition, carried values. Outputs: carried values, then per-iteration values, stacked.
struct Loop : ControlFlow {
  explicit Loop(NodeView& node);
  void TypeBodyInputs(const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;

  Graph& body;
  size_t carried;
};

// Inputs: carried values, then scanned ones. Outputs: as for Loop.
struct Scan : ControlFlow {
  struct Direction {
    int64_t axis = 0;
    bool reverse = false;
  };

  explicit Scan(NodeView& node);
  void TypeBodyInputs(const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;

  Graph& body;
  // Opset 8 has sequence lengths as a first input, and a batch axis in front of every input and output.
  bool batched;
  size_t carried = 0;
  std::vector<Direction> scanned;
  std::vector<Direction> stacked;
};

// Runs its body on each position of its sequences. An input that is a tensor is the same each time.
struct SequenceMap : ControlFlow {
  explicit SequenceMap(NodeView& node);
  void TypeBodyInputs(const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;

  Graph& body;
};

}  // namespace edgeinfer
