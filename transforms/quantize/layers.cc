#include "transforms/quantize/layers.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "graph/walk.h"
#include "transforms/quantize/editing.h"

namespace edgeinfer {
namespace {

// In elements. A smaller table is more likely a list of anchors or of exact constants.
constexpr int64_t kLeastTable = 4096;
constexpr int64_t kLeastTableRow = 16;

// Empty unless the node reads this input as weights.
std::optional<size_t> OutputAxis(const Node& node, size_t input, const Tensor& tensor) {
  if (node.Is("Conv") && input == 1) return 0;
  if (node.Is("ConvTranspose") && input == 1) return 1;
  if ((node.Is("LSTM") || node.Is("GRU") || node.Is("RNN")) && (input == 1 || input == 2)) return 1;
  if (tensor.rank() != 2) return std::nullopt;
  if (node.Is("Gemm") && input == 1) return IntAttribute(node, "transB", 0) != 0 ? 0 : 1;
  if (node.Is("MatMul") && input < 2) return input;
  if (node.Is("Gather") && input == 0 && IntAttribute(node, "axis", 0) == 0 && tensor.count() >= kLeastTable &&
      tensor.dim(1) >= kLeastTableRow)
    return 0;
  const Node* next = node.Is("Transpose") && node.output()->type.StaticShape() == Shape{tensor.dim(1), tensor.dim(0)}
                         ? SoleReader(*node.output())
                         : nullptr;
  return next != nullptr && next->Is("MatMul") && next->input(1) == node.output() ? std::optional<size_t>(0)
                                                                                  : std::nullopt;
}

bool CanRunInIntegers(const Node& node, const Layer& layer) {
  const auto is_one = [&](const char* name) {
    const float* factor = std::get_if<float>(node.FindAttribute(name));
    return factor == nullptr || *factor == 1;
  };
  const Tensor* bias = node.constant_input(2);
  const bool has_plain_bias =
      node.input(2) == nullptr || (bias != nullptr && bias->rank() > 0 && bias->count() == layer.channels() &&
                                   bias->shape().back() == layer.channels());
  return (node.Is("MatMul") || (node.Is("Conv") && layer.tensor().rank() <= 4) ||
          (node.Is("Gemm") && is_one("alpha") && is_one("beta") && IntAttribute(node, "transA", 0) == 0)) &&
         node.graph().owner() == nullptr && SoleReader(*layer.weights) == &node && node.input(1) == layer.weights &&
         has_plain_bias && node.constant_input(0) == nullptr;
}

bool IsFinite(const Tensor& tensor) {
  return std::all_of(tensor.data<float>(), tensor.data<float>() + tensor.count(),
                     [](float value) { return std::isfinite(value); });
}

bool AreTransposes(const Tensor& a, const Tensor& b) {
  if (b.shape() != Shape{a.dim(1), a.dim(0)}) return false;
  for (int64_t i = 0; i < a.count(); ++i) {
    if (a.data<float>()[i] != b.data<float>()[i % a.dim(1) * a.dim(0) + i / a.dim(1)]) return false;
  }
  return true;
}

}  // namespace

std::vector<Layer> FindLayers(Graph& graph) {
  std::vector<Layer> layers;
  std::unordered_set<const Value*> seen;
  ForEachNode(graph, [&](Node& node) {
    for (size_t i = 0; i < node.input_count(); ++i) {
      const Tensor* tensor = node.constant_input(i);
      if (tensor == nullptr || tensor->dtype() != DType::kFloat32 || tensor->count() == 0 || tensor->rank() < 2)
        continue;
      const std::optional<size_t> axis = OutputAxis(node, i, *tensor);
      if (!axis || !seen.insert(node.input(i)).second || node.input(i)->is_graph_output() || !IsFinite(*tensor))
        continue;
      Layer& layer =
          layers.emplace_back(Layer{node.name.empty() ? node.input(i)->name : node.name, node.input(i), *axis});
      for (size_t after = *axis + 1; after < tensor->rank(); ++after) layer.inner *= tensor->dim(after);
      layer.is_table =
          std::ranges::any_of(layer.weights->uses(), [](const Use& use) { return use.node->Is("Gather"); });
      if (node.Is("Conv")) {
        layer.groups = IntAttribute(node, "group", 1);
        layer.taps = layer.depth() / tensor->dim(1);
      }
      if (CanRunInIntegers(node, layer)) layer.node = &node;
    }
  });
  return layers;
}

void TieCopiedTables(Model& model) {
  Graph& graph = *model.graph;
  const std::vector<Layer> layers = FindLayers(graph);
  std::vector<const Layer*> tables;
  for (const Layer& layer : layers) {
    if (layer.is_table && &layer.weights->graph() == &graph) tables.push_back(&layer);
    if (layer.node == nullptr || !layer.node->Is("MatMul")) continue;
    const auto table = std::ranges::find_if(
        tables, [&](const Layer* other) { return AreTransposes(other->tensor(), layer.tensor()); });
    if (table == tables.end()) continue;
    layer.node->SetInput(1, &InsertNode(graph, layer.node, layer.node->opset, "Transpose", {(*table)->weights},
                                        layer.weights->name, {{"perm", std::vector<int64_t>{1, 0}}}));
    graph.EraseConstant(*layer.weights);
  }
}

}  // namespace edgeinfer
