// Loading for generation takes the steps of LoadedModel, with edits in between:
//   1. Fix the batch, and drop the outputs that nothing needs, such as attention weights.
//   2. Simplify the graph and fuse its attention, after which the readers of the caches can be told.
//   3. Put the caches in place, and take the last token before the product that gives the scores.
#include "generate/decoder_model.h"

#include <algorithm>

#include "lowering/rewrites/attention.h"
#include "lowering/rewrites/compact_weights.h"
#include "ops/table.h"
#include "runtime/load.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

DecoderInterface RequireInterface(const Graph& graph) {
  const std::optional<DecoderInterface> interface = FindDecoderInterface(graph);
  if (!interface) {
    Fail(
        "it is not a language model: generating needs an input 'input_ids' and an output 'logits'; export it for "
        "text generation");
  }
  return *interface;
}

// Leaves at most one free size in each cache, which is its length.
void FixSizes(Graph& graph, const DecoderInterface& interface, const ModelSettings& settings) {
  for (const Value* input : graph.inputs()) {
    if (!input->declared->shape) continue;
    std::vector<DeclaredDim>& shape = *input->declared->shape;
    for (DeclaredDim& dim : shape) {
      const bool is_first = &dim == shape.data() && shape.size() > 1 && dim.name.find("heads") == std::string::npos;
      if (!dim.size && (is_first || dim.name == "batch_size" || dim.name == "batch")) dim.size = 1;
    }
  }
  for (const DecoderInterface::Cache& cache : interface.caches) {
    ValueInfo& info = *graph.inputs()[cache.input]->declared;
    const auto count_free = [&] {
      return std::ranges::count(*info.shape, std::optional<int64_t>(), &DeclaredDim::size);
    };
    if (info.shape && count_free() == 2 && !info.shape->back().size && settings.head_size > 0)
      info.shape->back().size = settings.head_size;
    Require(info.shape && count_free() <= 1,
            "the cache '{}' ({}) must declare every size but its batch and its length; export it again", info.name,
            info);
  }
}

// An If keeps its outputs, so those that nothing reads become constants.
void EmptyUnreadBranchOutputs(const Node& node) {
  for (size_t k = 0; node.Is("If") && k < node.output_count(); ++k) {
    if (node.output(k) == nullptr || !node.output(k)->uses().empty()) continue;
    for (const Subgraph& branch : node.subgraphs()) {
      branch.graph->results().SetInput(k, &branch.graph->AddConstant("unread", Tensor::Scalar(DType::kFloat32, 0)));
      branch.graph->output_infos[k] = {.name = branch.graph->output_infos[k].name};
    }
  }
}

void KeepOnlyNeededOutputs(Graph& graph, DecoderInterface& interface) {
  std::vector<Value*> values;
  std::vector<ValueInfo> infos;
  const auto keep = [&](size_t& output) {
    values.push_back(graph.outputs()[output]);
    infos.push_back(graph.output_infos[output]);
    output = values.size() - 1;
  };
  keep(interface.scores);
  for (DecoderInterface::Cache& cache : interface.caches) keep(cache.output);
  graph.results().SetInputs(values);
  graph.output_infos = std::move(infos);
  for (const Node& node : graph.nodes()) EmptyUnreadBranchOutputs(node);
}

void SliceLastToken(Node& product) {
  Graph& graph = product.graph();
  const auto list = [&](int64_t value) { return &graph.AddConstant("last token", Tensor::FromInts(Shape{value})); };
  Node& slice = graph.AddNode(&product);
  slice.op_type = "Slice";
  slice.name = "last token";
  slice.opset = kFallbackOpset;
  slice.SetInputs(std::vector{product.input(0), list(-1), list(INT64_MAX), list(1)});
  product.SetInput(0, &slice.AddOutput(slice.name));
}

// Goes back through what treats each token alike. `scores` is [1, tokens, vocabulary].
void ScoreOnlyLastToken(const Value& scores) {
  Node* node = scores.producer();
  const OpSpec* spec = node != nullptr && scores.uses().size() == 1 ? FindOperator(*node) : nullptr;
  if (spec == nullptr) return;
  const std::vector<Value*> outputs = node->outputs();
  for (const Subgraph& branch : node->subgraphs()) {
    const auto k = static_cast<size_t>(std::ranges::find(outputs, &scores) - outputs.begin());
    if (node->Is("If")) ScoreOnlyLastToken(*branch.graph->outputs()[k]);
  }
  const Value* data = nullptr;
  for (const Value* input : node->inputs()) {
    if (input == nullptr || input->constant() != nullptr || input->type.rank().value_or(2) < 2) continue;
    if (std::exchange(data, input) != nullptr || input->type.rank() != 3) return;
  }
  if (data == nullptr) return;
  if (node->op_type.find("MatMul") != std::string::npos && data == node->input(0)) return SliceLastToken(*node);
  const auto is_row = [&](const Value* input) { return input == nullptr || input == data || input->type.rank() <= 1; };
  if (spec->has(kPointwise) && std::ranges::all_of(node->inputs(), is_row)) ScoreOnlyLastToken(*data);
}

Model ReadForGeneration(const ModelSource& source, const ModelSettings& settings, const SessionOptions& options,
                        DecoderModel& decoder) {
  Diagnosis diagnosis;
  Model model = LoadForRun(source, diagnosis, ReadWeights::kDeferLarge);
  diagnosis.RequireRunnable();
  Graph& graph = *model.graph;
  graph.FreezeInputs([](const Value& /*input*/) { return true; });
  decoder.interface = RequireInterface(graph);
  FixSizes(graph, decoder.interface, settings);
  KeepOnlyNeededOutputs(graph, decoder.interface);
  KeepWeightsCompact(model, options.kernels);
  TransformForRun(model, options.transform);
  FuseTransformerLayers(model);
  ScoreOnlyLastToken(*graph.outputs()[decoder.interface.scores]);
  decoder.in_place = PutCacheInPlace(graph, decoder.interface);
  return model;
}

}  // namespace

DecoderModel LoadDecoderModel(const ModelSource& source, const ModelSettings& settings, const SessionOptions& options) {
  DecoderModel decoder;
  Model model =
      InContext([&] { return source.name(); }, [&] { return ReadForGeneration(source, settings, options, decoder); });
  decoder.loaded = std::make_shared<LoadedModel>(std::move(model), options.transform, options.kernels, source);
  return decoder;
}

bool IsLanguageModel(const ModelSource& source) {
  std::vector<std::string> problems;
  const Model model =
      InContext([&] { return source.name(); }, [&] { return ReadModel(source, problems, ReadWeights::kDeferLarge); });
  model.graph->FreezeInputs([](const Value& /*input*/) { return true; });
  const std::optional<DecoderInterface> interface = FindDecoderInterface(*model.graph);
  return problems.empty() && interface && !interface->caches.empty() && interface->given_by_caller.empty();
}

}  // namespace edgeinfer
