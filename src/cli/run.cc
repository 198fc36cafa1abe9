#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/saving.h"

namespace edgeinfer {

int RunCommand(const Options& options) {
  const Stopwatch loading;
  Session session(ModelSource::FromFile(options.model), options.session);
  const double load_ms = loading.Milliseconds();
  const Ranking ranking(options, session.outputs());
  if (!options.output.empty()) CheckOutputPath(options.output, session.outputs());
  const std::vector<Tensor> inputs = ReadInputs(session, options);

  if (options.profile) session.StartProfiling();
  const Stopwatch running;
  const std::span<const Tensor* const> results = session.Run(inputs);
  const double run_ms = running.Milliseconds();
  std::vector<NamedTensor> outputs;
  for (size_t k = 0; k < results.size(); ++k) AppendFlattened(outputs, session.outputs()[k].name, *results[k]);

  if (!options.output.empty()) SaveOutputs(options.output, outputs);
  if (!options.save_optimized.empty()) {
    PrintToStderr(
        SaveOptimized(session.source(), options, options.save_optimized, options.inputs.empty() ? nullptr : &inputs));
  }
  if (options.json) {
    Json::Members members = {{"outputs", OutputsAsJson(outputs, ranking)}};
    if (options.profile) members.emplace_back("profile", ProfileAsJson(session.Profile(), 1));
    Print("{}", Json::Object(members).text());
  } else {
    PrintToStdout(DescribeOutputs(outputs, ranking));
    if (options.profile) PrintToStdout("\n" + DescribeProfile(session.Profile(), 1));
  }
  Note("loaded in {:.1f} ms, ran in {:.2f} ms on {} thread{}", load_ms, run_ms, session.threads(),
       session.threads() == 1 ? "" : "s");
  return kExitSuccess;
}

}  // namespace edgeinfer
