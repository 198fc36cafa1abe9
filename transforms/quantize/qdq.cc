#include "transforms/quantize/qdq.h"

#include <algorithm>
#include <cmath>

#include "graph/clone.h"
#include "graph/walk.h"
#include "transforms/quantize/editing.h"

namespace edgeinfer {
namespace {

// Works on a copy, whose values it finds by the names of the original's.
class QdqWriter {
 public:
  QdqWriter(const Model& model, const TensorRanges& ranges)
      : model_(CloneModel(model)), opset_(model_.opsets.at("")), ranges_(ranges) {
    ForEachGraph(*model_.graph, [&](Graph& graph) {
      for (Value& leaf : graph.leaves()) copies_[leaf.name] = &leaf;
      for (Node& node : graph.nodes()) {
        for (Value* output : node.outputs()) {
          if (output != nullptr) copies_[output->name] = output;
        }
      }
    });
  }

  // Each reader gets a node of its own, which lets a runtime fuse the two.
  void ReplaceWeights(const Layer& layer, const QuantizedWeights& quantized) {
    Value& weights = CopyOf(*layer.weights);
    Graph& home = weights.graph();
    std::vector<Value*> inputs = {&home.AddConstant(weights.name + "_quantized", quantized.codes)};
    std::vector<Attribute> attributes = {{"to", int64_t{static_cast<int>(DType::kFloat32)}}};
    if (quantized.scales.defined()) {
      inputs.push_back(&home.AddConstant(weights.name + "_scale", quantized.scales));
      attributes = {{"axis", static_cast<int64_t>(layer.output_axis)}};
      if (quantized.scales.rank() == 2)
        attributes = {{"axis", static_cast<int64_t>(1 - layer.output_axis)}, {"block_size", kWeightsPerBlock}};
    }
    // ONNX Runtime's integer kernels want them spelled out, and not shared.
    if (quantized.codes.dtype() == DType::kInt8)
      inputs.push_back(
          &home.AddConstant(weights.name + "_zero_point", Tensor::Zeros(DType::kInt8, quantized.scales.shape())));
    for (const auto [reader, index] : std::vector(weights.uses()))
      reader->SetInput(
          index, &InsertNode(reader->graph(), reader, opset_, inputs.size() == 1 ? "Cast" : "DequantizeLinear", inputs,
                             weights.name, attributes));
    home.EraseConstant(weights);
  }

  void SetFloatBias(const Layer& layer, const Tensor& bias) {
    SetConstantInput(NodeOf(layer), 2, BiasName(layer), bias);
  }

  void SetIntegerBias(const Layer& layer, const QuantizedWeights& quantized) {
    Tensor scales(DType::kFloat32, quantized.scales.shape());
    Tensor codes(DType::kInt32, scales.shape());
    for (int64_t c = 0; c < scales.count(); ++c) {
      scales.SetReal(c, ScalingOf(*layer.node->input(0)).scale * quantized.scales.data<float>()[c]);
      codes.SetReal(c, std::clamp<double>(std::round(quantized.bias.Real(c) / scales.Real(c)), INT32_MIN, INT32_MAX));
    }
    Node& node = NodeOf(layer);
    const std::string name = BiasName(layer);
    SetConstantInput(node, 2, name + "_quantized", codes);
    node.SetInput(2, &InsertNode(node.graph(), &node, opset_, "DequantizeLinear",
                                 {node.input(2), &node.graph().AddConstant(name + "_scale", scales)}, name,
                                 {{"axis", int64_t{0}}}));
  }

  // Its float readers keep the exact tensor.
  void QuantizeInput(const Layer& layer) {
    Node& node = NodeOf(layer);
    Value*& rounded = rounded_inputs_[node.input(0)];
    if (rounded == nullptr) rounded = &InsertPair(*node.input(0), *layer.node->input(0), &node);
    node.SetInput(0, rounded);
  }

  void QuantizeResult(const Value& original) {
    Value& result = CopyOf(original);
    Node& producer = *result.producer();
    const Value* unclamped = original.producer()->input(0);
    const bool drops_clamp = &AfterClamp(*unclamped) == &original && !quantized_.contains(unclamped);
    const std::vector<Use> readers = result.uses();
    Value& rounded = InsertPair(drops_clamp ? *producer.input(0) : result, original, producer.next());
    for (const auto [reader, index] : readers) reader->SetInput(index, &rounded);
    quantized_.insert(&original);
    if (drops_clamp) dropped_.push_back(&producer);
  }

  Model Finish() && {
    Graph& graph = *model_.graph;
    for (Node* clamp : dropped_) graph.Erase(*clamp);
    std::vector<Value*> unused;
    for (Value& leaf : graph.leaves()) {
      if (leaf.constant() != nullptr && leaf.uses().empty()) unused.push_back(&leaf);
    }
    for (Value* constant : unused) graph.EraseConstant(*constant);
    return std::move(model_);
  }

 private:
  Value& CopyOf(const Value& original) const { return *copies_.at(original.name); }
  Node& NodeOf(const Layer& layer) const { return *CopyOf(*layer.node->output()).producer(); }
  const ActivationScaling& ScalingOf(const Value& original) const { return ranges_.at(original.name).scaling; }

  static std::string BiasName(const Layer& layer) {
    return layer.bias() != nullptr ? layer.node->input(2)->name : layer.weights->name + "_bias";
  }

  Value& InsertPair(Value& real, const Value& original, Node* before) {
    Graph& graph = *model_.graph;
    const std::string& name = original.name;
    const ActivationScaling& scaling = ScalingOf(original);
    Value* scale = &graph.AddConstant(name + "_scale", Tensor::Scalar(DType::kFloat32, scaling.scale));
    Value* zero_point = &graph.AddConstant(name + "_zero_point", Tensor::Scalar(DType::kInt8, scaling.zero_point));
    Value& codes = InsertNode(graph, before, opset_, "QuantizeLinear", {&real, scale, zero_point}, name + "_quantized");
    return InsertNode(graph, before, opset_, "DequantizeLinear", {&codes, scale, zero_point}, name + "_dequantized");
  }

  Model model_;
  int64_t opset_;
  const TensorRanges& ranges_;
  std::unordered_map<std::string, Value*> copies_;
  std::unordered_map<const Value*, Value*> rounded_inputs_;
  std::unordered_set<const Value*> quantized_;
  std::vector<Node*> dropped_;
};

}  // namespace

Model WithQuantization(const Model& model, std::span<const Layer> layers, std::span<const QuantizedWeights> weights,
                       std::span<const LayerMode> modes, const TensorRanges& ranges) {
  const IntegerFlow flow(*model.graph, layers, modes, &ranges);
  QdqWriter writer(model, ranges);
  for (const Value* result : flow.results()) writer.QuantizeResult(*result);
  for (size_t k = 0; k < layers.size(); ++k) {
    if (modes[k] == LayerMode::kFloat) continue;
    const bool is_integer = modes[k] == LayerMode::kInteger;
    if (is_integer && !flow.IsResult(*layers[k].node->input(0))) writer.QuantizeInput(layers[k]);
    writer.ReplaceWeights(layers[k], weights[k]);
    if (weights[k].bias.defined())
      is_integer ? writer.SetIntegerBias(layers[k], weights[k]) : writer.SetFloatBias(layers[k], weights[k].bias);
  }
  return std::move(writer).Finish();
}

}  // namespace edgeinfer
