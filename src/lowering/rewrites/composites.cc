// Spells out operators that have only a reference kernel, in operators that have fast ones.
#include <algorithm>
#include <cmath>

#include "lowering/rewrites/rewrites.h"
#include "ops/math/einsum.h"
#include "ops/nn/attention.h"

namespace edgeinfer {
namespace {

using Ints = std::vector<int64_t>;

bool MakesFloat32(const Node& node) { return node.output() != nullptr && node.output()->type.dtype == DType::kFloat32; }

// In the newest opset, whatever the model's, so that axes are always an input.
Value* AddWithAxes(Rewrite& r, const char* type, Value* x, const Ints& axes, std::vector<Attribute> attributes = {}) {
  if (axes.empty()) return x;
  Value& result = r.Add(type, {x, &r.AddInts(axes)}, std::move(attributes));
  result.producer()->opset = kNewestOpset;
  return &result;
}

Value* Transposed(Rewrite& r, Value* x, const Ints& perm) { return &r.Add("Transpose", {x}, {{"perm", perm}}); }

Outcome SpellOutNorm(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node)) return NothingToDo();
  Value* x = node.input(0);
  Value* terms = node.Is("ReduceL1") ? &r.Add("Abs", {x}) : &r.Add("Mul", {x, x});
  Node& sum = r.AddCopy(node, node.inputs());
  sum.op_type = "ReduceSum";
  sum.opset = node.opset >= 18 ? node.opset : 11;  // ReduceSum's axes became an input earlier than the others'.
  sum.SetInput(0, terms);
  return Replace(node.Is("ReduceL2") ? r.Add("Sqrt", {sum.output()}) : *sum.output());
}

Outcome SpellOutLpNormalization(Rewrite& r) {
  NodeView node(r.root());
  if (!MakesFloat32(r.root()) || node.Int("p", 2) != 2) return NothingToDo();
  Value* x = r.root().input(0);
  Value* norm = &r.Add("Sqrt", {AddWithAxes(r, "ReduceSum", &r.Add("Mul", {x, x}), {node.Int("axis", -1)})});
  // All zeros stay zeros.
  return Replace(r.Add("Div", {x, &r.Add("Max", {norm, &r.AddScalar(DType::kFloat32, 0x1p-126)})}));
}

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

// Two operands that share a summed axis are a MatMul along it. The last axis of its own of each becomes the rows or
// the columns, and every other axis a batch axis, which broadcasts. Any further sums follow.
Outcome SpellOutEinsum(Rewrite& r) {
  const Node& node = r.root();
  if (!MakesFloat32(node) || node.input_count() != 2 || !node.output()->type.shape) return NothingToDo();
  const Einsum::Labels labels = r.op<Einsum>(node).LabelAxes(Operands(node));
  const std::vector<std::string>& inputs = labels.inputs;
  const std::string& output = labels.output;
  const auto has = [](const std::string& list, char label) { return list.find(label) != std::string::npos; };
  std::string summed;
  std::string own = "<>";  // Stand-ins, for an operand without an axis of its own.
  for (const size_t i : {0, 1}) {
    for (const char label : inputs[i]) {
      if (std::count(inputs[i].begin(), inputs[i].end(), label) > 1) return NothingToDo();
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
  if (found == summed.rend() || output.size() + summed.size() + 1 > kMaxRank) return NothingToDo();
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

// What the mask and causality add to the scores, or null for nothing. `keys` are transposed.
Value* AddAttentionBias(Rewrite& r, const Attention& op, Value* queries, Value* keys) {
  Value* mask = r.root().input(Attention::kMask);
  if (mask == nullptr && !op.causal) return nullptr;
  const auto joined = [&](Value* a, Value* b) { return &r.Add("Concat", {a, b}, {{"axis", int64_t{0}}}); };
  const auto last_size = [&](Value* x) { return &r.Add("Shape", {x}, {{"start", int64_t{-1}}}); };
  Value* hidden = &r.AddScalar(DType::kFloat32, -HUGE_VAL);
  Value* key_count = last_size(keys);
  if (mask != nullptr) {
    if (mask->type.dtype == DType::kBool) mask = &r.Add("Where", {mask, &r.AddScalar(DType::kFloat32, 0), hidden});
    // A mask that is shorter than the keys hides the rest.
    Value* pads = joined(&r.AddInts(Ints{0}), &r.Add("Sub", {key_count, last_size(mask)}));
    mask = &r.Add("Pad", {mask, pads, hidden, &r.AddInts(Ints{-1})});
  }
  if (!op.causal) return mask;
  Value* query_count = &r.Add("Shape", {queries}, {{"start", int64_t{-2}}, {"end", int64_t{-1}}});
  Value* all_hidden = &r.Add("Expand", {hidden, joined(query_count, key_count)});
  Value* future = &r.Add("Trilu", {all_hidden, &r.AddScalar(DType::kInt64, 1)});
  return mask != nullptr ? &r.Add("Add", {mask, future}) : future;
}

// The form that exporters write: no cache, no soft cap, and static head counts and sizes.
Outcome SpellOutAttention(Rewrite& r) {
  const Node& node = r.root();
  const auto& op = r.op<Attention>(node);
  const auto is_float32 = [&](size_t i) { return node.input(i)->type.dtype == DType::kFloat32; };
  const Value* mask = node.input(Attention::kMask);
  if (!is_float32(0) || !is_float32(2) || !node.output()->type.shape || node.output_count() > 1 ||
      node.input_count() > 4 || op.softcap > 0)
    return NothingToDo();
  const Dims& q = *node.input(0)->type.shape;
  const Dims& k = *node.input(1)->type.shape;
  const bool packed = q.size() == 3;
  const Dim size = ExactQuotient(q.back(), packed ? op.query_heads : 1);
  const Dim value_size = ExactQuotient(node.input(2)->type.shape->back(), packed ? op.key_heads : 1);
  const auto numbers = ToNumbers({packed ? op.query_heads : q[1], packed ? op.key_heads : k[1], size, value_size});
  if (!numbers || std::count(numbers->begin(), numbers->end(), 0) > 0) return NothingToDo();
  if (mask != nullptr &&
      (mask->type.rank().value_or(0) == 0 || (mask->type.dtype != DType::kBool && mask->type.dtype != DType::kFloat32)))
    return NothingToDo();
  const int64_t query_heads = (*numbers)[0];
  const int64_t key_heads = (*numbers)[1];

  const auto scalar = [&](double value) { return &r.AddScalar(DType::kFloat32, value); };
  const auto reshaped = [&](Value* x, const Ints& shape) { return &r.Add("Reshape", {x, &r.AddInts(shape)}); };
  const auto by_head = [&](size_t i, int64_t heads, int64_t width) {
    Value* x = packed ? Transposed(r, reshaped(node.input(i), {0, 0, heads, width}), {0, 2, 1, 3}) : node.input(i);
    if (heads == query_heads) return x;
    Ints shared_by;
    for (int64_t head = 0; head < query_heads; ++head) shared_by.push_back(head / (query_heads / heads));
    return &r.Add("Gather", {x, &r.AddInts(shared_by)}, {{"axis", int64_t{1}}});
  };
  Value* queries = &r.Add("Mul", {by_head(0, query_heads, size.number()),
                                  scalar(op.scale ? *op.scale : 1 / std::sqrt(static_cast<double>(size.number())))});
  Value* keys = Transposed(r, by_head(1, key_heads, size.number()), {0, 1, 3, 2});
  Value* values = by_head(2, key_heads, value_size.number());
  Value* bias = AddAttentionBias(r, op, queries, keys);
  Value* scores = &r.Add("MatMul", {queries, keys});
  if (bias != nullptr) scores = &r.Add("Add", {scores, bias});
  Value* y = &r.Add("MatMul", {&r.Add("Softmax", {scores}), values});
  if (mask != nullptr) {
    // A query that may see no key gives zeros, where Softmax gives NaN.
    Value* sees_no_key = &r.Add("Equal", {AddWithAxes(r, "ReduceMax", bias, {-1}), scalar(-HUGE_VAL)});
    y = &r.Add("Where", {sees_no_key, scalar(0), y});
  }
  return Replace(packed ? *reshaped(Transposed(r, y, {0, 2, 1, 3}), {0, 0, query_heads * value_size.number()}) : *y);
}

std::vector<Rule> CompositesRules() {
  return {{Op("ReduceL1|ReduceL2|ReduceSumSquare"), SpellOutNorm},
          {Op("LpNormalization"), SpellOutLpNormalization},
          {Op("Einsum"), SpellOutEinsum},
          {Op("Attention"), SpellOutAttention}};
}

}  // namespace

const Pass kSpellOutComposites = {.name = "spell-out-composites", .rules = CompositesRules};

}  // namespace edgeinfer
