#include "transforms/saved.h"

#include <sstream>

#include "base/text.h"
#include "graph/walk.h"
#include "onnx/writer.h"
#include "runtime/load.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

std::string OperatorsOf(const Graph& graph) {
  std::vector<std::string> types;
  for (const Node& node : graph.nodes()) {
    types.push_back(node.op_type);
    for (const Subgraph& subgraph : node.subgraphs()) types.back() += "{" + OperatorsOf(*subgraph.graph) + "}";
  }
  return Join(types, " ");
}

ei_transform_config Only(std::string_view passes) {
  ei_transform_config config = TransformConfig().fields();
  std::istringstream names{std::string(passes)};
  for (std::string name; names >> name;) AddOnlyPass(config, name);
  return config;
}

}  // namespace

Saved::Saved(const std::string& text, const ei_transform_config& config) : original(SourceOf(text)) {
  Model optimized = ReadWholeModel(original);
  TransformReport report;
  TransformForSaving(optimized, TransformConfig(config), &report);
  VerifyGraph(*optimized.graph);
  for (const auto& [name, pass] : report.passes) {
    for (const auto& [reason, tally] : pass.declined) refusals += reason + "; ";
  }
  source = ModelSource::FromBytes(SerializeModel(optimized));
  model = ReadWholeModel(source);
  operators = OperatorsOf(*model.graph);
}

testing::AssertionResult Saved::MatchesOriginal(const Tolerance& tolerance) const {
  Session before(original, AtLevel(EI_LEVEL_NONE));
  Session after(source, AtLevel(EI_LEVEL_NONE));
  testing::AssertionResult same = SameOutputs(after, before, InputsFor(after, 3), tolerance);
  return same ? SameOutputs(after, before, InputsFor(after, 4), tolerance) : same;
}

testing::AssertionResult Rewrites(std::string_view passes, const std::string& text, std::string_view operators) {
  const Saved saved(text, Only(passes));
  if (saved.operators != operators)
    return testing::AssertionFailure() << "it became: " << saved.operators << " (" << saved.refusals << ") in " << text;
  return saved.MatchesOriginal() << " in " << text;
}

testing::AssertionResult Declines(std::string_view passes, const std::string& text, std::string_view reason) {
  const Saved saved(text, Only(passes));
  if (saved.operators == OperatorsOf(*ReadWholeModel(saved.original).graph) &&
      saved.refusals.find(reason) != std::string::npos)
    return saved.MatchesOriginal() << " in " << text;
  return testing::AssertionFailure() << "it became: " << saved.operators << " (" << saved.refusals << ") in " << text;
}

}  // namespace edgeinfer
