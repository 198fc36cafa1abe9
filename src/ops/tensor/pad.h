#pragma once

#include <array>

#include "base/padding.h"
#include "ops/axes.h"

namespace edgeinfer {

struct Pad : Operator {
  explicit Pad(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  // The begins, then the ends, for every axis of the data; nullopt until they are known.
  std::optional<IntList> Amounts(const Operands& in) const;
  std::array<PadAxis, kMaxRank> Axes(Inputs in) const;

  PadMode mode;
  IntsArgument pads;
  float legacy_value;  // The attribute that became input 2.

 private:
  IntList Spread(const IntList& listed, const IntList& axes, size_t rank) const;
};

}  // namespace edgeinfer
