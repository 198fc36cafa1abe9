#include "train/trainable_model.h"

#include <algorithm>

#include "graph/clone.h"
#include "ops/validator.h"
#include "runtime/load.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

Value& FindComputed(Graph& graph, const std::string& name) {
  for (Node& node : graph.nodes()) {
    for (Value* output : node.outputs()) {
      if (output != nullptr && output->name == name) return *output;
    }
  }
  Fail("it computes no value '{}'", name);
}

}  // namespace

TrainableModel::TrainableModel(const ModelSource& source)
    : TrainableModel(InContext([&] { return source.name(); }, [&] { return ReadWholeModel(source); }), source) {}

TrainableModel::TrainableModel(Model whole, const ModelSource& source)
    : model(std::move(whole)), origin(source.Closed()), name(source.name()) {
  InContext([&] { return name; },
            [&] {
              DropSavedStatistics(*model.graph);
              Model check = CloneModel(model);
              Diagnosis diagnosis;
              ExpandAndValidate(check, diagnosis);
              diagnosis.RequireRunnable();
              learned = PrepareForTraining(model);
            });
}

std::vector<std::string> TrainableModel::WeightsOfLast(size_t layers) const {
  std::vector<std::string> names;
  size_t seen = 0;
  for (size_t k = learned.size(); k-- > 0;) {
    if (k + 1 == learned.size() || learned[k].layer != learned[k + 1].layer) ++seen;
    if (seen <= layers) names.push_back(learned[k].name);
  }
  std::ranges::reverse(names);
  return names;
}

Model ForInference(const Model& model, const std::vector<std::string>& outputs) {
  Model copy = CloneModel(model);
  Graph& graph = *copy.graph;
  if (!outputs.empty()) {
    const std::vector<Value*> old_values = graph.outputs();
    const std::vector<ValueInfo> old_infos = std::exchange(graph.output_infos, {});
    graph.results().SetInputs({});
    for (const std::string& name : outputs) {
      const auto k = static_cast<size_t>(std::ranges::find(old_infos, name, &ValueInfo::name) - old_infos.begin());
      k < old_infos.size() ? graph.AddOutput(*old_values[k], old_infos[k])
                           : graph.AddOutput(FindComputed(graph, name), {name});
    }
  }
  SetInferenceMode(graph);
  if (outputs.empty()) return copy;
  ei_transform_config config = TransformConfig().fields();
  for (const char* pass : {"eliminate-dead-nodes", "eliminate-unused-initializers"}) AddOnlyPass(config, pass);
  TransformForSaving(copy, TransformConfig(config));
  return CloneWithoutUnusedInputs(copy);  // Such as the labels of a loss that the model computes.
}

}  // namespace edgeinfer
