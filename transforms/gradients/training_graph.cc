// Makes the graph of a training step:
//   1. Turn the weights that change into inputs, and optimize. What is frozen folds and fuses as it does for inference.
//   2. Add the loss.
//   3. Walk forward. Mark what depends on a trainable weight, and spell those nodes in operators that have a rule.
//   4. Walk backward from the loss, and let each marked node's rule add the nodes of its gradient.
#include "transforms/gradients/training_graph.h"

#include <algorithm>
#include <map>

#include "graph/walk.h"
#include "ops/inference.h"
#include "ops/nn/normalization.h"
#include "ops/table.h"
#include "transforms/gradients/losses.h"
#include "transforms/gradients/rule.h"
#include "transforms/gradients/weights.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace gradients {
namespace {

std::string LabelOf(const Node& node) {
  return node.name.empty() && node.output() != nullptr ? node.output()->name : node.name;
}

template <typename Body>
void Explaining(const Node& node, const Body& body) {
  const std::string where = ToString(node);
  try {
    body();
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    Fail("{} cannot be trained through: {}. Freeze the weights that lie before it, and train only later ones", where,
         error.what());
  }
}

void SetOutputs(Graph& graph, const std::vector<Value*>& values) {
  graph.results().SetInputs({});
  graph.output_infos.clear();
  for (Value* value : values) graph.AddOutput(*value, {.name = fmt::format("result {}", graph.outputs().size())});
}

// A classifier from scikit-learn gives its labels first, and its probabilities through a ZipMap.
Value* FirstRealOutput(const Graph& graph) {
  for (Value* output : graph.outputs()) {
    if (output->producer() != nullptr && output->producer()->op_type == "ZipMap") output = output->producer()->input(0);
    if (output->type.dtype == DType::kFloat32) return output;
  }
  return graph.outputs()[0];
}

// The one that the loss is of, and then the values of these names.
void ChooseOutputs(Graph& graph, const std::vector<std::string>& names) {
  std::map<std::string, Value*> values;
  for (Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr) values.emplace(output->name, output);
    }
  }
  for (size_t k = 0; k < graph.outputs().size(); ++k) values[graph.output_infos[k].name] = graph.outputs()[k];
  std::vector<Value*> chosen = {FirstRealOutput(graph)};
  for (const std::string& name : names) {
    Require(values.contains(name), "it computes no value '{}'", name);
    chosen.push_back(values[name]);
  }
  SetOutputs(graph, chosen);
}

std::vector<Value*> MakeInputs(Graph& graph, const std::vector<std::string>& names) {
  const std::map<std::string, Value*> stored = StoredWeights(graph);
  std::vector<Value*> inputs;
  for (const std::string& name : names) {
    Value& weights = *stored.at(name);
    ValueInfo info{name, DType::kFloat32, std::vector<DeclaredDim>()};
    for (const int64_t size : weights.constant()->shape()) info.shape->push_back({size});
    inputs.push_back(&graph.AddInput(std::move(info)));
    weights.ReplaceUsesWith(*inputs.back());
    graph.EraseConstant(weights);
  }
  return inputs;
}

// Integers have no gradient, so nothing flows through a comparison or an ArgMax. Quantized data only stands for reals:
// it stays marked, so that the way back is refused there instead of ending in silence.
void MarkOutputs(const Node& node, ActiveValues& active) {
  const OpSpec* spec = FindOperator(node);
  if (spec->has(kShapeOnly)) return;
  const auto is_real = [](const Value* value) {
    return !(kIntegers | kBools | kSubByteIntegers).contains(value->type.dtype);
  };
  const bool quantized = spec->has(kQuantizes) || (active.contains(node.input(0)) && !is_real(node.input(0)));
  for (const Value* output : node.outputs()) {
    if (output != nullptr && (quantized || is_real(output))) active.insert(output);
  }
}

void ReplaceOutputs(Node& node, const Terms& results) {
  for (size_t k = 0; k < node.output_count(); ++k) {
    if (node.output(k) == nullptr || node.output(k)->uses().empty()) continue;
    Require(k < results.size(), "its output {} has no gradient", k);
    node.output(k)->ReplaceUsesWith(*results[k].value);
  }
}

// Returns the node to go on with, or `&node` if that stays.
Node* Spell(Builder& builder, Node& node, const Spelling& spelling, ForwardState& state) {
  builder.MoveTo(&node, LabelOf(node));
  Forward forward(builder, node, state);
  const Terms results = spelling.spell(forward);
  if (results.empty()) return &node;
  ReplaceOutputs(forward.absorbed != nullptr ? *forward.absorbed : node, results);
  if (forward.absorbed != nullptr) builder.graph().Erase(*forward.absorbed);
  Node* next = builder.first_added() != nullptr ? builder.first_added() : node.next();
  builder.graph().Erase(node);
  return next;
}

void WalkForward(Builder& builder, ForwardState& state) {
  for (Node* node = &builder.graph().nodes().front(); node != nullptr;) {
    InContext([&] { return ToString(*node); }, [&] { InferNode(*node); });
    const bool is_active = std::ranges::any_of(Dependencies(*node), [&](Value* x) { return state.active.contains(x); });
    // These differ between training and inference, even where no gradient passes them.
    const bool has_mode = node->Is("Dropout") || (node->Is("BatchNormalization") && node->constant_input(3) == nullptr);
    const Spelling* spelling = is_active || has_mode ? FindSpelling(*node) : nullptr;
    Node* next = node;
    if (spelling != nullptr) Explaining(*node, [&] { next = Spell(builder, *node, *spelling, state); });
    if (next == node && is_active) MarkOutputs(*node, state.active);
    node = next == node ? node->next() : next;
  }
}

void Differentiate(Builder& builder, Node& node, BackwardState& state) {
  const GradientRule* rule = FindGradientRule(node);
  Require(rule != nullptr, "{} has no gradient", QualifiedType(node));
  Require(node.output()->type.dtype == DType::kFloat32, "its data is {}, and only float32 has a gradient",
          node.output()->type.dtype);
  builder.MoveTo(nullptr, "gradient of " + LabelOf(node));
  Backward backward(builder, node, state);
  rule->differentiate(backward);
}

void WalkBackward(Builder& builder, Value& loss, BackwardState& state) {
  std::vector<Node*> nodes;
  for (Node& node : builder.graph().nodes()) nodes.push_back(&node);
  if (state.active.contains(&loss)) state.gradients[&loss] = builder.Real(1);
  for (; !nodes.empty(); nodes.pop_back()) {
    Node& node = *nodes.back();
    if (std::ranges::any_of(node.outputs(), [&](const Value* y) { return state.gradients.contains(y); }))
      Explaining(node, [&] { Differentiate(builder, node, state); });
  }
}

TrainingGraph Build(Model model, const TrainingGraphOptions& options) {
  Graph& graph = *model.graph;
  graph.FreezeInputs([](const Value& /*input*/) { return true; });
  options.evaluates ? SetInferenceMode(graph) : SetBatchNormMode(graph, options.batch_norm);
  ChooseOutputs(graph, options.reported);
  const DType target_type = options.loss == LossKind::kCrossEntropy ? DType::kInt64 : DType::kFloat32;
  Value& target = graph.AddInput({"target", target_type, std::vector<DeclaredDim>(1)});
  ForwardState forward{.key = &graph.AddInput({"random key", DType::kInt64, std::vector<DeclaredDim>()})};
  const std::vector<Value*> weights = MakeInputs(graph, options.trainable);
  const std::vector<Value*> statistics = MakeInputs(graph, options.statistics);
  TransformForRun(model, TransformConfig());

  Builder builder(graph);
  builder.MoveTo(nullptr, "loss against the target");
  const LossTerms terms = AddLoss(options.loss, builder.Of(graph.outputs()[0]), builder.Of(&target));
  TrainingGraph result{.scores = terms.scores.value->type, .class_axis = terms.class_axis};
  for (const Value* input : graph.inputs()) result.inputs.push_back(input->type);
  std::vector<Value*> outputs = {terms.loss.value, terms.scores.value};
  outputs.insert(outputs.end(), graph.outputs().begin() + 1, graph.outputs().end());
  SetOutputs(graph, outputs);

  forward.active.insert(weights.begin(), weights.end());
  WalkForward(builder, forward);
  if (!options.evaluates) {
    outputs = graph.outputs();
    BackwardState backward{forward.active};
    WalkBackward(builder, *outputs[0], backward);
    for (const Value* weight : weights) {
      result.has_gradient.push_back(backward.gradients.contains(weight));
      if (result.has_gradient.back()) outputs.push_back(backward.gradients[weight].value);
    }
    Require(std::ranges::count(result.has_gradient, true) > 0, "no trainable weight has an effect on the loss");
    for (Value* old : statistics) outputs.push_back(forward.statistics.contains(old) ? forward.statistics[old] : old);
    SetOutputs(graph, outputs);
  }
  result.model = std::move(model);
  return result;
}

}  // namespace
}  // namespace gradients

TrainingGraph MakeTrainingGraph(Model model, const TrainingGraphOptions& options) {
  return gradients::Build(std::move(model), options);
}

}  // namespace edgeinfer
