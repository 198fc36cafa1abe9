#include "optimize/check.h"

#include <algorithm>

#include "base/memory.h"
#include "runtime/load.h"
#include "runtime/session.h"

namespace edgeinfer {
namespace {

// Some faults show only once constants are folded, or when memory is planned.
void PlanIfShapesAreFixed(Model model, const TransformConfig& config) {
  // With no default left to override, no copy of the weights is kept. The configuration may name their dimensions.
  if (config.dim_overrides().empty() && config.input_shapes().empty())
    model.graph->FreezeInputs([](const Value& /*input*/) { return true; });
  Session session(std::make_shared<LoadedModel>(std::move(model), config, KernelOptions()), /*threads=*/1);
  std::vector<Tensor> inputs;
  for (const InputInfo& input : session.inputs()) {
    Shape shape;
    for (const DeclaredDim& dim : input.shape.value_or(std::vector<DeclaredDim>(1)))
      shape.push_back(dim.size.value_or(-1));
    if (input.has_default) {
      inputs.emplace_back();
    } else if (input.dtype != DType::kUndefined && std::count(shape.begin(), shape.end(), -1) == 0) {
      inputs.emplace_back(input.dtype, shape, nullptr);
    } else {
      return;
    }
  }
  const int64_t bytes = session.PlannedBytes(inputs);
  InContext([] { return "a run"; }, [&] { RequireMachineCanHold(bytes); });
}

std::string WithoutName(std::string_view message, const std::string& name) {
  const std::string prefix = name + ": ";
  return std::string(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
}

// What errors call a model that was made from a graph.
std::string NameOfGraph() { return ModelSource::FromBytes("").name(); }

}  // namespace

Diagnosis CheckModel(const std::string& path, const TransformConfig& config) {
  Diagnosis diagnosis;
  try {
    Model model = LoadForRun(ModelSource::FromFile(path), diagnosis);
    if (diagnosis.problems.empty() && diagnosis.unsupported.empty()) PlanIfShapesAreFixed(std::move(model), config);
  } catch (const Error& error) {
    diagnosis.problems.push_back(WithoutName(WithoutName(error.what(), path), NameOfGraph()));
  }
  return diagnosis;
}

void RequireNoProblems(Model model) {
  Diagnosis diagnosis;
  ExpandAndValidate(model, diagnosis);
  diagnosis.RequireValid();
  if (diagnosis.unsupported.empty()) PlanIfShapesAreFixed(std::move(model), TransformConfig());
}

}  // namespace edgeinfer
