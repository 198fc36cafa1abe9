#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "ops/node_view.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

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

}  // namespace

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

// LayerNormalization before opset 17, and SimplifiedLayerNormalization: both contrib, yet in the standard domain.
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

}  // namespace edgeinfer
