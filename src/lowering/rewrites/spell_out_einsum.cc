// Einsum of two operands, as a MatMul between rearrangements.
#include <algorithm>

#include "lowering/rewrites/spelling.h"
#include "ops/math/einsum.h"

namespace edgeinfer {
namespace {

// Brings the axes named `from` into the order of `to`, with size 1 for those that it lacks.
Value* Arrange(Rewrite& r, Value* x, const std::string& from, const std::string& to) {
  Ints perm;
  Ints missing;
  for (size_t i = 0; i < to.size(); ++i) {
    const size_t axis = from.find(to[i]);
    (axis != std::string::npos ? perm : missing).push_back(static_cast<int64_t>(axis != std::string::npos ? axis : i));
  }
  return AddWithAxes(r, "Unsqueeze", Transposed(r, x, perm), missing);
}

}  // namespace

// Two operands that share a summed axis are a MatMul along it. The last axis of its own of each becomes the rows or
// the columns, and every other axis a batch axis, which broadcasts. Any further sums follow.
Outcome SpellOutEinsum(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return KeepWhole(r, "its data is not float32");
  if (node.input_count() != 2) return KeepWhole(r, "it does not have two operands");
  if (!node.output()->type.shape) return KeepWhole(r, "its ranks are not known at load");
  const Einsum::Labels labels = r.op<Einsum>(node).LabelAxes(Operands(node));
  const std::vector<std::string>& inputs = labels.inputs;
  const std::string& output = labels.output;
  const auto has = [](const std::string& list, char label) { return list.find(label) != std::string::npos; };
  std::string summed;
  std::string own = "<>";  // Stand-ins, for an operand without an axis of its own.
  for (const size_t i : {0, 1}) {
    for (const char label : inputs[i]) {
      if (std::count(inputs[i].begin(), inputs[i].end(), label) > 1) return KeepWhole(r, "it takes a diagonal");
      if (!has(inputs[1 - i], label)) own[i] = label;
      if (!has(output, label) && !has(summed, label)) summed += label;
    }
  }
  const auto is_inner = [&](char label) {
    // Einsum would broadcast a size of 1.
    const auto spans = [&](size_t i) {
      return has(inputs[i], label) && !((*node.input(i)->type.shape)[inputs[i].find(label)] == 1);
    };
    return spans(0) && spans(1);
  };
  const auto found = std::find_if(summed.rbegin(), summed.rend(), is_inner);
  if (found == summed.rend()) return KeepWhole(r, "its operands share no summed axis");
  if (output.size() + summed.size() + 1 > kMaxRank) return KeepWhole(r, "it has too many axes");
  const char inner = *found;
  std::erase(summed, inner);
  const std::string kept = output + summed;
  std::string batch = kept;
  std::erase_if(batch, [&](char label) { return has(own, label); });
  const bool is_matrix = inputs[1].size() == 2 && own[1] != '>';
  Value* product = &r.Add("MatMul", {Arrange(r, node.input(0), inputs[0], batch + own[0] + inner),
                                     Arrange(r, node.input(1), inputs[1], (is_matrix ? "" : batch) + inner + own[1])});
  Ints stand_ins;
  for (const size_t i : {0, 1})
    has(kept, own[i]) ? batch.push_back(own[i]) : stand_ins.push_back(static_cast<int64_t>(i) - 2);
  Ints left_to_sum;
  for (size_t axis = output.size(); axis < kept.size(); ++axis) left_to_sum.push_back(static_cast<int64_t>(axis));
  Value* arranged = Arrange(r, AddWithAxes(r, "Squeeze", product, stand_ins), batch, kept);
  return Replace(*AddWithAxes(r, "ReduceSum", arranged, left_to_sum, {{"keepdims", int64_t{0}}}));
}

}  // namespace edgeinfer
