#include <algorithm>
#include <cmath>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"
#include "onnx/writer.h"
#include "optimize/optimization.h"
#include "runtime/input_binding.h"
#include "runtime/load.h"
#include "transforms/pass.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

namespace {

OptimizationOptions ReadOptimizationOptions(const void* config, const void* options) {
  const auto fields = ReadStruct<ei_optimize_options>(options, "ei_optimize_options");
  RequireKnownFlags(fields.flags, EI_OPTIMIZE_NO_VERIFY, "ei_optimize_options");
  RequireArgument(std::isfinite(fields.tolerance) && fields.tolerance >= 0,
                  "ei_optimize_options: the tolerance must be 0 or more, but is {}", fields.tolerance);
  OptimizationOptions chosen{.no_verify_option = "EI_OPTIMIZE_NO_VERIFY"};
  if ((fields.flags & EI_OPTIMIZE_NO_VERIFY) != 0) chosen.if_unverified = IfUnverified::kDoNotVerify;
  chosen.verification.session.transform = ReadConfig(config);
  if (fields.tolerance > 0) chosen.verification.tolerance = fields.tolerance;
  return chosen;
}

void RemoveOutput(Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.output_infos, name, &ValueInfo::name);
  RequireArgument(found != graph.output_infos.end(), "there is no output '{}' to remove", name);
  RequireArgument(graph.output_infos.size() > 1, "without '{}' the model would have no output", name);
  std::vector<Value*> kept = graph.outputs();
  kept.erase(kept.begin() + (found - graph.output_infos.begin()));
  graph.output_infos.erase(found);
  graph.results().SetInputs(kept);
}

}  // namespace

ei_status ei_optimize_to_file(const ei_source* source, const ei_transform_config* config,
                              const ei_optimize_options* options, const char* path) {
  return Guarded([&] {
    RequirePointer(path, "path");
    RequirePointer(source, "source");
    const OptimizationOptions chosen = ReadOptimizationOptions(config, options);
    Optimization(source->source).SaveTo(path, chosen);
  });
}

ei_status ei_optimize_to_memory(const ei_source* source, const ei_transform_config* config,
                                const ei_optimize_options* options, ei_source** result) {
  return Guarded([&] {
    RequirePointer(result, "result");
    RequirePointer(source, "source");
    const OptimizationOptions chosen = ReadOptimizationOptions(config, options);
    HandOver(std::make_unique<ei_source>(ei_source{Optimization(source->source).ToMemory(chosen)}), result);
  });
}

ei_status ei_optimize_with_inputs(const ei_source* source, const ei_transform_config* config,
                                  const ei_optimize_options* options, const char* const* names,
                                  const ei_value* const* values, size_t count, ei_source** result) {
  return Guarded([&] {
    RequirePointer(result, "result");
    RequirePointer(source, "source");
    OptimizationOptions chosen = ReadOptimizationOptions(config, options);
    chosen.verification.inputs = [&](const Session& session) {
      std::vector<Tensor> inputs(session.inputs().size());
      for (size_t k = 0; k < count; ++k) {
        RequireArgument(names != nullptr && values != nullptr && names[k] != nullptr && values[k] != nullptr,
                        "a name or a value is NULL");
        const size_t i = FindInput(session.inputs(), names[k]);
        RequireArgument(i < inputs.size(), "there is no input '{}'; {}", names[k], ListInputs(session.inputs()));
        inputs[i] = values[k]->tensor;
        if (values[k]->is_borrowed) CopyValue(*values[k], inputs[i] = Tensor(inputs[i].dtype(), inputs[i].shape()));
      }
      return inputs;
    };
    HandOver(std::make_unique<ei_source>(ei_source{Optimization(source->source).ToMemory(chosen)}), result);
  });
}

ei_status ei_source_without_outputs(const ei_source* source, const char* const* names, size_t count,
                                    ei_source** result) {
  return Guarded([&] {
    RequirePointer(result, "result");
    RequirePointer(source, "source");
    if (count > 0) RequirePointer(names, "names");
    const auto where = [&] { return source->source.name(); };
    Model model = InContext(where, [&] { return ReadWholeModel(source->source); });
    for (const char* name : std::span(names, count)) {
      RequirePointer(name, "names");
      RemoveOutput(*model.graph, name);
    }
    std::string bytes = InContext(where, [&] { return SerializeModel(model); });
    HandOver(std::make_unique<ei_source>(ei_source{ModelSource::FromBytes(std::move(bytes))}), result);
  });
}

const char* ei_available_pass(size_t index) {
  // The names are string literals, so they are terminated.
  return index < AllPasses().size() ? AllPasses()[index]->name.data() : nullptr;
}
