#include <algorithm>

#include "base/text.h"
#include "cli/commands/census.h"
#include "cli/commands/saving.h"
#include "cli/edition.h"
#include "cli/output/console.h"
#include "optimize/optimization.h"
#include "runtime/input_binding.h"
#include "transforms/contrib/contrib_operators.h"
#include "transforms/pass.h"

namespace edgeinfer {
namespace {

std::string CompareCensuses(const Census& before, int64_t bytes_before, const Census& after, int64_t bytes_after) {
  std::map<std::string, std::pair<int64_t, int64_t>> counts;
  for (const auto& [type, count] : before.operators) counts[type].first = count;
  for (const auto& [type, count] : after.operators) counts[type].second = count;
  std::vector<std::vector<std::string>> rows = {{"", "before", "after"}};
  for (const auto& [type, pair] : counts)
    rows.push_back({type, std::to_string(pair.first), std::to_string(pair.second)});
  rows.push_back({"nodes", std::to_string(before.nodes), std::to_string(after.nodes)});
  rows.push_back({"size", FormatBytes(bytes_before), FormatBytes(bytes_after)});
  return FormatTable(rows, "lrr");
}

std::string Explain(const TransformReport& report, const TransformConfig& config) {
  std::vector<const Pass*> passes = {&kStandardizeOperators};
  passes.insert(passes.end(), AllPasses().begin(), AllPasses().end());
  std::string text;
  for (const Pass* pass : passes) {
    const auto found = report.passes.find(pass->name);
    const TransformReport::PassReport result =
        found != report.passes.end() ? found->second : TransformReport::PassReport();
    std::string what =
        pass == &kStandardizeOperators || config.Enables(pass->name, pass->level) ? "nothing to do" : "not selected";
    if (!result.declined.empty()) what = "not applied";
    if (result.applied.count > 0)
      what = fmt::format("applied {} time(s), first to {}", result.applied.count, result.applied.first_node);
    text += fmt::format("{}: {}\n", pass->name, what);
    for (const auto& [reason, tally] : result.declined)
      text += fmt::format("  declined {} time(s), first at {}: {}\n", tally.count, tally.first_node, reason);
  }
  return text + "\n";
}

void NoteWhatRemains(const Model& model, const Census& census) {
  const auto& inputs = model.graph->inputs();
  const auto defaults =
      std::count_if(inputs.begin(), inputs.end(), [](const Value* input) { return input->initializer() != nullptr; });
  if (defaults > 0) {
    Note(
        "{} initializer(s) are also inputs, so they stay overridable and nothing is folded into them; if they are just "
        "weights, add --freeze-initializers",
        defaults);
  }
  for (const auto& [type, count] : census.operators) {
    if (type.starts_with("com.microsoft."))
      Note("warning: {} has no standard form here and was kept, so only ONNX Runtime may read the result", type);
  }
}

// Numbers that are given to be stored in a recipe need not be all the inputs.
bool HasInputsToVerifyWith(const Options& options, bool has_recipe) {
  return !options.inputs.empty() && !(has_recipe && std::ranges::all_of(options.inputs, IsNumberArgument));
}

}  // namespace

std::string SaveOptimized(const ModelSource& source, const Options& options, const std::string& path,
                          const std::vector<Tensor>* inputs) {
  Require(options.command == OptimizeCommand || !SameFile(path, source.path()),
          "{}: --save-optimized would replace the model; choose another name, or use `edgeinfer optimize`", path);
  Optimization optimization(source);
  Model& model = optimization.model();
  const Census before(model);
  const int64_t bytes_before = BytesOnDisk(model, source.size());
  const bool has_recipe = StoreFlags(model, source, options);

  TransformReport report;
  OptimizationOptions chosen{
      .verification = {.session = options.session, .tolerance = options.tolerance, .timeout = options.bounds.timeout},
      .if_unverified = options.verify ? IfUnverified::kSaveAsNewFile : IfUnverified::kDoNotVerify,
      .no_verify_option = "--no-verify",
      .report = options.explain ? &report : nullptr};
  if (inputs != nullptr || HasInputsToVerifyWith(options, has_recipe)) {
    chosen.verification.inputs = [&](const Session& session) {
      return inputs != nullptr ? *inputs : ReadInputs(session, options);
    };
  }
  const auto [bytes_after, verdict] = optimization.SaveTo(path, chosen);
  const Census after(model);
  NoteWhatRemains(model, after);
  Note("saved {}{}, {}: {}", path, has_recipe ? " with its recipe" : "", verdict.verified ? "verified" : "unverified",
       verdict.detail);
  return (options.explain ? Explain(report, options.session.transform) : "") +
         CompareCensuses(before, bytes_before, after, bytes_after);
}

int OptimizeCommand(const Options& options) {
  if (!options.list_passes) {
    RequireNotAnInput(options.output, options);
    PrintToStdout(SaveOptimized(ModelSource::FromFile(options.model), options, options.output, nullptr));
    return kExitSuccess;
  }
  std::vector<std::vector<std::string>> rows;
  for (const Pass* pass : AllPasses())
    rows.push_back(
        {std::string(pass->name), pass->level == EI_LEVEL_ALL ? "all" : "basic", std::string(pass->description)});
  PrintToStdout(FormatTable(rows, "lll"));
  return kExitSuccess;
}

}  // namespace edgeinfer
