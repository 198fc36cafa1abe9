// `run` in the minimal build: one inference, from tensors to tensors.
#include "base/tensor_json.h"
#include "cli/commands/saving.h"
#include "cli/edition.h"
#include "cli/output/console.h"
#include "cli/output/profile_report.h"
#include "cli/output/tensor_text.h"
#include "cli/system/interruption.h"
#include "onnx/writer.h"

namespace edgeinfer {
namespace {

void RequireNothingReplaced(const Session& session, const Options& options) {
  RequireNotAnInput(options.output, options);
  RequireNotAnInput(options.save_optimized, options);
  for (const ModelFile& file : session.model()->files())
    Require(!SameFile(options.output, file.path), "{}: that could replace the input {}; save somewhere else",
            options.output, file.path);
}

void PrintTensors(const std::vector<NamedTensor>& outputs, const Session& session, const Options& options) {
  if (options.json) {
    const auto output = [&](size_t k) { return Json::Object(TensorAsJson(outputs[k], /*with_values=*/true)); };
    Json::Members members = {{"outputs", Json::Array(outputs.size(), output)}};
    if (options.profile) members.emplace_back("profile", ProfileAsJson(session.Profile(), 1));
    return Print("{}", Json::Object(members).text());
  }
  for (const auto& [name, tensor] : outputs)
    PrintToStdout(fmt::format("{}: {}\n{}", OnOneLine(name), tensor, DescribeTensor(tensor)));
  if (options.profile) PrintToStdout("\n" + DescribeProfile(session.Profile(), 1));
}

}  // namespace

int RunCommand(const Options& options) {
  const Stopwatch loading;
  Session session(ModelSource::FromFile(options.model), options.session);
  const double load_ms = loading.Milliseconds();
  RequireNothingReplaced(session, options);

  const CtrlCScope ctrl_c;
  const std::vector<Tensor> inputs = ReadInputs(session, options);
  if (options.profile) session.StartProfiling();
  const Stopwatch running;
  const std::span<const Tensor* const> results = options.bounds.Run(session, inputs);
  const double run_ms = running.Milliseconds();

  std::vector<NamedTensor> outputs;
  for (size_t k = 0; k < results.size(); ++k) AppendFlattened(outputs, session.outputs()[k].name, *results[k]);
  if (!options.output.empty()) {
    Require(outputs.size() == 1, "{}: it can hold one tensor, but the model has {} outputs; use --json", options.output,
            outputs.size());
    WriteFileAtomically(options.output, AsBytes(SerializeTensorProto(outputs[0])));
  }
  PrintTensors(outputs, session, options);
  if (!options.save_optimized.empty())
    PrintToStderr(
        SaveOptimized(session.source(), options, options.save_optimized, options.inputs.empty() ? nullptr : &inputs));
  Note("loaded in {:.1f} ms, ran in {:.2f} ms on {} thread{}", load_ms, run_ms, session.threads(),
       session.threads() == 1 ? "" : "s");
  return kExitSuccess;
}

}  // namespace edgeinfer
