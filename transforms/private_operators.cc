#include "transforms/private_operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/node_view.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kNeedsTypes = "the input's type or rank is unknown";
constexpr std::string_view kOpsetTooOld = "the model's opset has no standard form of it";

std::vector<Attribute> AttributesExcept(const Node& node, std::initializer_list<std::string_view> dropped) {
  std::vector<Attribute> kept = node.attributes;
  std::erase_if(kept,
                [&](const Attribute& a) { return std::find(dropped.begin(), dropped.end(), a.name) != dropped.end(); });
  return kept;
}

// FusedConv and FusedGemm.
Outcome ExpandFusedActivation(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const bool is_conv = node.op_type == "FusedConv";
  const std::string activation = view.String("activation");
  std::vector<float> parameters = view.Floats("activation_params");
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (view.Has(name)) parameters.push_back(view.Float(name));
  }
  constexpr std::array<std::string_view, 11> kPlain = {
      "",          "Relu", "Sigmoid",         "Tanh",       "Softplus", "Softsign", "HardSwish",
      "LeakyRelu", "Elu",  "ThresholdedRelu", "HardSigmoid"};
  const bool is_clip = activation == "Clip" && parameters.size() == 2;
  if (!is_clip && std::find(kPlain.begin(), kPlain.end(), activation) == kPlain.end())
    return Decline("its activation is unknown");
  const DType dtype = node.input(1)->type.dtype;
  if (!IsFloat(dtype)) return Decline(kNeedsTypes);

  std::vector<Value*> inputs = node.inputs();
  inputs.resize(node.input(2) != nullptr ? 3 : 2);
  Value* y = &r.Add(is_conv ? "Conv" : "Gemm", inputs,
                    AttributesExcept(node, {"activation", "activation_params", "activation_alpha", "activation_beta",
                                            "activation_gamma"}));
  if (node.input(3) != nullptr) y = &r.Add("Add", {y, node.input(3)});
  if (is_clip) return Replace(r.AddClip(*y, {parameters[0], parameters[1]}, dtype));
  if (activation.empty()) return Replace(*y);
  std::vector<Attribute> attributes;
  for (size_t i = 0; i < std::min<size_t>(parameters.size(), 2); ++i)
    attributes.push_back({i == 0 ? "alpha" : "beta", parameters[i]});
  return Replace(r.Add(activation, {y}, attributes));
}

Outcome ExpandFusedMatMul(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const float alpha = view.Float("alpha", 1.0F);
  std::array<std::vector<int64_t>, 2> perms;
  for (const size_t i : {0, 1}) {
    const bool swap = view.Flag(i == 0 ? "transA" : "transB");
    const bool rotate = view.Flag(i == 0 ? "transBatchA" : "transBatchB");
    const TensorType& type = node.input(i)->type;
    if (!IsFloat(type.dtype) || ((swap || rotate) && !type.shape)) return Decline(kNeedsTypes);
    if ((!swap && !rotate) || type.shape->size() < 2) continue;
    std::vector<int64_t>& perm = perms[i];
    perm.resize(type.shape->size());
    std::iota(perm.begin(), perm.end(), 0);
    if (rotate) std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
    if (swap) std::swap(perm[perm.size() - 2], perm.back());
  }
  std::vector<Value*> factors;
  for (const size_t i : {0, 1})
    factors.push_back(perms[i].empty() ? node.input(i) : &r.Add("Transpose", {node.input(i)}, {{"perm", perms[i]}}));
  Value& product = r.Add("MatMul", factors);
  return Replace(alpha == 1 ? product : r.Add("Mul", {&product, &r.AddScalar(node.input(0)->type.dtype, alpha)}));
}

// Gelu, BiasGelu and FastGelu.
Outcome ExpandGelu(Rewrite& r) {
  const Node& node = r.root();
  const DType dtype = node.input(0)->type.dtype;
  if (!IsFloat(dtype)) return Decline(kNeedsTypes);
  if (!r.Allows(9)) return Decline(kOpsetTooOld);
  const bool fast = node.op_type == "FastGelu";
  Value* x = node.input(1) != nullptr ? &r.Add("Add", {node.input(0), node.input(1)}) : node.input(0);
  if (r.Allows(20)) return Replace(r.Add("Gelu", {x}, {{"approximate", std::string(fast ? "tanh" : "none")}}));
  const auto with = [&](const char* type, Value* a, double b) { return &r.Add(type, {a, &r.AddScalar(dtype, b)}); };
  Value* gate = nullptr;
  if (fast) {
    Value* inner = &r.Add("Add", {x, with("Mul", with("Pow", x, 3), 0.044715)});
    gate = &r.Add("Tanh", {with("Mul", inner, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  } else {
    gate = &r.Add("Erf", {with("Div", x, std::numbers::sqrt2)});
  }
  return Replace(*with("Mul", &r.Add("Mul", {x, with("Add", gate, 1)}), 0.5));
}

Outcome ExpandQuickGelu(Rewrite& r) {
  Value* x = r.root().input(0);
  const float alpha = NodeView(r.root()).Float("alpha", 1.702F);
  if (!IsFloat(x->type.dtype)) return Decline(kNeedsTypes);
  Value* scaled = alpha == 1 ? x : &r.Add("Mul", {x, &r.AddScalar(x->type.dtype, alpha)});
  return Replace(r.Add("Mul", {x, &r.Add("Sigmoid", {scaled})}));
}

struct Normalization {
  Value* scale;
  Value* bias;
  int64_t axis;  // Negative.
  float epsilon;
  bool centered;
};

Value& AddNormalization(Rewrite& r, Value& x, const Normalization& n) {
  if (r.Allows(n.centered ? 17 : 23)) {
    std::vector<Value*> inputs = {&x, n.scale};
    if (n.bias != nullptr) inputs.push_back(n.bias);
    return r.Add(n.centered ? "LayerNormalization" : "RMSNormalization", inputs,
                 {{"axis", n.axis}, {"epsilon", n.epsilon}});
  }
  std::vector<int64_t> axes(static_cast<size_t>(-n.axis));
  std::iota(axes.begin(), axes.end(), n.axis);
  const auto mean = [&](Value& of) {
    Node& reduce = r.AddNode("ReduceMean", {&of});
    r.SetIntsArgument(reduce, "axes", axes, 18);
    return reduce.output();
  };
  Value* deviation = n.centered ? &r.Add("Sub", {&x, mean(x)}) : &x;
  Value* variance =
      &r.Add("Add", {mean(r.Add("Mul", {deviation, deviation})), &r.AddScalar(n.scale->type.dtype, n.epsilon)});
  Value& scaled = r.Add("Mul", {&r.Add("Div", {deviation, &r.Add("Sqrt", {variance})}), n.scale});
  return n.bias != nullptr ? r.Add("Add", {&scaled, n.bias}) : scaled;
}

bool ReadsStatistics(const Node& node) {
  const auto read = [&](size_t k) { return node.output(k) != nullptr && !node.output(k)->uses().empty(); };
  return read(1) || read(2);
}

// LayerNormalization before opset 17, and SimplifiedLayerNormalization: both private, yet in the standard domain.
Outcome ExpandLayerNormalization(Rewrite& r) {
  const Node& node = r.root();
  const bool centered = node.op_type == "LayerNormalization";
  if (centered && r.Allows(17)) return NothingToDo();
  NodeView view(node);
  int64_t axis = view.Int("axis", -1);
  const float epsilon = view.Float("epsilon", 1e-5F);
  if (axis >= 0) axis -= static_cast<int64_t>(node.input(0)->type.rank().value_or(0));
  if (axis >= 0 || axis < -static_cast<int64_t>(kMaxRank) || !IsFloat(node.input(1)->type.dtype))
    return Decline(kNeedsTypes);
  if (ReadsStatistics(node)) return Decline("its statistics are read");
  return Replace(AddNormalization(r, *node.input(0), {node.input(1), node.input(2), axis, epsilon, centered}));
}

Outcome ExpandSkipLayerNormalization(Rewrite& r) {
  const Node& node = r.root();
  const bool centered = node.op_type == "SkipLayerNormalization";
  const float epsilon = NodeView(node).Float("epsilon", 1e-12F);
  if (!IsFloat(node.input(2)->type.dtype)) return Decline(kNeedsTypes);
  if (ReadsStatistics(node)) return Decline("its statistics are read");
  Value* bias = node.input(centered ? 4 : 3);
  Value* sum = &r.Add("Add", {bias != nullptr ? &r.Add("Add", {node.input(0), bias}) : node.input(0), node.input(1)});
  Value& y = AddNormalization(r, *sum, {node.input(2), centered ? node.input(3) : nullptr, -1, epsilon, centered});
  return {{&y, nullptr, nullptr, sum}, ""};
}

std::vector<Value*> WithoutTrailingOmitted(std::vector<Value*> values) {
  while (values.back() == nullptr) values.pop_back();
  return values;
}

// The tensor, scale and zero point that start at input `first`.
Value* Dequantized(Rewrite& r, size_t first, std::vector<Attribute> attributes = {}) {
  const Node& node = r.root();
  return &r.Add("DequantizeLinear",
                WithoutTrailingOmitted({node.input(first), node.input(first + 1), node.input(first + 2)}),
                std::move(attributes));
}

Outcome Requantized(Rewrite& r, Value& real, size_t scale_input, DType dtype) {
  Value* zero_point = r.root().input(scale_input + 1);
  return Replace(r.Add("QuantizeLinear", {&real, r.root().input(scale_input),
                                          zero_point != nullptr ? zero_point : &r.AddScalar(dtype, 0)}));
}

bool IsByte(const Value* value) {
  return value != nullptr && (value->type.dtype == DType::kInt8 || value->type.dtype == DType::kUint8);
}

// QLinearAdd, QLinearSigmoid and so on: the standard operator between DequantizeLinear and QuantizeLinear.
Outcome ExpandQLinear(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const std::string type = node.op_type.substr(std::string_view("QLinear").size());
  const bool is_concat = type == "Concat";
  const size_t first = is_concat ? 2 : 0;
  const size_t operands = is_concat ? (node.input_count() - first) / 3 : type == "Add" || type == "Mul" ? 2 : 1;
  const size_t output_scale = is_concat ? 0 : 3 * operands;
  bool complete = operands > 0 && node.input(output_scale) != nullptr;
  for (size_t i = 0; i < operands; ++i)
    complete = complete && IsByte(node.input(first + 3 * i)) && node.input(first + 3 * i + 1) != nullptr;
  if (!complete) return Decline("an input is missing, or is not known to be 8-bit");
  if (view.Flag("channels_last")) return Decline("it is channels-last");
  const bool flattens = view.Int("opset", 13) < 13;
  const auto last_axis = static_cast<int64_t>(node.input(first)->type.rank().value_or(0)) - 1;
  const int64_t axis = view.Int("axis", -1);
  if (!r.Allows(10) || (type == "Softmax" && flattens != (r.opset() < 13) && axis != -1 && axis != last_axis))
    return Decline(kOpsetTooOld);

  std::vector<Value*> inputs;
  for (size_t i = 0; i < operands; ++i) inputs.push_back(Dequantized(r, first + 3 * i));
  Value& real = r.Add(type, inputs, AttributesExcept(node, {"channels_last", "opset"}));
  if (type == "Softmax") real.producer()->SetAttribute("axis", axis);
  return Requantized(r, real, output_scale, node.input(first)->type.dtype);
}

Outcome ExpandQGemm(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const float alpha = view.Float("alpha", 1.0F);
  const int64_t weight_axis = view.Flag("transB") ? 0 : 1;
  if (!IsByte(node.input(0))) return Decline(kNeedsTypes);
  const std::optional<Dims>& weight_scales = node.input(4)->type.shape;
  const bool per_channel = !weight_scales || !(Product(*weight_scales) == 1);
  if (!r.Allows(per_channel ? 13 : 11)) return Decline(kOpsetTooOld);
  const auto along = [&](int64_t axis) {
    return per_channel ? std::vector<Attribute>{{"axis", axis}} : std::vector<Attribute>();
  };
  std::vector<Value*> inputs = {Dequantized(r, 0), Dequantized(r, 3, along(weight_axis))};
  if (node.input(6) != nullptr) {
    inputs.push_back(
        &r.Add("DequantizeLinear", {node.input(6), &r.Add("Mul", {node.input(1), node.input(4)})}, along(-1)));
  }
  Value& real = r.Add("Gemm", inputs, node.attributes);
  real.producer()->SetAttribute("beta", alpha);  // The bias is in the accumulator's units.
  return node.input(7) != nullptr ? Requantized(r, real, 7, node.input(0)->type.dtype) : Replace(real);
}

// DynamicQuantizeMatMul, and MatMulIntegerToFloat, whose first factor is already quantized.
Outcome ExpandIntegerMatMul(Rewrite& r) {
  const Node& node = r.root();
  if (!r.Allows(11)) return Decline(kOpsetTooOld);
  std::vector<Value*> in = node.inputs();
  in.resize(7);
  if (node.op_type == "DynamicQuantizeMatMul") {
    const Node& quantize = r.AddNode("DynamicQuantizeLinear", {in[0]}, 3);
    in = {quantize.output(0), in[1], quantize.output(1), in[2], quantize.output(2), in[3], in[4]};
  }
  Value& sums = r.Add("MatMulInteger", WithoutTrailingOmitted({in[0], in[1], in[4], in[5]}));
  Value& real = r.Add("Cast", {&sums}, {{"to", int64_t{static_cast<int>(DType::kFloat32)}}});
  Value& y = r.Add("Mul", {&real, &r.Add("Mul", {in[2], in[3]})});
  return Replace(in[6] != nullptr ? r.Add("Add", {&y, in[6]}) : y);
}

// The same operators, made private to get 16 and 4 bits before opset 21.
Outcome ExpandQuantization(Rewrite& r) {
  const Node& node = r.root();
  const Value* typed = node.input(node.op_type == "QuantizeLinear" ? 2 : 0);
  const bool classic = typed == nullptr || IsByte(typed) || typed->type.dtype == DType::kInt32;
  if (!r.Allows(!classic ? 21 : node.attributes.empty() ? 10 : 13)) return Decline(kOpsetTooOld);
  return Replace(r.Add(node.op_type, node.inputs(), node.attributes));
}

struct Expansion {
  std::string_view name;
  unsigned required_inputs;  // A bit per input.
  Outcome (*expand)(Rewrite&);
};

constexpr Expansion kExpansions[] = {
    {"LayerNormalization", 0b11, ExpandLayerNormalization},
    {"SimplifiedLayerNormalization", 0b11, ExpandLayerNormalization},
    {"com.microsoft.BiasGelu", 0b11, ExpandGelu},
    {"com.microsoft.DequantizeLinear", 0b11, ExpandQuantization},
    {"com.microsoft.DynamicQuantizeMatMul", 0b111, ExpandIntegerMatMul},
    {"com.microsoft.FastGelu", 0b1, ExpandGelu},
    {"com.microsoft.FusedConv", 0b11, ExpandFusedActivation},
    {"com.microsoft.FusedGemm", 0b11, ExpandFusedActivation},
    {"com.microsoft.FusedMatMul", 0b11, ExpandFusedMatMul},
    {"com.microsoft.Gelu", 0b1, ExpandGelu},
    {"com.microsoft.MatMulIntegerToFloat", 0b1111, ExpandIntegerMatMul},
    {"com.microsoft.QGemm", 0b11011, ExpandQGemm},
    {"com.microsoft.QLinearAdd", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearAveragePool", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearConcat", 0b1101, ExpandQLinear},
    {"com.microsoft.QLinearGlobalAveragePool", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearLeakyRelu", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearMul", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearSigmoid", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearSoftmax", 0b1, ExpandQLinear},
    {"com.microsoft.QuantizeLinear", 0b11, ExpandQuantization},
    {"com.microsoft.QuickGelu", 0b1, ExpandQuickGelu},
    {"com.microsoft.SkipLayerNormalization", 0b111, ExpandSkipLayerNormalization},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 0b111, ExpandSkipLayerNormalization},
    {"com.microsoft.TransposeMatMul", 0b11, ExpandFusedMatMul},
};

Outcome Standardize(Rewrite& r) {
  const Node& node = r.root();
  if (!MayBePrivate(node)) return NothingToDo();
  const std::string name = QualifiedType(node);
  const auto* entry =
      std::find_if(std::begin(kExpansions), std::end(kExpansions), [&](const Expansion& e) { return e.name == name; });
  if (entry == std::end(kExpansions)) return NothingToDo();
  return InContext([&] { return ToString(node); },
                   [&] {
                     for (size_t i = 0; entry->required_inputs >> i != 0; ++i) {
                       Require((entry->required_inputs >> i & 1) == 0 || node.input(i) != nullptr,
                               "required input {} is missing", i);
                     }
                     const size_t most_outputs = name.find("Skip") != std::string::npos ? 4
                                                 : name.ends_with("Normalization")      ? 3
                                                                                        : 1;
                     Require(node.output() != nullptr && node.output_count() <= most_outputs,
                             "it has the wrong number of outputs");
                     return entry->expand(r);
                   });
}

}  // namespace

const Pass kStandardizeOperators = {
    .name = "standardize-operators",
    .description = "Writes ONNX Runtime's private operators as standard ones",
    .rules =
        [] {
          return std::vector<Rule>{{.pattern = Op("*"), .rewrite = Standardize, .matches_unknown_operators = true}};
        },
};

bool MayBePrivate(const Node& node) {
  return node.domain == "com.microsoft" || node.Is("SimplifiedLayerNormalization") ||
         (node.Is("LayerNormalization") && node.opset < 17);
}

std::vector<std::string_view> PrivateOperators() {
  std::vector<std::string_view> names;
  for (const Expansion& expansion : kExpansions) names.push_back(expansion.name);
  return names;
}

}  // namespace edgeinfer
