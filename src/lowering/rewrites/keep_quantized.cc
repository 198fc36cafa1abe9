// Keeps data in 8 bits between layers: conversions move past the operators that only move elements, until they meet
// and cancel, and what lies between a DequantizeLinear and a QuantizeLinear becomes one int8 operator.
#include <algorithm>

#include "lowering/rewrites/quantized_patterns.h"
#include "lowering/rewrites/rewrites.h"
#include "ops/evaluate.h"
#include "ops/nn/resize.h"
#include "ops/quantized/quantization.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kFlip = "edgeinfer.FlipSign";

bool IsFlip(const Node* node) { return node != nullptr && node->op_type == "FlipSign" && node->domain == "edgeinfer"; }

// Both conversions keep order, so MaxPool counts as moving elements. Operators move only to the int8 side of a flip.
Outcome SinkConversion(Rewrite& r) {
  const Node& mover = r.root();
  const Node& conversion = r.node("converted");
  if (IsFlip(&conversion) ? conversion.input(0)->type.dtype != DType::kInt8 : !ScalingOf(conversion))
    return Decline("the conversion is not from int8, or has several scales");
  if (mover.Is("MaxPool") && mover.output_count() > 1) return Decline("it also gives indices");
  if (mover.Is("Resize") && (r.op<Resize>(mover).mode != Resize::Mode::kNearest ||
                             r.op<Resize>(mover).coordinates == Resize::Coordinates::kCrop))
    return Decline("it makes new values");
  std::vector<Value*> inputs = mover.inputs();
  inputs[0] = conversion.input(0);
  Outcome outcome{r.AddCopy(mover, inputs).outputs(), ""};
  for (Value*& moved : outcome.replacements) {
    inputs = conversion.inputs();
    inputs[0] = moved;
    moved = r.AddCopy(conversion, inputs).output();
  }
  return outcome;
}

Outcome SinkFlipsThroughConcat(Rewrite& r) {
  std::vector<Value*> parts = r.root().inputs();
  if (std::none_of(parts.begin(), parts.end(), [](const Value* part) { return IsFlip(part->producer()); }))
    return NothingToDo();
  if (r.root().output()->type.dtype != DType::kUint8) return NothingToDo();
  for (Value*& part : parts) part = &r.Add(kFlip, {part});
  return Replace(r.Add(kFlip, {r.AddCopy(r.root(), parts).output()}));
}

Outcome QuantizeBeforeConcat(Rewrite& r) {
  const Node& concat = r.node("joined");
  std::vector<Value*> parts = concat.inputs();
  const auto is_dequantized = [](const Value* part) {
    return part->producer() != nullptr && part->producer()->Is("DequantizeLinear");
  };
  if (!ScalingOf(r.root()) || !std::all_of(parts.begin(), parts.end(), is_dequantized))
    return Decline("a part is float, or the result has several scales");
  std::vector<Value*> inputs = r.root().inputs();
  for (Value*& part : parts) {
    inputs[0] = part;
    part = r.AddCopy(r.root(), inputs).output();
  }
  return Replace(*r.AddCopy(concat, parts).output());
}

Outcome CancelFlips(Rewrite& r) { return Replace(r.value("x")); }

// The flip goes into the zero point of the conversion beside it.
Outcome AbsorbFlip(Rewrite& r) {
  const Node& conversion = r.has("quantized") ? r.node("quantized") : r.root();
  const std::optional<Scaling> scaling = ScalingOf(conversion);
  if (!scaling || scaling->dtype != DType::kUint8) return NothingToDo();
  return Replace(
      r.Add(conversion.op_type, {&r.value("x"), &r.AddScalar(DType::kFloat32, scaling->scale),
                                 &r.AddScalar(DType::kInt8, static_cast<double>(scaling->signed_zero_point()))}));
}

Outcome SignMaxPool(Rewrite& r) {
  if (r.root().output()->type.dtype != DType::kUint8 || r.root().output_count() > 1) return NothingToDo();
  return Replace(r.Add(kFlip, {r.AddCopy(r.root(), {&r.Add(kFlip, {r.root().input(0)})}).output()}));
}

// Applies a pointwise node, whose other inputs are single constants, to `values`. Undefined for any other node.
Tensor Apply(Rewrite& r, const Node& node, const Tensor& values) {
  const auto& op = r.op<Operator>(node);
  std::vector<const Tensor*> inputs = {&values};
  for (size_t i = 1; i < node.input_count(); ++i) {
    const Tensor* constant = inputs.emplace_back(node.constant_input(i));
    if (node.input(i) != nullptr &&
        (constant == nullptr || constant->count() != 1 || constant->rank() > node.input(0)->type.rank().value_or(0)))
      return {};
  }
  return op.spec().has(kPointwise) && node.output()->uses().size() == 1 ? Evaluate(op, Inputs(inputs))[0] : Tensor();
}

// The pair itself is dropped only if its table shows that this is exact.
Outcome MakeLookup(Rewrite& r) {
  const Node& dequantize = r.node("real");
  const std::optional<Scaling> from = ScalingOf(dequantize);
  const std::optional<Scaling> to = ScalingOf(r.root());
  if (!from || !to) return Decline("a conversion does not have 8 bits and one constant scale");
  Tensor values(DType::kFloat32, {256});
  for (int64_t i = 0; i < 256; ++i)
    values.SetReal(i, static_cast<double>(i - 128 - from->signed_zero_point()) * from->scale);
  if (r.has("mapped")) values = Apply(r, r.node("mapped"), values);
  if (!values.defined()) return Decline("what lies between is not a function of one element");
  Tensor table(DType::kInt8, {256});
  bool is_identity = true;
  for (int64_t i = 0; i < 256; ++i) {
    table.SetInteger(i, Quantize(values.data<float>()[i] / to->scale, to->signed_zero_point(), DType::kInt8));
    is_identity = is_identity && table.Integer(i) == i - 128;
  }
  if (is_identity && from->dtype == to->dtype) return Replace(*dequantize.input(0));
  Value& x = SignedInput(r, dequantize);
  return ReplaceBySigned(r, is_identity ? x : r.Add("edgeinfer.Int8Lookup", {&x}, {{"table", table}}));
}

Outcome WrapInInt8(Rewrite& r) {
  const Node& node = r.node("result");
  std::vector<const Node*> conversions;
  for (const Value* input : node.inputs()) conversions.push_back(input->producer());
  conversions.push_back(&r.root());
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  for (const Node* conversion : conversions) {
    const std::optional<Scaling> scaling = ScalingOf(*conversion);
    if (!scaling || node.output()->uses().size() > 1)
      return Decline("a conversion has several scales, or the result is also read as float");
    scales.push_back(scaling->scale);
    zero_points.push_back(scaling->signed_zero_point());
  }
  std::vector<Value*> inputs;
  for (const Value* input : node.inputs()) inputs.push_back(&SignedInput(r, *input->producer()));
  std::vector<Attribute> attributes = node.attributes;
  attributes.insert(attributes.end(), {{"operator", node.op_type}, {"scales", scales}, {"zero_points", zero_points}});
  Value& result = r.Add(inputs.size() == 2 ? "edgeinfer.Int8Arithmetic" : "edgeinfer.Int8Pool", inputs, attributes);
  result.producer()->name = node.name;
  return ReplaceBySigned(r, result);
}

std::vector<Rule> KeepQuantizedRules() {
  const Pattern x = Any("x");
  const Pattern dequantized = Op("DequantizeLinear");
  const Pattern real = dequantized.As("real");
  const auto quantized = [](const Pattern& value) { return Op("QuantizeLinear", {value}); };
  return {
      {Op("Reshape|Flatten|Squeeze|Unsqueeze|Transpose|Slice|Split|Gather|DepthToSpace|SpaceToDepth|Resize|MaxPool",
          {Op("DequantizeLinear|edgeinfer.FlipSign").As("converted")}),
       SinkConversion, true},
      {Op("Concat"), SinkFlipsThroughConcat},
      {quantized(Op("Concat").As("joined")), QuantizeBeforeConcat},
      {Op(kFlip, {Op(kFlip, {x})}), CancelFlips, true},
      {Op(kFlip, {quantized(x).As("quantized")}), AbsorbFlip},
      {Op("DequantizeLinear", {Op(kFlip, {x})}), AbsorbFlip, true},
      {Op("MaxPool"), SignMaxPool},
      {quantized(Either({real, Op("*", {real}).As("mapped")})), MakeLookup, true},
      {quantized(
           Either({Op("Add|Sub|Mul", {dequantized, dequantized}), Op("AveragePool|GlobalAveragePool", {dequantized})})
               .As("result")),
       WrapInInt8, true},
  };
}

}  // namespace

const Pass kKeepQuantized = {.name = "keep-quantized", .rules = KeepQuantizedRules};

}  // namespace edgeinfer
