#pragma once

#include <vector>

#include "ops/operator.h"

namespace edgeinfer {

// RNN, GRU and LSTM.
struct Recurrent : Operator {
  enum Kind { kRnn, kGru, kLstm };
  enum Input { kX, kWeights, kRecurrence, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

  struct Activation {
    size_t kind;
    double alpha;
    double beta;
    double operator()(double x) const;
  };

  Recurrent(NodeView& node, Kind cell);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  int64_t gates() const { return kind == kRnn ? 1 : kind == kGru ? 3 : 4; }

  Kind kind;
  std::optional<int64_t> hidden_size;
  int64_t directions = 1;
  bool reverse = false;  // Of a single direction. Of two, the second always is.
  bool batch_first;
  bool linear_before_reset = false;
  bool couples_input_and_forget = false;
  double clip;
  std::vector<Activation> activations;  // Those of each direction in turn.
  bool has_default_activations = true;

 private:
  class Cell;
};

}  // namespace edgeinfer
