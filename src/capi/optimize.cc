#include <cmath>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "optimize/optimization.h"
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

const char* ei_available_pass(size_t index) {
  // The names are string literals, so they are terminated.
  return index < AllPasses().size() ? AllPasses()[index]->name.data() : nullptr;
}
