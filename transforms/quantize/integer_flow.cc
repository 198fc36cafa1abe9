//   1. Going forward, find the nodes that could give int8: integer layers, and carriers whose inputs all are int8.
//   2. Going back, keep the carriers that lead to an integer layer. Rounding for any other reader gains nothing.
//   3. Join what is left into islands.
#include "transforms/quantize/integer_flow.h"

#include <algorithm>

#include "ops/table.h"
#include "transforms/quantize/editing.h"
#include "transforms/rewrite.h"

namespace edgeinfer {
namespace {

// In nanoseconds, on four cores of a Raspberry Pi 4. They are fitted to the estimates of docs/performance.md.
constexpr double kFloatMultiplyAdd = 0.035;
constexpr double kWinogradMultiplyAdd = 0.016;
constexpr double kInt8MultiplyAdd = 0.022;
constexpr double kByteFromMemory = 0.29;
constexpr double kConvertedElement = 0.15;
// A float tensor of more elements than this is written to memory and read again, where a conversion ends a chain.
constexpr double kMostElementsInCache = 100'000;

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> types) {
  return std::any_of(types.begin(), types.end(), [&](std::string_view type) { return node.Is(type); });
}

bool MovesElements(const Node& node) {
  const auto* mode = std::get_if<std::string>(node.FindAttribute("mode"));
  return IsOneOf(node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "DepthToSpace", "SpaceToDepth"}) ||
         (node.Is("MaxPool") && node.output_count() == 1) ||
         (node.Is("Resize") && (mode == nullptr || *mode == "nearest"));
}

// The x of x * Sigmoid(x) or x * HardSigmoid(x), which runs as one lookup.
const Value* InputOfSwish(const Node& product) {
  for (size_t i = 0; product.Is("Mul") && i < 2; ++i) {
    const Node* gate = product.input(i)->producer();
    if (gate != nullptr && IsOneOf(*gate, {"Sigmoid", "HardSigmoid"}) && gate->input(0) == product.input(1 - i) &&
        SoleReader(*gate->output()) != nullptr)
      return gate->input(0);
  }
  return nullptr;
}

// Empty unless the node has an int8 kernel.
std::vector<const Value*> CarriedInputs(const Node& node) {
  const OpSpec* spec = FindOperator(node);
  if (spec == nullptr || node.input(0) == nullptr) return {};
  if (const Value* x = InputOfSwish(node)) return {x};
  if (IsOneOf(node, {"Add", "Sub", "Mul", "Concat"})) return {node.inputs().begin(), node.inputs().end()};
  const bool is_activation = spec->has(kPointwise) && (node.input_count() == 1 || ClampOf(node));
  if (is_activation || MovesElements(node) || IsOneOf(node, {"Slice", "Split", "AveragePool", "GlobalAveragePool"}))
    return {node.input(0)};
  return {};
}

double ConversionCost(double elements) {
  return elements * (kConvertedElement + (elements > kMostElementsInCache ? 2 * sizeof(float) * kByteFromMemory : 0));
}

}  // namespace

const Value& AfterClamp(const Value& output) {
  const Node* reader = SoleReader(output);
  const std::optional<Clamp> clamp =
      reader != nullptr && &reader->graph() == &output.graph() ? ClampOf(*reader) : std::nullopt;
  return clamp && clamp->min == 0 && clamp->max > 0 ? *reader->output() : output;
}

const Value& SourceOfScale(const Value& value) {
  const Value* source = &value;
  while (source->producer() != nullptr && MovesElements(*source->producer()) &&
         source->producer()->constant_input(0) == nullptr)
    source = source->producer()->input(0);
  return *source;
}

double EstimatedGain(const Layer& layer, const TensorRanges& ranges) {
  const double inputs = ranges.at(layer.node->input(0)->name).elements;
  const double outputs = ranges.at(AfterClamp(*layer.node->output()).name).elements;
  const auto* strides = std::get_if<std::vector<int64_t>>(layer.node->FindAttribute("strides"));
  const bool is_winograd = layer.taps == 9 && layer.groups == 1 && (strides == nullptr || strides->at(0) == 1);
  const double multiply_adds = outputs * static_cast<double>(layer.depth());
  // Winograd misses about twice its weights' bytes. A dense layer reads quantized weights as they are, in any mode.
  const double spared_per_weight = is_winograd ? 4 * 2 - 1 : layer.is_conv() ? 3 : 0;
  // In a chain, most of a feature map stays in the cache.
  const double spared_bytes = spared_per_weight * static_cast<double>(layer.tensor().count()) + (inputs + outputs) / 2;
  return multiply_adds * ((is_winograd ? kWinogradMultiplyAdd : kFloatMultiplyAdd) - kInt8MultiplyAdd) +
         spared_bytes * kByteFromMemory;
}

IntegerFlow::IntegerFlow(const Graph& graph, std::span<const Layer> layers, std::span<const LayerMode> modes,
                         const TensorRanges* ranges)
    : layers_(layers), ranges_(ranges) {
  std::unordered_map<const Node*, size_t> integer_layers;
  for (size_t k = 0; k < layers.size(); ++k) {
    if (modes[k] == LayerMode::kInteger) integer_layers[layers[k].node] = k;
  }
  const auto has_range = [&](const Value* output) {
    if (output == nullptr || output->type.dtype != DType::kFloat32) return false;
    if (ranges == nullptr) return true;
    const auto found = ranges->find(AfterClamp(*output).name);
    return found != ranges->end() && found->second.is_finite;
  };

  std::vector<Step> possible;
  std::unordered_set<const Value*> available;
  for (const Node& node : graph.nodes()) {
    const auto layer = integer_layers.find(&node);
    Step step =
        layer != integer_layers.end() ? Step{&node, {node.input(0)}, layer->second} : Step{&node, CarriedInputs(node)};
    const bool carries = !step.inputs.empty() && std::ranges::all_of(step.inputs, [&](const Value* input) {
      return available.contains(input);
    }) && std::ranges::all_of(node.outputs(), has_range);
    if (!step.layer && !carries) continue;
    for (const Value* output : node.outputs()) available.insert(&AfterClamp(*output));
    possible.push_back(std::move(step));
  }

  std::unordered_set<const Value*> wanted;
  const auto is_wanted = [&](const Value* output) { return wanted.contains(&AfterClamp(*output)); };
  for (size_t k = possible.size(); k-- > 0;) {
    if (!possible[k].layer && std::ranges::none_of(possible[k].node->outputs(), is_wanted)) continue;
    wanted.insert(possible[k].inputs.begin(), possible[k].inputs.end());
    steps_.push_back(std::move(possible[k]));
  }
  std::reverse(steps_.begin(), steps_.end());

  for (size_t k = 0; k < steps_.size(); ++k) {
    Step& step = steps_[k];
    step.island = k;
    for (const Value* input : step.inputs) {
      if (IsResult(*input)) steps_[IslandOf(k)].island = IslandOf(makers_.at(input));
    }
    // A dense layer can give float as quickly, and more exactly.
    if (step.layer && !layers[*step.layer].is_conv() && !is_wanted(step.node->output())) continue;
    for (const Value* output : step.node->outputs()) makers_[results_.emplace_back(&AfterClamp(*output))] = k;
  }
}

size_t IntegerFlow::IslandOf(size_t step) const {
  while (steps_[step].island != step) step = steps_[step].island = steps_[steps_[step].island].island;
  return step;
}

std::vector<size_t> IntegerFlow::SlowLayers() const {
  const auto conversion = [&](const Value& value) { return ConversionCost(ranges_->at(value.name).elements); };
  std::unordered_set<const Node*> integer_nodes;
  for (const Step& step : steps_) {
    integer_nodes.insert(step.node);
    if (InputOfSwish(*step.node) != nullptr)
      integer_nodes.insert(step.node->input(step.node->input(0) == step.inputs[0] ? 1 : 0)->producer());
  }
  std::vector<double> gains(steps_.size());
  for (size_t k = 0; k < steps_.size(); ++k) {
    const Step& step = steps_[k];
    double& gain = gains[IslandOf(k)];
    if (step.layer)
      gain +=
          EstimatedGain(layers_[*step.layer], *ranges_) - (IsResult(*step.inputs[0]) ? 0 : conversion(*step.inputs[0]));
    for (const Value* output : step.node->outputs()) {
      const Value& result = AfterClamp(*output);
      if (!IsResult(result) ||
          std::ranges::any_of(result.uses(), [&](const Use& use) { return !integer_nodes.contains(use.node); }))
        gain -= conversion(result);
    }
  }
  std::vector<size_t> slow;
  for (size_t k = 0; k < steps_.size(); ++k) {
    if (steps_[k].layer && gains[IslandOf(k)] <= 0) slow.push_back(*steps_[k].layer);
  }
  return slow;
}

}  // namespace edgeinfer
