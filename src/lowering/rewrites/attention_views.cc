// Removes the copies that exporters put between attention and the dense layers around it. PyTorch's MultiheadAttention
// and timm's transformers project the queries, keys and values at once, and then take them apart by transposes, gathers
// and splits. Where all sizes are known, such a series comes down to strides, which attention can follow by itself.
#include <algorithm>

#include "base/checked.h"
#include "lowering/rewrites/spelling.h"
#include "ops/language/attend.h"
#include "ops/table.h"
#include "ops/tensor/movement.h"

namespace edgeinfer {
namespace {

constexpr int kMostMoves = 16;

// Where the elements of a value lie in an earlier one.
struct Origin {
  Value* source;
  Shape shape;
  Shape strides;
  int64_t offset = 0;
  bool is_copied = false;  // On the way.
  bool is_shared = false;  // Whether anything else reads the source, or a value on the way.
};

// The strides of the same elements in another shape, if there are any.
std::optional<Shape> ReshapedStrides(const Origin& from, const Shape& shape) {
  Shape strides(shape.size(), 0);
  size_t old_axis = from.shape.size();
  int64_t run = 1;  // Of the evenly spaced elements that no new axis has taken yet.
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      if (old_axis-- == 0) return std::nullopt;
      if (from.shape[old_axis] == 1) continue;
      if (run == 1) stride = from.strides[old_axis];
      if (from.strides[old_axis] != stride * run) return std::nullopt;
      run *= from.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return strides;
}

// For a Split or Slice that takes neighbouring elements.
std::optional<int64_t> OffsetOfPart(const Origin& whole, const Value& part) {
  const Node& node = *part.producer();
  const Tensor x(part.type.dtype, whole.shape, nullptr);
  std::vector<const Tensor*> in = {&x};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.input(i) != nullptr && node.constant_input(i) == nullptr) return std::nullopt;
    in.push_back(node.constant_input(i));
  }
  int64_t taken = 0;
  for (size_t k = 0; node.output(k) != &part; ++k) {
    const std::optional<Shape> shape = node.output(k) != nullptr ? node.output(k)->type.StaticShape() : std::nullopt;
    if (!shape) return std::nullopt;
    taken += ElementCount(*shape);
  }
  const Tensor y(part.type.dtype, part.type.StaticShape().value_or(Shape()), nullptr);
  const StridedView view = ParseOperator(node)->as<StridedOperator>().View(Inputs(in), y, taken);
  const Shape dense = DenseStrides(whole.shape);
  if (view.strides != IntList(dense)) return std::nullopt;
  int64_t offset = 0;
  for (size_t axis = 0; axis < dense.size(); ++axis)
    offset += view.offset / dense[axis] % whole.shape[axis] * whole.strides[axis];
  return offset;
}

// Applies the producer of `value`, which has this shape. False if its result has no strides.
bool Follow(Origin& origin, const Value& value, const Shape& shape) {
  const Node& node = *value.producer();
  Shape strides;
  if (node.Is("Transpose")) {
    for (const int64_t axis : ParseOperator(node)->as<Transpose>().Permutation(shape.size()))
      strides.push_back(origin.strides[ToSize(axis)]);
  } else if (node.Is("Gather")) {
    const Tensor* index = node.constant_input(1);
    if (index == nullptr || index->rank() != 0) return false;
    const size_t gathered = NormalizeAxis(NodeView(node).Int("axis", 0), origin.shape.size());
    const int64_t size = origin.shape[gathered];
    if (index->Integer(0) < -size || index->Integer(0) >= size) return false;
    origin.offset += (index->Integer(0) + size) % size * origin.strides[gathered];
    for (size_t axis = 0; axis < origin.shape.size(); ++axis) {
      if (axis != gathered) strides.push_back(origin.strides[axis]);
    }
  } else if (node.Is("Split") || node.Is("Slice")) {
    const std::optional<int64_t> offset = OffsetOfPart(origin, value);
    if (!offset) return false;
    origin.offset += *offset;
    strides = origin.strides;
  } else {
    const std::optional<Shape> reshaped = ReshapedStrides(origin, shape);
    if (!reshaped) return false;
    origin.shape = shape;
    origin.strides = *reshaped;
    return true;
  }
  origin.shape = shape;
  origin.strides = strides;
  origin.is_copied = true;
  return true;
}

// Nothing if its sizes are not known, or it is empty.
std::optional<Origin> OriginOf(Value& value, const Graph& graph, int moves_left = kMostMoves) {
  const std::optional<Shape> shape = value.type.StaticShape();
  if (!shape || ElementCount(*shape) == 0) return std::nullopt;
  const bool is_shared = value.uses().size() > 1;
  const Node* node = value.producer();
  constexpr std::string_view kMoves[] = {"Reshape", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Split", "Slice"};
  if (moves_left > 0 && node != nullptr && node->inferred && &node->graph() == &graph &&
      std::ranges::any_of(kMoves, [&](std::string_view type) { return node->Is(type); })) {
    std::optional<Origin> origin = OriginOf(*node->input(0), graph, moves_left - 1);
    if (origin && Follow(*origin, value, *shape)) {
      origin->is_shared = origin->is_shared || is_shared;
      return origin;
    }
  }
  return Origin{.source = &value, .shape = *shape, .strides = DenseStrides(*shape), .is_shared = is_shared};
}

// Axes of one element may have any stride.
bool HasStrides(const Origin& origin, const Shape& strides) {
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (origin.shape[axis] > 1 && origin.strides[axis] != strides[axis]) return false;
  }
  return true;
}

int64_t SourceCount(const Origin& origin) { return ElementCount(origin.source->type.StaticShape().value_or(Shape())); }

Value& Reshaped(Rewrite& r, Value* x, const Shape& shape) {
  Value& result = r.Add("Reshape", {x, &r.AddInts(Ints(shape.begin(), shape.end()))});
  result.producer()->opset = kNewestOpset;
  return result;
}

}  // namespace

Outcome ReadHeadsInPlace(Rewrite& r) {
  const Node& attend = r.root();
  if (attend.output_count() > 1) return NothingToDo();
  AttentionForm form = r.op<Attend>(attend).form;
  std::vector<Value*> inputs = attend.inputs();
  for (size_t i = 0; i < form.taken_heads.size(); ++i) {
    std::optional<Origin> origin = OriginOf(*inputs[i], attend.graph());
    if (!origin || !origin->is_copied || form.taken_heads[i].count > 0) continue;
    const int64_t layout = int64_t{1} << i;
    if ((form.token_major & layout) == 0) {
      std::swap(origin->shape[1], origin->shape[2]);
      std::swap(origin->strides[1], origin->strides[2]);
    }
    const Shape& shape = origin->shape;  // [batch, tokens, heads, size]
    const int64_t all_heads = SourceCount(*origin) / (shape[0] * shape[1] * shape[3]);
    const Shape whole = {shape[0], shape[1], all_heads, shape[3]};
    const int64_t first = origin->offset / shape[3];
    if (ElementCount(whole) != SourceCount(*origin) || !HasStrides(*origin, DenseStrides(whole)) ||
        origin->offset % shape[3] != 0 || first + shape[2] > all_heads)
      continue;
    inputs[i] = &Reshaped(r, origin->source, whole);
    form.token_major |= layout;
    form.taken_heads[i] = {first, shape[2]};
  }
  if (inputs == attend.inputs()) return NothingToDo();
  Node& fused = r.AddCopy(attend, inputs);
  fused.attributes = AttributesOf(form);
  return Replace(*fused.output());
}

Outcome WriteHeadsInPlace(Rewrite& r) {
  const Node& attend = r.node("attend");
  AttentionForm form = r.op<Attend>(attend).form;
  const Shape perm = r.op<Transpose>(r.root()).Permutation(4);
  const std::optional<Shape> shape = r.root().output()->type.StaticShape();
  const bool swaps = perm == Shape{0, 2, 1, 3};
  // With one item in the batch, the order [tokens, batch, heads, size] is the same in memory.
  const bool swaps_in_effect = perm == Shape{2, 0, 1, 3} && shape && (*shape)[1] == 1 && ElementCount(*shape) > 0;
  if ((!swaps && !swaps_in_effect) || attend.output_count() > 1) return NothingToDo();
  form.token_major ^= AttentionForm::kOfResult;
  Node& fused = r.AddCopy(attend, attend.inputs());
  fused.attributes = AttributesOf(form);
  return Replace(swaps ? *fused.output() : Reshaped(r, fused.output(), shape.value_or(Shape())));
}

Outcome AddBeforeViews(Rewrite& r) {
  const Node& sum = r.root();
  const std::optional<Shape> shape = sum.output()->type.StaticShape();
  if (!shape || !MakesFloat32(sum) || sum.opset < 7) return NothingToDo();
  for (size_t i = 0; i < 2; ++i) {
    const std::optional<Origin> origin = OriginOf(*sum.input(i), sum.graph());
    const Node* layer = origin ? origin->source->producer() : nullptr;
    if (layer == nullptr || origin->source == sum.input(i) || origin->is_shared || !layer->Is("Gemm")) continue;
    if (origin->shape != *shape || sum.input(1 - i)->type.StaticShape() != shape ||
        SourceCount(*origin) != ElementCount(*shape) || !HasStrides(*origin, DenseStrides(*shape)))
      continue;
    Value& other = Reshaped(r, sum.input(1 - i), origin->source->type.StaticShape().value_or(Shape()));
    return Replace(Reshaped(r, &r.Add("Add", {origin->source, &other}), *shape));
  }
  return NothingToDo();
}

}  // namespace edgeinfer
