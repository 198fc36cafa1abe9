#include <algorithm>

#include "base/json.h"
#include "base/memory.h"
#include "cli/options.h"
#include "cli/output/console.h"
#include "runtime/load.h"

namespace edgeinfer {
namespace {

// Some faults show only once constants are folded, or when memory is planned.
void TryToPlan(const ModelSource& source, const Options& options) {
  Session session(source, {options.session.transform, /*threads=*/1});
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
  InContext([&] { return source.name() + ": a run"; }, [&] { RequireMachineCanHold(bytes); });
}

Diagnosis Diagnose(const Options& options) {
  Diagnosis diagnosis;
  try {
    const ModelSource source = ModelSource::FromFile(options.model);
    LoadForRun(source, diagnosis);
    if (diagnosis.problems.empty() && diagnosis.unsupported.empty()) TryToPlan(source, options);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    const std::string prefix = options.model + ": ";
    diagnosis.problems.emplace_back(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
  }
  return diagnosis;
}

}  // namespace

int CheckCommand(const Options& options) {
  const Diagnosis diagnosis = Diagnose(options);
  const bool valid = diagnosis.problems.empty();
  const bool runnable = valid && diagnosis.unsupported.empty();
  if (options.json) {
    Print("{}", Json::Object({{"valid", valid},
                              {"runnable", runnable},
                              {"problems", Json::Array(diagnosis.problems)},
                              {"unsupported", Json::Array(diagnosis.unsupported)}})
                    .text());
  } else {
    for (const std::string& problem : diagnosis.problems) Print("problem: {}", problem);
    for (const std::string& missing : diagnosis.unsupported) Print("unsupported: {}", missing);
    Print("{}: {}", options.model,
          runnable ? "valid, and this build can run it"
          : valid  ? "no problems found, but this build cannot run it"
                   : fmt::format("{} problem(s), so it cannot run", diagnosis.problems.size()));
  }
  return runnable ? kExitSuccess : kExitFailure;
}

}  // namespace edgeinfer
