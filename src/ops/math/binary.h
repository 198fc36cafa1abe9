#pragma once

#include "ops/operator.h"

namespace edgeinfer {

// Arithmetic, comparison and logic with broadcasting. With more than two inputs it folds them from the left.
struct Binary : Operator {
  enum Kind {
    kAdd,
    kSub,
    kMul,
    kDiv,
    kPow,
    kMod,
    kFmod,
    kMin,
    kMax,
    kMean,
    kPRelu,
    kEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
  };

  Binary(NodeView& node, Kind operation);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  Kind kind;
  // Opset 6 aligned the second input with this axis of the first, not with the last.
  std::optional<int64_t> legacy_axis;

 private:
  size_t TrailingOnes(size_t first_rank, size_t second_rank) const;
};

}  // namespace edgeinfer
