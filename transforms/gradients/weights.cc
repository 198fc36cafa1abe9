// An ONNX file does not say which of its tensors were learned, so their use has to tell. One counts if it reaches,
// through nothing but computations on other stored tensors:
//   - the place of a layer's weights; or
//   - a sum, a product or a Concat with the result of a layer, as biases, gains and position embeddings do.
// That leaves out masks, scalars, the normalization of the input, bounds, scales and statistics.
#include "transforms/gradients/weights.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "graph/walk.h"
#include "ops/node_view.h"
#include "ops/table.h"
#include "transforms/driver.h"
#include "transforms/gradients/rule.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

using gradients::IsOneOf;

constexpr std::string_view kLayerOperators = "Conv|ConvTranspose|Einsum|GRU|Gather|Gemm|LSTM|MatMul|RNN";

std::vector<Node*> NodesOfType(Graph& graph, std::string_view type) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) {
    if (node.Is(type)) nodes.push_back(&node);
  }
  return nodes;
}

bool IsInTraining(const Node& norm) {
  return norm.opset >= 14 ? NodeView(norm).Flag("training_mode") : norm.output(1) != nullptr;
}

bool Trains(const Node& norm, BatchNormMode mode) {
  return mode == BatchNormMode::kTrain || (mode == BatchNormMode::kAsExported && IsInTraining(norm));
}

// Whatever read its statistics reads the stored ones instead.
Node& WithOutputs(Node& norm, size_t count) {
  Node& copy = norm.graph().AddNode(&norm);
  copy.name = norm.name;
  copy.op_type = norm.op_type;
  copy.opset = norm.opset;
  copy.attributes = norm.attributes;
  copy.SetInputs(norm.inputs());
  for (size_t k = 0; k < norm.output_count(); ++k) {
    Value* old = norm.output(k);
    if (k < count) copy.AddOutput(old != nullptr ? old->name : norm.name + "/statistic");
    if (old != nullptr && norm.input(4) != nullptr)
      old->ReplaceUsesWith(k == 0 ? *copy.output() : *norm.input(4 - k % 2));
  }
  norm.graph().Erase(norm);
  return copy;
}

// PyTorch's exporter stores equal tensors once, and names the others through Identity. In a fresh network that joins
// every bias of zeros with every running mean. Weights that are really shared have one name in the first place.
void SeparateEqualWeights(Graph& graph) {
  for (Node* identity : NodesOfType(graph, "Identity")) {
    const Tensor* stored = identity->input(0) != nullptr ? identity->input(0)->initializer() : nullptr;
    if (stored == nullptr || stored->dtype() != DType::kFloat32 || identity->output() == nullptr) continue;
    identity->output()->ReplaceUsesWith(graph.AddConstant(identity->output()->name, stored->Clone()));
    graph.Erase(*identity);
  }
}

// A statistic may be shared only with another use of the same layer.
void SeparateStatistics(Graph& graph) {
  for (Node* norm : NodesOfType(graph, "BatchNormalization")) {
    for (const size_t i : {3, 4}) {
      const Value* statistic = norm->input(i);
      const auto is_same_layer = [&](const Use& use) {
        return use.node->Is("BatchNormalization") && use.index == i && use.node->input(1) == norm->input(1);
      };
      if (statistic != nullptr && statistic->initializer() != nullptr &&
          !std::ranges::all_of(statistic->uses(), is_same_layer))
        norm->SetInput(i, &graph.AddConstant(statistic->name, statistic->initializer()->Clone()));
    }
  }
}

void MakeNamesUnique(Graph& graph) {
  std::set<std::string> taken;
  for (Value& leaf : graph.leaves()) {
    const std::string stem = leaf.name;
    for (size_t copy = taken.size(); !taken.insert(leaf.name).second; ++copy)
      leaf.name = fmt::format("{}_{}", stem, copy);
  }
}

class WeightFinder {
 public:
  explicit WeightFinder(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      if (input->initializer() == nullptr) layers_before_[input] = 0;
    }
    for (const Node& node : graph.nodes()) Follow(node);
    // Backwards, so that what a node's results are used for is known before its inputs ask.
    for (auto node = graph.nodes().end(); node != graph.nodes().begin();) {
      --node;
      for (size_t i = 0; i < node->input_count(); ++i) {
        const Value* input = node->input(i);
        if (input != nullptr && !layers_before_.contains(input))
          roles_[input] = std::max(roles_[input], RoleIn(*node, i));
      }
    }
  }

  // `was_node` says that it came from a Constant node, where most exporters put only what was not learned.
  std::optional<size_t> LayerOf(const Value& stored, bool was_node) {
    const Tensor& tensor = *stored.initializer();
    const auto [kind, layer] = roles_[&stored];
    if (kind == kNothing || tensor.dtype() != DType::kFloat32 || tensor.rank() == 0 || tensor.count() == 0)
      return std::nullopt;
    if (kind == kWeights) return layer;
    const std::span elements(tensor.data<float>(), static_cast<size_t>(tensor.count()));
    // Exporters fill the place of a normalization's missing weights with ones and zeros.
    if (kind == kRequiredGain)
      return was_node && std::ranges::min(elements) == std::ranges::max(elements) ? std::nullopt : std::optional(layer);
    constexpr float kLeastMask = 1e4F;
    if (!std::ranges::all_of(elements, [](float x) { return std::abs(x) < kLeastMask; })) return std::nullopt;
    const bool is_bias = kind == kSummand && std::ranges::max(tensor.shape()) == tensor.count();
    return is_bias || (!was_node && tensor.count() > 1) ? std::optional(layer) : std::nullopt;
  }

 private:
  enum Kind { kNothing, kOperand, kSummand, kRequiredGain, kWeights };
  using Role = std::pair<Kind, size_t>;

  void Follow(const Node& node) {
    const OpSpec* spec = FindOperator(node);
    std::optional<size_t> before;
    bool has_stored_input = false;
    for (const Value* input : Dependencies(node)) {
      const auto found = layers_before_.find(input);
      if (found != layers_before_.end()) before = std::max(before.value_or(0), found->second);
      has_stored_input = has_stored_input || (found == layers_before_.end() && IsFloat(input->type.dtype));
    }
    if (!before || (spec != nullptr && spec->has(kShapeOnly))) return;
    if (has_stored_input && IsOneOf(node, kLayerOperators)) before = ++layers_;
    for (const Value* output : node.outputs()) {
      if (output != nullptr) layers_before_[output] = *before;
    }
  }

  Role RoleIn(const Node& node, size_t i) {
    const auto on_data = layers_before_.find(node.output() != nullptr ? node.output() : node.output(1));
    if (on_data == layers_before_.end()) {
      const bool is_shape = FindOperator(node) != nullptr && FindOperator(node)->has(kShapeOnly);
      const bool passes =
          !is_shape && (gradients::FindGradientRule(node) != nullptr || gradients::FindSpelling(node) != nullptr);
      if (IsOneOf(node, "Cos|Sin")) return {};  // Of the frequencies that encode positions.
      Role best;
      for (const Value* output : node.outputs()) best = std::max(best, roles_[output]);
      // The values of a bound, or of a table that only gives its type, are not what passes.
      return passes && (i == 0 || !IsOneOf(node, "CastLike|Clip|Pad|Pow|Resize|Upsample")) ? best : Role();
    }
    const size_t layer = on_data->second;
    if (IsOneOf(node, "GRU|LSTM|RNN")) return {i <= 3 ? kWeights : kNothing, layer};
    if (IsOneOf(node, kLayerOperators)) return {kWeights, layer};
    if (IsOneOf(node, "BatchNormalization|PRelu")) return {i == 1 || i == 2 ? kWeights : kNothing, layer};
    if (IsOneOf(node, "GroupNormalization|InstanceNormalization|LayerNormalization|RMSNormalization"))
      return {i > 0 ? kRequiredGain : kNothing, layer};
    if (layer == 0 || !IsOneOf(node, "Add|Concat|Mul")) return {};
    const Node* other = node.Is("Add") ? node.input(1 - i)->producer() : nullptr;
    return {other != nullptr && IsOneOf(*other, kLayerOperators) ? kSummand : kOperand, layer};
  }

  std::unordered_map<const Value*, size_t>
      layers_before_;                             // Of the values that depend on the data: the last such layer.
  std::unordered_map<const Value*, Role> roles_;  // Of the others.
  size_t layers_ = 0;
};

std::vector<std::string> StatisticsOf(const Graph& graph, BatchNormMode mode, bool must_be_stored) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    if (!node.Is("BatchNormalization") || !Trains(node, mode)) continue;
    for (const Value* statistic : {node.input(3), node.input(4)}) {
      const bool is_stored =
          statistic->initializer() != nullptr && statistic->initializer()->dtype() == DType::kFloat32;
      Require(is_stored || !must_be_stored,
              "{}: its statistics are not stored float32 tensors, so they can only stay frozen", node);
      if (is_stored && std::ranges::find(names, statistic->name) == names.end()) names.push_back(statistic->name);
    }
  }
  return names;
}

}  // namespace

void DropSavedStatistics(Graph& graph) {
  for (Node* norm : NodesOfType(graph, "BatchNormalization")) {
    if (norm->output_count() > 3 && norm->input(4) != nullptr) WithOutputs(*norm, 3);
  }
}

std::vector<LearnedWeight> PrepareForTraining(Model& model) {
  Graph& graph = *model.graph;
  if (model.producer.starts_with("pytorch")) SeparateEqualWeights(graph);
  std::set<std::string> initializers;
  for (const Value& leaf : graph.leaves()) initializers.insert(leaf.name);

  ei_transform_config config = TransformConfig().fields();
  for (const char* pass : {"inline-functions", "extract-constants"}) AddOnlyPass(config, pass);
  TransformForSaving(model, TransformConfig(config));
  SeparateStatistics(graph);
  MakeNamesUnique(graph);

  WeightFinder finder(graph);
  std::vector<LearnedWeight> learned;
  for (const Value& leaf : graph.leaves()) {
    if (leaf.initializer() == nullptr) continue;
    if (const auto layer = finder.LayerOf(leaf, !initializers.contains(leaf.name)))
      learned.push_back({leaf.name, *layer});
  }
  std::ranges::stable_sort(learned, {}, &LearnedWeight::layer);
  return learned;
}

std::map<std::string, Value*> StoredWeights(Graph& graph) {
  std::map<std::string, Value*> stored;
  for (Value& leaf : graph.leaves()) {
    if (leaf.initializer() != nullptr) stored.emplace(leaf.name, &leaf);
  }
  return stored;
}

std::vector<std::string> BatchNormStatistics(const Graph& graph) {
  return StatisticsOf(graph, BatchNormMode::kTrain, /*must_be_stored=*/false);
}

std::vector<std::string> TrainedStatistics(const Graph& graph, BatchNormMode mode) {
  return StatisticsOf(graph, mode, /*must_be_stored=*/true);
}

void SetBatchNormMode(Graph& graph, BatchNormMode mode) {
  for (Node* old : NodesOfType(graph, "BatchNormalization")) {
    const bool trains = Trains(*old, mode);
    Node& norm = WithOutputs(*old, 1);
    norm.EraseAttribute("training_mode");
    if (!trains) continue;
    norm.opset = kNewestOpset;
    norm.SetAttribute("training_mode", int64_t{1});
  }
}

void SetInferenceMode(Graph& graph) {
  SetBatchNormMode(graph, BatchNormMode::kFrozen);
  for (Node* dropout : NodesOfType(graph, "Dropout")) {
    dropout->output()->ReplaceUsesWith(*dropout->input(0));
    HasReaders(*dropout) ? dropout->SetInputs(std::array{dropout->input(0)}) : void(EraseWithUnusedInputs(*dropout));
  }
}

}  // namespace edgeinfer
