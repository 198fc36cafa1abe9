#include "transforms/transformer.h"

#include <set>

#include "graph/walk.h"
#include "ops/inference.h"
#include "ops/table.h"
#include "transforms/contrib/contrib_operators.h"
#include "transforms/driver.h"
#include "transforms/free_dimensions.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// Real models settle in two to four. Stopping early leaves a graph that is correct, only less optimized.
constexpr int kMostRounds = 12;

// Folding may grow a saved model by 48 KB and 4%. A model that is only run may double, and gain 16 MB more.
constexpr int64_t kSavedGrowth = 48 << 10;
constexpr int64_t kSavedGrowthDivisor = 25;
constexpr int64_t kRunGrowth = 16 << 20;

int64_t GrowthBudget(const TransformConfig& config, Purpose purpose, int64_t model_size) {
  constexpr int64_t kUnlimited = int64_t{1} << 60;
  if (config.fields().growth_budget > 0) return std::min(config.fields().growth_budget, kUnlimited);
  return purpose == Purpose::kSave ? kSavedGrowth + model_size / kSavedGrowthDivisor : kRunGrowth + model_size;
}

void VerifyInDebugBuilds([[maybe_unused]] Graph& graph) {
#ifndef NDEBUG
  VerifyGraph(graph);
#endif
}

void StandardizeOperators(PassContext& context) {
  bool needed = false;
  ForEachNode(std::as_const(*context.model.graph), [&](const Node& node) { needed = needed || MayBeContrib(node); });
  if (!needed) return;
  const Pass* pass = &kStandardizeOperators;
  SeedInputTypes(*context.model.graph);
  Driver(context, {&pass, 1}).Sweep(*context.model.graph);
}

void RunPasses(PassContext& context, const TransformConfig& config) {
  Graph& graph = *context.model.graph;
  std::vector<const Pass*> passes;
  if (context.purpose == Purpose::kSave) passes.push_back(&kStandardizeOperators);
  for (const Pass* pass : AllPasses()) {
    if (config.Enables(pass->name, pass->level)) passes.push_back(pass);
  }
  const int64_t size = StoredSize(graph);
  const int64_t size_limit = size + GrowthBudget(config, context.purpose, size);
  if ((config.fields().flags & EI_FLAG_BUDGET_PER_NODE) != 0) context.spare_bytes_per_rewrite = size_limit - size;
  Driver driver(context, passes);
  context.changed = true;
  for (int round = 0; context.changed && round < kMostRounds; ++round) {
    context.changed = false;
    context.ForgetDeclined();
    context.spare_bytes = size_limit - StoredSize(graph);
    SeedInputTypes(graph);
    driver.Sweep(graph);
    VerifyInDebugBuilds(graph);
    for (const Pass* pass : passes) {
      if (pass->run == nullptr) continue;
      pass->run(context);
      VerifyInDebugBuilds(graph);
    }
  }
  if (context.changed) InferGraph(graph);
}

// Other tools can infer the rest again, and a hint that is kept could contradict them.
void KeepOnlyNeededHints(Graph& graph) {
  ForEachNode(graph, [](Node& node) {
    if (FindOperator(node) == nullptr) return;
    for (Value* output : node.outputs()) {
      if (output != nullptr) output->declared.reset();
    }
  });
}

void DropUnusedOpsets(Model& model) {
  std::set<std::string> used = {""};
  const auto note = [&](const Node& node) {
    used.insert(node.domain);
    if (node.opset > 0) model.opsets.emplace(node.domain, node.opset);
  };
  ForEachNode(std::as_const(*model.graph), note);
  for (const Function& function : model.functions) {
    used.insert(function.domain);
    ForEachNode(std::as_const(*function.body), [&](const Node& node) { used.insert(node.domain); });
  }
  std::erase_if(model.opsets, [&](const auto& entry) { return !used.contains(entry.first); });
  if (model.opsets.empty()) model.opsets.emplace("", kFallbackOpset);  // ONNX requires one, even if no node is left.
}

}  // namespace

void ExpandForRun(Model& model) {
  PassContext context(model, Purpose::kRun);
  // The validator tells a file's internal operators from ours by this import, which inlining would lose.
  const std::string internal(kInternalDomain);
  for (const Function& function : model.functions) {
    if (function.opsets.contains(internal)) model.opsets.emplace(internal, 1);
  }
  kInlineFunctions.run(context);
  StandardizeOperators(context);
}

void TransformForRun(Model& model, const TransformConfig& config) {
  PassContext context(model, Purpose::kRun);
  RunPasses(context, config);
}

void TransformForSaving(Model& model, const TransformConfig& config, TransformReport* report) {
  Graph& graph = *model.graph;
  OverrideFreeDimensions(graph, config);
  if ((config.fields().flags & EI_FLAG_FREEZE_INITIALIZERS) != 0)
    graph.FreezeInputs([](const Value& /*input*/) { return true; });
  PassContext context(model, Purpose::kSave, report);
  RunPasses(context, config);
  DeclareInferredOutputs(graph);
  KeepOnlyNeededHints(graph);
  DropUnusedOpsets(model);
}

}  // namespace edgeinfer
