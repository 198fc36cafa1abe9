// The operators that every form of attention is rewritten into. Only edgeinfer makes them.
#pragma once

#include <vector>

#include "base/attention_geometry.h"
#include "graph/graph.h"
#include "ops/operator.h"

namespace edgeinfer {

// AttentionForm describes the inputs. A second output gives the softmax, as [batch, heads, queries, keys].
struct Attend : Operator {
  explicit Attend(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  AttentionForm form;
};

std::vector<Attribute> AttributesOf(const AttentionForm& form);

// See WriteToCache(). The result has room for as many tokens as the past has, or for `kTotal` if that is more.
struct CacheWrite : Operator {
  enum Input { kPast, kFresh, kStarts, kTotal };

  explicit CacheWrite(NodeView& /*node*/) {}
  DType OutputType(size_t output, const Operands& in) const override;
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;
};

// Rotary positions. Inputs: data of rank 4, and cosines and sines that broadcast along its first three axes.
// Pairs at the start of the last axis are rotated, and the rest of it is copied.
struct Rotate : Operator {
  explicit Rotate(NodeView& node);
  void Infer(const Operands& in, Results out) const override;
  void Run(Inputs in, Outputs out) const override;

  bool interleaved;        // A pair is two neighbours, and not one element of each half.
  bool angle_per_element;  // And not per pair.
};

}  // namespace edgeinfer
