#include "optimize/verification.h"

#include <algorithm>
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
  std::vector<Tensor> outputs;
};

Trial Record(Session& session, const std::vector<Tensor>& inputs, double timeout) {
  Cancellation deadline;
  deadline.SetTimeout(timeout);
  Trial trial;
  for (const Tensor* result : session.Run(inputs, &deadline)) trial.outputs.push_back(result->Clone());
  for (size_t i = 0; i < inputs.size(); ++i) trial.inputs[session.inputs()[i].name] = inputs[i];
  return trial;
}

// Models have unwritten rules for their free sizes, so several are tried, and the first that runs is used. Sizes
// above 1 come first, as they show an axis that was wrongly fixed.
Trial RecordSeeded(Session& session, double timeout) {
  struct Sizes {
    int64_t batch;
    int64_t other;
    bool first_free_is_batch;
    int64_t channels = 0;  // For axis 1, where it must differ from the others.
  };
  constexpr Sizes kSizes[] = {{2, 32, false},  {1, 32, false},    {2, 2, false},     {1, 64, false},     {2, 288, true},
                              {1, 224, false}, {2, 32, false, 3}, {2, 28, false, 1}, {1, 224, false, 3}, {1, 1, false}};
  for (const Sizes& sizes : kSizes) {
    try {
      return Record(session,
                    SeededInputs(session.inputs(),
                                 [&](size_t axis, size_t earlier_free) {
                                   if (axis == 1 && sizes.channels > 0) return sizes.channels;
                                   return axis == 0 || (sizes.first_free_is_batch && earlier_free == 0) ? sizes.batch
                                                                                                        : sizes.other;
                                 }),
                    timeout);
    } catch (const Interrupted&) {
      throw;
    } catch (const Error&) {
      if (&sizes == std::end(kSizes) - 1) throw;
    }
  }
  return {};
}

// Returns how many outputs depend on random operators.
size_t Replay(Trial& trial, Session& session, const std::vector<Ancestry>& ancestries,
              std::optional<double> chosen_share) {
  std::vector<Tensor> inputs;
  for (const InputInfo& info : session.inputs()) inputs.push_back(trial.inputs[info.name]);
  const std::span<const Tensor* const> results = session.Run(inputs);
  size_t random = 0;
  for (size_t k = 0; k < results.size(); ++k) {
    const Ancestry& ancestry = ancestries[k];
    const Tensor& expected = trial.outputs[k];
    random += ancestry.random ? 1 : 0;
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
  return random;
}

}  // namespace

Verdict VerifyOptimized(const ModelSource& original, const ModelSource& optimized, const VerificationOptions& options) {
  Diagnosis diagnosis;
  const std::vector<Ancestry> ancestries = AncestryOfOutputs(*LoadForRun(original, diagnosis).graph);
  if (!diagnosis.unsupported.empty())
    return {false, fmt::format("this build cannot run {}", Join(diagnosis.unsupported, ", "))};

  Trial trial;
  const bool seeded = !options.inputs;
  try {
    Session session(original, WithoutPasses(options.session, /*keep_overrides=*/true));
    trial = seeded ? RecordSeeded(session, options.timeout) : Record(session, options.inputs(session), options.timeout);
  } catch (const Error& error) {
    if (!seeded) throw;
    return {false,
            fmt::format("the original does not run on seeded inputs, so give real ones as INPUT ({})", error.what())};
  }

  size_t random = 0;
  try {
    Session session(optimized, WithoutPasses(options.session, /*keep_overrides=*/false));
    random = Replay(trial, session, ancestries, options.tolerance);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(
        fmt::format("{}: nothing was saved, because verifying failed: {}", original.name(), error.what()));
  } catch (const Error& error) {
    throw Mismatch(fmt::format("{}: nothing was saved, because the optimized model does not match: {}", original.name(),
                               error.what()));
  }
  std::string detail = fmt::format("the outputs match the original's on {} inputs", seeded ? "seeded" : "the given");
  if (random > 0)
    detail += fmt::format("; {} depend on random operators, and were compared only by type and rank", random);
  return {true, detail};
}

}  // namespace edgeinfer
