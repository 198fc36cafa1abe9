#include "train/head.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "graph/clone.h"
#include "graph/walk.h"
#include "ops/inference.h"
#include "ops/table.h"
#include "transforms/gradients/rule.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

using gradients::Builder;
using gradients::IntAttribute;
using gradients::IsOneOf;
using gradients::Term;

int64_t StandardOpset(const Model& model) { return model.opsets.contains("") ? model.opsets.at("") : kFallbackOpset; }

std::unordered_set<const Value*> ValuesFromData(const Graph& graph) {
  std::unordered_set<const Value*> values;
  for (const Value* input : graph.inputs()) {
    if (input->initializer() == nullptr) values.insert(input);
  }
  for (const Node& node : graph.nodes()) {
    const bool reads_data = std::ranges::any_of(Dependencies(node), [&](const Value* x) { return values.contains(x); });
    if (!reads_data || node.Is("Shape")) continue;
    for (const Value* output : node.outputs()) values.insert(output);
  }
  values.erase(nullptr);
  return values;
}

// Follows the data back from the first output.
const Node& LastLayerOf(const Graph& graph, bool& passed_softmax) {
  const std::unordered_set<const Value*> from_data = ValuesFromData(graph);
  for (const Node* node = graph.outputs()[0]->producer(); node != nullptr;) {
    if (IsOneOf(*node, "Conv|ConvInteger|Gemm|MatMul|MatMulInteger|QLinearConv|QLinearMatMul") &&
        from_data.contains(node->input(0)))
      return *node;
    passed_softmax = passed_softmax || node->Is("Softmax");
    const auto data = std::ranges::find_if(node->inputs(), [&](const Value* x) { return from_data.contains(x); });
    node = data != node->inputs().end() ? (*data)->producer() : nullptr;
  }
  Fail("its output does not come from a dense layer or a convolution, so there is no last layer to replace");
}

void SetOnlyOutput(Model& model, Value& value, ValueInfo info) {
  model.graph->results().SetInputs({});
  model.graph->output_infos.clear();
  model.graph->AddOutput(value, std::move(info));
  ei_transform_config config = TransformConfig().fields();
  for (const char* pass : {"eliminate-dead-nodes", "eliminate-unused-initializers"}) AddOnlyPass(config, pass);
  TransformForSaving(model, TransformConfig(config));
}

}  // namespace

Trunk::Trunk(const Model& classifier) : model(CloneModel(classifier)), old_output(classifier.graph->output_infos[0]) {
  Graph& graph = *model.graph;
  SeedInputTypes(graph);
  InferGraph(graph);
  const Dims scores = graph.outputs()[0]->type.shape.value_or(Dims());
  Require(scores.size() <= 2 ||
              std::count_if(scores.begin() + 1, scores.end(), [](const Dim& size) { return !(size == 1); }) <= 1,
          "its output {} is not one list of class scores, so folders of classes cannot train it; give a .npz file",
          scores);
  const Node& layer = LastLayerOf(graph, had_softmax);

  Builder builder(graph);
  builder.MoveTo(nullptr, "features");
  const int64_t opset = StandardOpset(model);
  const auto add = [&](const char* type, const gradients::Terms& inputs, gradients::Attributes attributes = {}) {
    return builder.Add(type, inputs, std::move(attributes), 1, opset)[0];
  };
  Term x = builder.Of(layer.input(0));
  if (IsOneOf(layer, "QLinearConv|QLinearMatMul"))
    x = add("DequantizeLinear", {x, builder.Of(layer.input(1)), builder.Of(layer.input(2))});
  if (const Node* quantize = x.MadeBy("DynamicQuantizeLinear")) x = builder.Of(quantize->input(0));
  if (x.value->type.dtype != DType::kFloat32)
    x = add("Cast", {x}, {IntAttribute("to", static_cast<int64_t>(DType::kFloat32))});
  // A layer that is applied at each position is followed by a mean over those, which can as well come first.
  const bool is_dense = layer.op_type.find("Conv") == std::string::npos;
  const size_t rank = x.value->type.rank().value_or(2);
  if (is_dense && rank > 2)
    x = add("Transpose", {x}, {{"perm", [&] {
                                  gradients::Ints perm = gradients::AxesFrom(0, x.rank());
                                  std::swap(perm[1], perm.back());
                                  return perm;
                                }()}});
  if (!is_dense || rank > 2) x = add("Flatten", {add("GlobalAveragePool", {x})});
  if (rank == 1) x = add("Flatten", {x}, {IntAttribute("axis", 0)});
  SetOnlyOutput(model, *x.value, {"features", DType::kFloat32});
}

Model Trunk::WithHead(const Tensor& weights, const Tensor& bias) const {
  Model whole = CloneModel(model);
  Graph& graph = *whole.graph;
  Builder builder(graph);
  builder.MoveTo(nullptr, "new_head");
  const int64_t opset = StandardOpset(whole);
  gradients::Attributes attributes = {IntAttribute("transB", 1)};
  if (opset < 7) attributes.push_back(IntAttribute("broadcast", 1));
  Term scores = builder.Add("Gemm",
                            {builder.Of(graph.outputs()[0]), builder.Of(&graph.AddConstant("new_head.weight", weights)),
                             builder.Of(&graph.AddConstant("new_head.bias", bias))},
                            attributes, 1, opset)[0];
  if (had_softmax) scores = builder.Add("Softmax", {scores}, {IntAttribute("axis", 1)}, 1, opset)[0];
  const bool has_batch = old_output.shape && old_output.shape->size() > 1;
  SetOnlyOutput(whole, *scores.value,
                {old_output.name, DType::kFloat32,
                 std::vector{has_batch ? old_output.shape->front() : DeclaredDim(), {bias.count()}}});
  return whole;
}

LoneHead::LoneHead(std::span<const float> mean, double spread, int64_t classes)
    : mean_(Tensor::FromFloats(mean)), classes_(classes) {
  // Every item's features get about this length. A step of AdamW at its usual rate then moves a score by a few tenths.
  constexpr double kLength = 32;
  gain_ = spread > 0 ? kLength / (spread * std::sqrt(static_cast<double>(mean.size()))) : 1;
}

Model LoneHead::MakeModel() const {
  Model model{.ir_version = 8, .opsets = {{"", kFallbackOpset}}};
  Graph& graph = *model.graph;
  Value& features = graph.AddInput({"features", DType::kFloat32, std::vector<DeclaredDim>{{}, {mean_.count()}}});
  SeedInputTypes(graph);
  Builder builder(graph);
  builder.MoveTo(nullptr, "new_head");
  const auto add = [&](const char* type, const gradients::Terms& inputs, gradients::Attributes attributes = {}) {
    return builder.Add(type, inputs, std::move(attributes), 1, kFallbackOpset)[0];
  };
  const Term scaled = add("Mul", {add("Sub", {builder.Of(&features), builder.Constant(mean_)}), builder.Real(gain_)});
  const Term weights =
      builder.Of(&graph.AddConstant("weights", Tensor::Zeros(DType::kFloat32, {classes_, mean_.count()})));
  const Term bias = builder.Of(&graph.AddConstant("bias", Tensor::Zeros(DType::kFloat32, {classes_})));
  graph.AddOutput(*add("Gemm", {scaled, weights, bias}, {IntAttribute("transB", 1)}).value,
                  {"scores", DType::kFloat32});
  return model;
}

std::pair<Tensor, Tensor> LoneHead::Folded(std::span<const NamedTensor> trained) const {
  Tensor weights = trained[0].tensor.Clone();
  Tensor bias = trained[1].tensor.Clone();
  for (int64_t c = 0; c < classes_; ++c) {
    double shift = 0;
    for (int64_t k = 0, i = c * mean_.count(); k < mean_.count(); ++k, ++i) {
      weights.SetReal(i, weights.Real(i) * gain_);
      shift += weights.Real(i) * mean_.Real(k);
    }
    bias.SetReal(c, bias.Real(c) - shift);
  }
  return {weights, bias};
}

}  // namespace edgeinfer
