// Which kernel runs each step of a model, found without running it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/loaded_model.h"

namespace edgeinfer {

struct StepReport {
  std::string name;
  std::string op_type;
  std::string kernel;  // As in a ProfileEntry; or "precomputed", for a step that is done once per set of shapes.
  std::string reason;  // Why faster kernels declined it. Never empty for "reference".
  size_t depth = 0;    // How many bodies of If, Loop or Scan it lies in.
};

// In running order, with each body after its owner. `inputs` are as for Session::Run(), but need no data, and leave
// every default. It fails if their shapes do not fit. Without them, the report holds what was chosen at load, which
// some shapes can still overrule.
std::vector<StepReport> ReportKernels(const LoadedModel& model, std::optional<std::span<const Tensor>> inputs);

}  // namespace edgeinfer
