// Verifies in three steps, with one session at a time:
//   1. Find what lies upstream of each output, which sets its tolerance.
//   2. Run the original, on the given inputs or on seeded ones that give something to compare.
//   3. Run the optimized model on the same inputs, and compare.
#include "optimize/verification.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/compare.h"
#include "base/text.h"
#include "graph/walk.h"
#include "ops/table.h"
#include "runtime/load.h"
#include "runtime/seeded_inputs.h"
#include "transforms/pass.h"

namespace edgeinfer {
namespace {

// As shares of an output's largest value. A change in the last bit can move a quantized value by a whole step, and
// later layers spread that.
constexpr double kFloatTolerance = 1e-3;
constexpr double kHalfTolerance = 2e-2;
constexpr double kQuantizedTolerance = 0.15;
// For an output that is all zeros, or nearly.
constexpr double kSmallestScale = 1e-3;
// Sizes above 1 show an axis that was wrongly fixed.
constexpr FreeSizes kFirstSizes = {.batch = 2, .other = 32};

// What lies upstream of an output.
struct Ancestry {
  bool random = false;
  bool quantized = false;
  bool half = false;

  void Merge(const Ancestry& other) {
    *this = {random || other.random, quantized || other.quantized, half || other.half};
  }
};

Ancestry OwnAncestry(const Node& node) {
  const OpSpec* spec = FindOperator(node);
  const bool idle_dropout =
      node.Is("Dropout") && (node.input(2) == nullptr || (node.input(2)->elements == Dims{0}) ||
                             (node.constant_input(2) != nullptr && node.constant_input(2)->Real(0) == 0));
  const DType dtype = node.output() != nullptr ? node.output()->type.dtype : DType::kUndefined;
  return {.random = spec != nullptr && spec->has(kRandom) && !idle_dropout,
          .quantized = node.op_type.ends_with("QuantizeLinear") || node.op_type.starts_with("QLinear"),
          .half = dtype == DType::kFloat16 || dtype == DType::kBfloat16};
}

std::vector<Ancestry> AncestryOfOutputs(const Graph& graph) {
  std::unordered_map<const Node*, Ancestry> known;
  for (const Node& node : graph.nodes()) {
    Ancestry ancestry = OwnAncestry(node);
    for (const Value* input : Dependencies(node)) ancestry.Merge(known[input->producer()]);
    for (const Subgraph& subgraph : node.subgraphs()) {
      ForEachNode(std::as_const(*subgraph.graph), [&](const Node& inner) { ancestry.Merge(OwnAncestry(inner)); });
    }
    known[&node] = ancestry;
  }
  std::vector<Ancestry> outputs;
  for (const Value* output : graph.outputs()) outputs.push_back(known[output->producer()]);
  return outputs;
}

// No pass runs, so that none can hide its own fault; the fast kernels keep it quick enough for a Pi.
SessionOptions WithoutPasses(const SessionOptions& options, bool keep_overrides) {
  ei_transform_config config = (keep_overrides ? options.transform : TransformConfig()).fields();
  config.level = EI_LEVEL_ALL;
  config.skip_count = config.only_count = 0;
  std::fill(std::begin(config.skip), std::end(config.skip), ei_pass_name{});
  std::fill(std::begin(config.only), std::end(config.only), ei_pass_name{});
  for (const Pass* pass : AllPasses()) AddSkippedPass(config, pass->name);
  return {TransformConfig(config), options.threads};
}

struct Trial {
  std::unordered_map<std::string, Tensor> inputs;
  std::vector<NamedTensor> outputs;
};

Trial Record(Session& session, const std::vector<Tensor>& inputs, double timeout) {
  Cancellation deadline;
  deadline.SetTimeout(timeout);
  Trial trial;
  for (const Tensor* result : session.Run(inputs, &deadline))
    trial.outputs.push_back({session.outputs()[trial.outputs.size()].name, result->Clone()});
  for (size_t i = 0; i < inputs.size(); ++i) trial.inputs[session.inputs()[i].name] = inputs[i];
  return trial;
}

// NaN matches NaN and an infinity matches itself, however they came about, so they prove nothing.
bool HasComparableValue(const Tensor& tensor) {
  if (tensor.dtype() == DType::kSequence) return std::ranges::any_of(tensor.items(), HasComparableValue);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (!IsFloat(tensor.dtype()) || std::isfinite(tensor.Real(i))) return true;
  }
  return false;
}

// One phrase for each output whose values cannot be compared.
std::vector<std::string> BlindSpots(const Trial& trial, const std::vector<Ancestry>& ancestries) {
  std::vector<std::string> phrases;
  for (size_t k = 0; k < trial.outputs.size(); ++k) {
    const auto& [name, tensor] = trial.outputs[k];
    if (!ancestries[k].random && HasComparableValue(tensor)) continue;
    phrases.push_back(fmt::format("'{}' {}", name,
                                  ancestries[k].random  ? "depends on a random operator"
                                  : tensor.count() == 0 ? "is empty"
                                                        : "has no finite value"));
  }
  return phrases;
}

// The trial in which most outputs can be compared.
Trial RecordSeeded(Session& session, const std::vector<Ancestry>& ancestries, double timeout) {
  const auto always_blind = static_cast<size_t>(std::ranges::count_if(ancestries, &Ancestry::random));
  Trial best;
  size_t fewest_blind = ancestries.size() + 1;
  FindSeededInputs(*session.model(), kFirstSizes, [&](const std::vector<Tensor>& inputs) {
    Trial trial = Record(session, inputs, timeout);
    if (const size_t blind = BlindSpots(trial, ancestries).size(); blind < fewest_blind) {
      best = std::move(trial);
      fewest_blind = blind;
    }
    return fewest_blind == always_blind;
  });
  return best;
}

void Replay(Trial& trial, Session& session, const std::vector<Ancestry>& ancestries,
            std::optional<double> chosen_share) {
  std::vector<Tensor> inputs;
  for (const InputInfo& info : session.inputs()) inputs.push_back(trial.inputs[info.name]);
  const std::span<const Tensor* const> results = session.Run(inputs);
  for (size_t k = 0; k < results.size(); ++k) {
    const Ancestry& ancestry = ancestries[k];
    const Tensor& expected = trial.outputs[k].tensor;
    if (ancestry.random && results[k]->dtype() == expected.dtype() && results[k]->rank() == expected.rank()) continue;
    const double share = chosen_share.value_or(ancestry.quantized ? kQuantizedTolerance
                                               : ancestry.half    ? kHalfTolerance
                                                                  : kFloatTolerance);
    const Tolerance tolerance{.absolute = share * std::max(LargestMagnitude(expected), kSmallestScale),
                              .covers_integers = ancestry.quantized};
    if (const auto mismatch = FindMismatch(*results[k], expected, tolerance)) {
      Fail("output '{}': {}. Find the pass with --explain and --skip, or raise --tolerance (now {})",
           session.outputs()[k].name, *mismatch, share);
    }
  }
}

}  // namespace

Verdict VerifyOptimized(const ModelSource& original, Model optimized, const VerificationOptions& options) {
  Diagnosis diagnosis;
  const std::vector<Ancestry> ancestries = AncestryOfOutputs(*LoadForRun(original, diagnosis).graph);
  if (!diagnosis.unsupported.empty())
    return {false, fmt::format("this build cannot run {}", Join(diagnosis.unsupported, ", "))};

  Trial trial;
  const bool seeded = !options.inputs;
  try {
    Session session(original, WithoutPasses(options.session, /*keep_overrides=*/true));
    trial = seeded ? RecordSeeded(session, ancestries, options.timeout)
                   : Record(session, options.inputs(session), options.timeout);
  } catch (const Error& error) {
    if (!seeded) throw;
    return {false,
            fmt::format("the original does not run on seeded inputs, so give real ones as INPUT ({})", error.what())};
  }

  try {
    const SessionOptions plain = WithoutPasses(options.session, /*keep_overrides=*/false);
    Session session(std::make_shared<LoadedModel>(std::move(optimized), plain.transform, plain.kernels), plain.threads);
    Replay(trial, session, ancestries, options.tolerance);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(
        fmt::format("{}: nothing was saved, because verifying failed: {}", original.name(), error.what()));
  } catch (const Error& error) {
    throw Mismatch(fmt::format("{}: nothing was saved, because the optimized model does not match: {}", original.name(),
                               error.what()));
  }
  const char* inputs = seeded ? "seeded inputs" : "the given inputs";
  const std::vector<std::string> blind = BlindSpots(trial, ancestries);
  if (blind.size() == ancestries.size())
    return {false, fmt::format("no value could be compared on {}: {}", inputs, Join(blind, ", "))};
  return {true, fmt::format("the outputs match the original's on {}{}", inputs,
                            blind.empty() ? "" : ", except that no value was compared where " + Join(blind, ", "))};
}

}  // namespace edgeinfer
