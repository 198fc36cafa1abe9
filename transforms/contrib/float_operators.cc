#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "ops/math/matmul.h"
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

struct Normalized {
  Value* y;
  Value* mean = nullptr;
  Value* inverse_deviation = nullptr;
};

bool ReadsStatistics(const Node& node) {
  const auto read = [&](size_t k) { return node.output(k) != nullptr && !node.output(k)->uses().empty(); };
  return read(1) || read(2);
}

// The statistics are float32, and are made only if the root's are read.
Normalized AddNormalization(Rewrite& r, Value& x, const Normalization& n) {
  const bool with_statistics = ReadsStatistics(r.root());
  if (!with_statistics && r.Allows(n.centered ? 17 : 23)) {
    std::vector<Value*> inputs = {&x, n.scale};
    if (n.bias != nullptr) inputs.push_back(n.bias);
    return {&r.Add(n.centered ? "LayerNormalization" : "RMSNormalization", inputs,
                   {{"axis", n.axis}, {"epsilon", n.epsilon}})};
  }
  std::vector<int64_t> axes(static_cast<size_t>(-n.axis));
  std::iota(axes.begin(), axes.end(), n.axis);
  const auto mean = [&](Value& of) {
    Node& reduce = r.AddNode("ReduceMean", {&of});
    r.SetIntsArgument(reduce, "axes", axes, 18);
    return reduce.output();
  };
  const DType dtype = n.scale->type.dtype;
  Value* center = n.centered ? mean(x) : nullptr;
  Value* deviation = n.centered ? &r.Add("Sub", {&x, center}) : &x;
  Value* variance = &r.Add("Add", {mean(r.Add("Mul", {deviation, deviation})), &r.AddScalar(dtype, n.epsilon)});
  Value* spread = &r.Add("Sqrt", {variance});
  Value* y = &r.Add("Mul", {&r.Add("Div", {deviation, spread}), n.scale});
  if (n.bias != nullptr) y = &r.Add("Add", {y, n.bias});
  if (!with_statistics) return {y};
  const auto as_float32 = [&](Value* value) {
    return dtype == DType::kFloat32 ? value
                                    : &r.Add("Cast", {value}, {{"to", int64_t{static_cast<int>(DType::kFloat32)}}});
  };
  if (center == nullptr) center = &r.Add("Sub", {spread, spread});  // Without centering, the mean counts as 0.
  return {y, as_float32(center), as_float32(&r.Add("Reciprocal", {spread}))};
}

// alpha * a * b. The axes of a factor are first put in the order of its `perm`, unless that is empty.
Value& AddScaledProduct(Rewrite& r, const std::array<std::vector<int64_t>, 2>& perms, float alpha, DType dtype) {
  std::vector<Value*> factors = {r.root().input(0), r.root().input(1)};
  for (const size_t i : {0, 1}) {
    if (!perms[i].empty()) factors[i] = &r.Add("Transpose", {factors[i]}, {{"perm", perms[i]}});
  }
  Value& product = r.Add("MatMul", factors);
  return alpha == 1 ? product : r.Add("Mul", {&product, &r.AddScalar(dtype, alpha)});
}

// For a FusedMatMul whose ranks only a run will tell.
Outcome ExpandAsEinsum(Rewrite& r, NodeView& view, float alpha) {
  if (!r.Allows(12)) return Decline(kOpsetTooOld);
  const auto term = [&](const std::string& name, std::string axes) {
    if (view.Flag("trans" + name)) std::swap(axes[0], axes[1]);
    return view.Flag("transBatch" + name) ? axes.insert(1, "...") : "..." + axes;
  };
  const std::string equation = term("A", "ij") + "," + term("B", "jk") + "->...ik";
  Value& product = r.Add("Einsum", {r.root().input(0), r.root().input(1)}, {{"equation", equation}});
  return Replace(r.Add("Mul", {&product, &r.AddScalar(r.root().input(0)->type.dtype, alpha)}));
}

std::vector<int64_t> AxesInOrder(size_t rank) {
  std::vector<int64_t> perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  return perm;
}

}  // namespace

// FusedConv and FusedGemm.
Outcome ExpandFusedActivation(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const bool is_conv = node.op_type == "FusedConv";
  const std::string activation = view.String("activation");
  std::vector<float> parameters = view.Floats("activation_params");
  for (const char* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (view.Has(name)) parameters.push_back(view.Float(name));
  }
  constexpr std::array<std::string_view, 12> kPlain = {
      "",          "Relu", "Sigmoid",         "Tanh",        "Softplus", "Softsign", "HardSwish",
      "LeakyRelu", "Elu",  "ThresholdedRelu", "HardSigmoid", "Selu"};
  const bool is_clip = activation == "Clip" && parameters.size() == 2;
  const bool is_scaled = (activation == "ScaledTanh" || activation == "ParametricSoftplus") && parameters.size() == 2;
  if (!is_clip && !is_scaled && std::find(kPlain.begin(), kPlain.end(), activation) == kPlain.end())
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
  if (is_scaled) {
    const char* type = activation == "ScaledTanh" ? "Tanh" : "Softplus";
    return Replace(AddScaledActivation(r, *y, dtype, type, parameters[0], parameters[1]));
  }
  std::vector<Attribute> attributes;
  for (size_t i = 0; i < std::min<size_t>(parameters.size(), 2); ++i)
    attributes.push_back({i == 0 ? "alpha" : activation == "Selu" ? "gamma" : "beta", parameters[i]});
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
    if (!IsFloat(type.dtype)) return Decline(kNeedsTypes);
    if ((swap || rotate) && !type.shape) return ExpandAsEinsum(r, view, alpha);
    if ((!swap && !rotate) || type.shape->size() < 2) continue;
    std::vector<int64_t>& perm = perms[i] = AxesInOrder(type.shape->size());
    if (rotate) std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
    if (swap) std::swap(perm[perm.size() - 2], perm.back());
  }
  return Replace(AddScaledProduct(r, perms, alpha, node.input(0)->type.dtype));
}

Outcome ExpandGemmOfAnyRank(Rewrite& r) {
  const Node& node = r.root();
  const auto& gemm = r.op<Gemm>(node);
  const std::optional<size_t> rank = node.input(0)->type.rank();
  const DType dtype = node.input(1)->type.dtype;
  if (rank == 2) return NothingToDo();
  if (dtype == DType::kUndefined || (gemm.transpose_a && !rank)) return Decline(kNeedsTypes);
  if (!IsFloat(dtype) && (gemm.alpha != 1 || gemm.beta != 1)) return Decline("it scales integers");
  std::array<std::vector<int64_t>, 2> perms;
  if (gemm.transpose_a && rank > 1) {
    perms[0] = AxesInOrder(*rank);
    std::swap(perms[0][*rank - 2], perms[0].back());
  }
  if (gemm.transpose_b) perms[1] = {1, 0};
  Value& product = AddScaledProduct(r, perms, gemm.alpha, dtype);
  if (node.input(2) == nullptr || gemm.beta == 0) return Replace(product);
  Value* addend = gemm.beta == 1 ? node.input(2) : &r.Add("Mul", {node.input(2), &r.AddScalar(dtype, gemm.beta)});
  return Replace(r.Add("Add", {&product, addend}));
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
  const Normalized n = AddNormalization(r, *node.input(0), {node.input(1), node.input(2), axis, epsilon, centered});
  return {{n.y, centered ? n.mean : n.inverse_deviation, n.inverse_deviation}, ""};
}

Outcome ExpandSkipLayerNormalization(Rewrite& r) {
  const Node& node = r.root();
  const bool centered = node.op_type == "SkipLayerNormalization";
  const float epsilon = NodeView(node).Float("epsilon", 1e-12F);
  if (!IsFloat(node.input(2)->type.dtype)) return Decline(kNeedsTypes);
  Value* bias = node.input(centered ? 4 : 3);
  Value* sum = &r.Add("Add", {bias != nullptr ? &r.Add("Add", {node.input(0), bias}) : node.input(0), node.input(1)});
  const Normalized n =
      AddNormalization(r, *sum, {node.input(2), centered ? node.input(3) : nullptr, -1, epsilon, centered});
  return {{n.y, n.mean, n.inverse_deviation, sum}, ""};
}

}  // namespace edgeinfer
