// The standard Attention and RotaryEmbedding, and the small patterns around attention. spelled_attention.cc finds
// attention itself in the nodes that exporters write.
#include <cmath>

#include "graph/walk.h"
#include "lowering/rewrites/attention.h"
#include "lowering/rewrites/spelling.h"
#include "ops/inference.h"
#include "ops/language/attend.h"
#include "ops/math/reduction.h"
#include "ops/nn/attention.h"
#include "transforms/driver.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

bool IsSingleOrHalf(const Value* value) {
  return value->type.dtype == DType::kFloat32 || value->type.dtype == DType::kFloat16;
}

Value* AddSize(Rewrite& r, Value* x, size_t axis) {
  return &r.Add("Gather", {&r.Add("Shape", {x}), &r.AddScalar(DType::kInt64, static_cast<double>(axis))});
}

Value* AddReshape(Rewrite& r, Value* x, const Ints& shape) { return &r.Add("Reshape", {x, &r.AddInts(shape)}); }

Outcome LowerAttention(Rewrite& r) {
  const Node& node = r.root();
  const auto& op = r.op<Attention>(node);
  Value* mask = node.input(Attention::kMask);
  Value* past = node.input(Attention::kPastKey);
  Value* filled = node.input(Attention::kValidKeys);
  const auto is_read = [&](size_t k) { return node.output(k) != nullptr && !node.output(k)->uses().empty(); };
  constexpr int64_t kAfterSoftmax = 3;
  if (!IsSingleOrHalf(node.input(0)) || !IsSingleOrHalf(node.input(2))) return KeepWhole(r, "its data is not float32");
  if (!node.output()->type.shape) return KeepWhole(r, "its ranks are not known at load");
  if (is_read(3) && op.reported_stage != kAfterSoftmax) return KeepWhole(r, "it also gives its scores");
  if (op.scale == 0) return KeepWhole(r, "its scale is 0");
  if (mask != nullptr &&
      (mask->type.rank().value_or(0) == 0 || (mask->type.dtype != DType::kBool && !IsSingleOrHalf(mask))))
    return KeepWhole(r, "its mask is a scalar, or neither bool nor float32");
  if (!op.causal && (op.left_window >= 0 || op.right_window >= 0))
    return KeepWhole(r, "it has a window, but is not causal");

  AttentionForm form = {.scale = op.scale.value_or(0),
                        .softcap = op.softcap,
                        .causal = op.causal,
                        .window = op.left_window >= 0 && op.left_window < INT32_MAX ? op.left_window + 1 : 0,
                        .mask_alignment = AttentionForm::kFromFirstKey,
                        .zeros = AttentionForm::kIfNoKeyIsVisible};
  const bool packed = node.input(0)->type.rank() == 3;
  const bool keeps = past != nullptr || is_read(1) || is_read(2);
  if (packed) form.token_major = AttentionForm::kOfQueries | AttentionForm::kOfResult;
  if (packed && !keeps) form.token_major |= AttentionForm::kOfKeys | AttentionForm::kOfValues;
  Value* queries = packed ? AddReshape(r, node.input(0), {0, 0, op.query_heads, -1}) : node.input(0);
  const auto history = [&](size_t now, size_t before) {
    Value* x = packed ? AddReshape(r, node.input(now), {0, 0, op.key_heads, -1}) : node.input(now);
    if (packed && keeps) x = Transposed(r, x, {0, 2, 1, 3});
    return past != nullptr ? &r.Add("Concat", {node.input(before), x}, {{"axis", int64_t{2}}}) : x;
  };
  Value* keys = history(Attention::kKey, Attention::kPastKey);
  Value* values = history(Attention::kValue, Attention::kPastValue);
  if (mask != nullptr && mask->type.dtype == DType::kBool)
    mask = &r.Add("Where", {mask, &r.AddScalar(DType::kFloat32, 0), &r.AddScalar(DType::kFloat32, -HUGE_VAL)});
  Value* start = op.causal && past != nullptr ? AddSize(r, past, 2) : nullptr;
  // In a cache of fixed size, the queries are the last entries that are filled in.
  if (op.causal && past == nullptr && filled != nullptr)
    start = &r.Add("Sub", {filled, AddSize(r, queries, packed ? 1 : 2)});
  Node& attend = r.AddNode("edgeinfer.Attend", {queries, keys, values, mask, start, filled}, is_read(3) ? 2 : 1);
  attend.attributes = AttributesOf(form);
  return {{packed ? AddReshape(r, attend.output(), {0, 0, -1}) : attend.output(), keys, values, attend.output(1)}, ""};
}

Outcome LowerRotaryEmbedding(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  Value* positions = node.input(3);
  if (!IsSingleOrHalf(node.input(0))) return KeepWhole(r, "its data is not float32");
  if (!node.output()->type.shape) return KeepWhole(r, "its ranks are not known at load");
  const bool packed = node.input(0)->type.rank() == 3;
  const auto angles = [&](size_t i) {
    if (positions == nullptr) return AddWithAxes(r, "Unsqueeze", node.input(i), {packed ? 2 : 1});
    Value* rows = &r.Add("Gather", {node.input(i), positions});
    return AddWithAxes(r, "Unsqueeze", rows, packed ? Ints{-2} : positions->type.rank() == 2 ? Ints{1} : Ints{});
  };
  Value* x = packed ? AddReshape(r, node.input(0), {0, 0, view.Int("num_heads"), -1}) : node.input(0);
  Value* y = &r.Add("edgeinfer.Rotate", {x, angles(1), angles(2)}, {{"interleaved", view.Int("interleaved", 0)}});
  return Replace(packed ? *AddReshape(r, y, {0, 0, -1}) : *y);
}

// Whether `slice` is [begin, end) of the last of four axes, which has `size` elements.
bool IsSliceOfLastAxis(const Node& slice, int64_t begin, int64_t end, int64_t size) {
  const auto sole = [&](size_t i) {
    const Tensor* list = slice.constant_input(i);
    return list != nullptr && list->count() == 1 ? std::optional(list->Integer(0)) : std::nullopt;
  };
  return sole(1) == begin && sole(2) && std::min(*sole(2), size) == end && (sole(3) == 3 || sole(3) == -1) &&
         (slice.input(4) == nullptr || sole(4) == 1);
}

// x cos + (-second half, first half) sin
Outcome FuseRotation(Rewrite& r) {
  Value& x = r.value("x");
  const TensorType& angles = r.value("cos").type;
  if (x.type.rank() != 4 || !IsSingleOrHalf(&x) || !x.type.shape->back().is_number())
    return Decline("its data is not float heads of a known size");
  const int64_t size = x.type.shape->back().number();
  const int64_t axis = NodeView(r.node("turned")).Int("axis");
  if (size % 2 != 0 || (axis != -1 && axis != 3) || r.node("turned").input_count() != 2 ||
      !IsSliceOfLastAxis(r.node("first"), 0, size / 2, size) ||
      !IsSliceOfLastAxis(r.node("second"), size / 2, size, size))
    return Decline("it does not swap the two halves of each head");
  if (!angles.shape || angles.shape->empty() || angles.shape->size() > 4 || !(angles.shape->back() == size) ||
      angles.shape != r.value("sin").type.shape)
    return Decline("its sines and cosines do not provably have one shape, as wide as a head");
  return Replace(
      r.Add("edgeinfer.Rotate", {&x, &r.value("cos"), &r.value("sin")}, {{"angle_per_element", int64_t{1}}}));
}

Outcome FuseRmsNorm(Rewrite& r) {
  Value& x = r.value("x");
  if (x.type.dtype != DType::kFloat32 || x.type.rank().value_or(0) == 0 || !x.type.shape->back().is_number())
    return Decline("its data is not float32 rows of a known length");
  const size_t rank = x.type.shape->size();
  const auto& mean = r.op<Reduce>(r.node("mean"));
  const std::optional<IntList> axes = mean.axes.Get(Operands(r.node("mean")));
  if (!axes || !mean.keep_dims || mean.Reduced(*axes, rank) != AxisSet().set(rank - 1))
    return Decline("its mean is not over the last axis");
  Tensor scale(DType::kFloat32, {x.type.shape->back().number()});
  std::fill_n(scale.data<float>(), scale.count(), 1.0F);
  return Replace(
      r.Add("RMSNormalization", {&x, &r.AddConstant(scale)}, {{"epsilon", static_cast<float>(r.scalar("epsilon"))}}));
}

Outcome FuseRmsScale(Rewrite& r) {
  const Tensor& scale = r.constant("scale");
  const Tensor& factor = r.constant("factor");
  if (!scale.SameTypeAndShape(factor) || scale.dtype() != DType::kFloat32)
    return Decline("it is not one factor per scale");
  Tensor product = scale.Clone();
  for (int64_t i = 0; i < product.count(); ++i) product.data<float>()[i] *= factor.data<float>()[i];
  return Replace(*r.AddCopy(r.node("norm"), {&r.value("x"), &r.AddConstant(product)}).output());
}

// A size is read from the earliest tensor that has it. Otherwise the repeated keys would be made only to be measured.
Outcome ReadSizeEarlier(Rewrite& r) {
  const std::optional<Dims>& sizes = r.root().output()->elements;
  Value* source = r.node("moved").input(0);
  if (!sizes || r.root().output()->type.rank() != 0 || !source->type.shape) return NothingToDo();
  const auto axis = std::ranges::find(*source->type.shape, sizes->front());
  if (axis == source->type.shape->end()) return NothingToDo();
  return Replace(*AddSize(r, source, static_cast<size_t>(axis - source->type.shape->begin())));
}

std::vector<Rule> TransformerLayerRules() {
  const Pattern x = Any("x");
  const Pattern turned = Op("Concat", {Op("Neg", {Op("Slice", {x}).As("second")}), Op("Slice", {x}).As("first")});
  const Pattern square = Either({Op("Pow", {x, Scalar(2.0)}), x * x});
  const Pattern spread = Op("Sqrt", {Op("ReduceMean", {square}).As("mean") + Scalar("epsilon")});
  return {{Op("Attention"), LowerAttention},
          {Op("RotaryEmbedding"), LowerRotaryEmbedding},
          {Op("MatMul"), FuseSpelledAttention},
          {Op("Transpose", {Op("edgeinfer.Attend").As("attend")}), WriteHeadsInPlace},
          {Op("edgeinfer.Attend"), ReadHeadsInPlace},
          {Op("Add"), AddBeforeViews},
          {x * Any("cos") + turned.As("turned") * Any("sin"), FuseRotation},
          {Either({x / spread, x * (Scalar(1.0) / spread), x * Op("Reciprocal", {spread})}), FuseRmsNorm},
          {Op("RMSNormalization", {x, Constant("scale")}).As("norm") * Constant("factor"), FuseRmsScale},
          {Op("Gather", {Op("Shape", {Op("Expand|Reshape|Transpose|Unsqueeze").As("moved")})}), ReadSizeEarlier, true}};
}

const Pass kTransformerLayers = {.name = "transformer-layers", .rules = TransformerLayerRules};

}  // namespace

void FuseTransformerLayers(Model& model) {
  bool has_attention = false;
  ForEachNode(std::as_const(*model.graph), [&](const Node& node) {
    const bool may_attend = node.Is("Softmax") && node.output() != nullptr && node.output()->type.rank() >= 3;
    has_attention =
        has_attention || may_attend || node.Is("Attention") || node.Is("RotaryEmbedding") || node.op_type == "Attend";
  });
  if (!has_attention) return;
  PassContext context(model, Purpose::kRun);
  const Pass* pass = &kTransformerLayers;
  Driver(context, {&pass, 1}).Sweep(*model.graph);
  ForEachGraph(*model.graph, SortNodes);
}

}  // namespace edgeinfer
