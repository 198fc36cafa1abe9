#include "optimize/check.h"

#include "base/json.h"
#include "cli/options.h"
#include "cli/output/console.h"

namespace edgeinfer {

int CheckCommand(const Options& options) {
  const Diagnosis diagnosis = CheckModel(options.model, options.session.transform);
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
