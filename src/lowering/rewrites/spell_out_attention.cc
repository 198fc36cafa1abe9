// The Attention operator, as the nodes that the attention kernel matches.
#include <algorithm>
#include <cmath>

#include "lowering/rewrites/spelling.h"
#include "ops/nn/attention.h"

namespace edgeinfer {
namespace {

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

}  // namespace

// The form that exporters write: no cache, no soft cap, and static head counts and sizes.
Outcome SpellOutAttention(Rewrite& r) {
  const Node& node = r.root();
  const auto& op = r.op<Attention>(node);
  const auto is_float32 = [&](size_t i) { return node.input(i)->type.dtype == DType::kFloat32; };
  const Value* mask = node.input(Attention::kMask);
  if (!is_float32(0) || !is_float32(2)) return KeepWhole(r, "its data is not float32");
  if (!node.output()->type.shape) return KeepWhole(r, "its ranks are not known at load");
  if (node.input_count() > Attention::kPastKey) return KeepWhole(r, "it has a cache");
  if (node.output_count() > 1) return KeepWhole(r, "it also gives its keys, values or scores");
  if (op.softcap > 0) return KeepWhole(r, "it has a soft cap");
  if (op.left_window >= 0 || op.right_window >= 0) return KeepWhole(r, "it has a window");
  const Dims& q = *node.input(0)->type.shape;
  const Dims& k = *node.input(1)->type.shape;
  const bool packed = q.size() == 3;
  const Dim size = ExactQuotient(q.back(), packed ? op.query_heads : 1);
  const Dim value_size = ExactQuotient(node.input(2)->type.shape->back(), packed ? op.key_heads : 1);
  const auto numbers = ToNumbers({packed ? op.query_heads : q[1], packed ? op.key_heads : k[1], size, value_size});
  if (!numbers || std::count(numbers->begin(), numbers->end(), 0) > 0)
    return KeepWhole(r, "the number or size of its heads is not known at load");
  if (mask != nullptr &&
      (mask->type.rank().value_or(0) == 0 || (mask->type.dtype != DType::kBool && mask->type.dtype != DType::kFloat32)))
    return KeepWhole(r, "its mask is a scalar, or neither bool nor float32");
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

}  // namespace edgeinfer
