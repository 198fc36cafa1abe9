// What the rewrites share that spell an operator out in others that have fast kernels.
#pragma once

#include <vector>

#include "graph/model.h"
#include "lowering/rewrites/notes.h"

namespace edgeinfer {

using Ints = std::vector<int64_t>;

inline bool MakesFloat32(const Node& node) {
  return node.output() != nullptr && node.output()->type.dtype == DType::kFloat32;
}

// Leaves the root to its reference kernel.
inline Outcome KeepWhole(Rewrite& r, std::string_view reason) { return DeclineWithNote(r.root(), "", reason); }

// In the newest opset, whatever the model's, so that axes are always an input.
inline Value* AddWithAxes(Rewrite& r, const char* type, Value* x, const Ints& axes,
                          std::vector<Attribute> attributes = {}) {
  if (axes.empty()) return x;
  Value& result = r.Add(type, {x, &r.AddInts(axes)}, std::move(attributes));
  result.producer()->opset = kNewestOpset;
  return &result;
}

inline Value* Transposed(Rewrite& r, Value* x, const Ints& perm) { return &r.Add("Transpose", {x}, {{"perm", perm}}); }

Outcome FuseSpelledAttention(Rewrite& r);
// The root is an edgeinfer.Attend, or for the second a Transpose of one, named "attend".
Outcome ReadHeadsInPlace(Rewrite& r);
Outcome WriteHeadsInPlace(Rewrite& r);
// Moves a residual sum up to the dense layer before it, which can then add it in its epilogue.
Outcome AddBeforeViews(Rewrite& r);
Outcome SpellOutEinsum(Rewrite& r);

}  // namespace edgeinfer
