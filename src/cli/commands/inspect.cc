#include <set>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/commands/census.h"
#include "cli/options.h"
#include "cli/output/console.h"
#include "graph/walk.h"
#include "lowering/lower.h"
#include "lowering/rewrites/compact_weights.h"
#include "optimize/optimization.h"
#include "runtime/input_shapes.h"
#include "runtime/kernel_report.h"
#include "runtime/load.h"
#include "runtime/seeded_inputs.h"
#include "transforms/free_dimensions.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

struct Interface {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> defaults;  // Inputs that are also initializers.
  std::vector<ValueInfo> outputs;
  std::vector<std::string> free_dimensions;
};

// For the inputs' shapes with every free dimension set to 1.
struct Needs {
  std::optional<MultiplyAdds> multiply_adds;
  std::optional<int64_t> working_bytes;
  int64_t weight_bytes = 0;  // As a loaded model holds them.
  int64_t program_bytes = 0;
  int64_t packing_bytes = 0;  // Needed only while it is loaded.
  std::string unknown_because;

  int64_t total_bytes() const {
    return std::max(working_bytes.value_or(0), packing_bytes) + weight_bytes + program_bytes;
  }
};

struct KernelListing {
  std::vector<StepReport> steps;
  std::vector<std::string> inputs;  // "x [1,3,64,64]", as the steps were planned. Empty if they were not.
};

Interface InterfaceOf(const Graph& graph) {
  Interface result{.outputs = graph.output_infos};
  std::set<std::string> seen;
  for (const Value* input : graph.inputs()) {
    const ValueInfo& info = *input->declared;
    (input->initializer() != nullptr ? result.defaults : result.inputs).push_back(info);
    for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      const DeclaredDim& dim = (*info.shape)[axis];
      const std::string name = !dim.name.empty()         ? dim.name
                               : !dim.denotation.empty() ? dim.denotation
                                                         : fmt::format("{}[{}]", info.name, axis);
      if (!dim.size && seen.insert(name).second) result.free_dimensions.push_back(name);
    }
  }
  return result;
}

// A matrix that is not packed in place exists twice for a moment, and the heap keeps some that were freed before it.
int64_t PackingBytes(const Graph& graph) {
  int64_t largest = 0;
  int64_t total = 0;
  ForEachNode(graph, [&](const Node& node) {
    const Tensor* weights = node.constant_input(1);
    if (weights == nullptr || (node.op_type != "CompactMatMul" && !node.Is("MatMulInteger"))) return;
    largest = std::max(largest, weights->byte_count());
    total += weights->byte_count();
  });
  return std::min(total, largest + kMostFreedBytesHeld);
}

Needs EstimateNeeds(const ModelSource& source, const Options& options, int64_t nodes) {
  // What `bench` peaks at for a model of one node, and what each further node adds while it is loaded. Both were
  // measured on x86-64.
  constexpr int64_t kProgramBytes = 8 << 20;
  constexpr int64_t kBytesPerNode = 2 << 10;
  Needs needs = {.program_bytes = kProgramBytes + nodes * kBytesPerNode};
  try {
    Diagnosis diagnosis;
    Model model = LoadForRun(source, diagnosis, ReadWeights::kDeferLarge);
    OverrideFreeDimensions(*model.graph, options.session.transform);
    model.graph->FreezeInputs([](const Value& /*input*/) { return true; });
    for (const Value* input : model.graph->inputs()) {
      if (!input->declared->shape) continue;
      for (DeclaredDim& dim : *input->declared->shape) dim.size = dim.size.value_or(1);
    }
    KeepWeightsCompact(model, options.session.kernels);
    TransformForRun(model, TransformConfig());
    needs.packing_bytes = PackingBytes(*model.graph);
    needs.multiply_adds.emplace(*model.graph);
    model = {};

    const int64_t before = MemoryInUse();
    Session session(source, {options.session.transform, /*threads=*/1, options.session.kernels});
    needs.weight_bytes = MemoryInUse() - before;
    std::vector<Tensor> layouts;
    for (const InputInfo& input : session.inputs()) {
      layouts.push_back(
          input.has_default
              ? Tensor()
              : Tensor(input.dtype, ShapeWithFreeSizes(input, [](size_t, size_t) { return 1; }), nullptr));
    }
    int64_t bytes = session.PlannedBytes(layouts);
    for (const Tensor& layout : layouts) bytes += layout.byte_count();
    needs.working_bytes = bytes;
  } catch (const Error& error) {
    needs.unknown_because = error.what();
  }
  return needs;
}

KernelListing ListKernels(const ModelSource& source, const Options& options) {
  // Free sizes of 1 would turn steps into views that are none in a real run.
  constexpr FreeSizes kOrdinarySizes = {.batch = 1, .other = 64, .first_free_is_batch = true};
  const LoadedModel model(source, options.session.transform, options.session.kernels);
  KernelListing listing;
  try {
    const std::vector<Tensor> inputs = FindSeededInputs(model, kOrdinarySizes, [&](const std::vector<Tensor>& trial) {
      listing.steps = ReportKernels(model, trial);
      return true;
    });
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].defined())
        listing.inputs.push_back(fmt::format("{} {}", model.inputs()[i].name, inputs[i].shape()));
    }
  } catch (const Error&) {
    listing.steps = ReportKernels(model, std::nullopt);
  }
  return listing;
}

Json KernelsAsJson(const std::vector<StepReport>& steps) {
  return Json::Array(steps.size(), [&](size_t i) {
    Json::Members members = {{"name", steps[i].name}, {"op", steps[i].op_type}, {"kernel", steps[i].kernel}};
    if (steps[i].kernel == "reference") members.emplace_back("reason", steps[i].reason);
    return Json::Object(members);
  });
}

// A chain's kernel has a long name, so that column is the last.
void PrintKernels(const KernelListing& listing) {
  std::vector<std::vector<std::string>> rows;
  size_t on_reference = 0;
  for (const StepReport& step : listing.steps) {
    rows.push_back({"", std::string(2 * step.depth, ' ') + step.op_type, OnOneLine(step.name),
                    step.reason.empty() ? step.kernel : fmt::format("{} ({})", step.kernel, step.reason)});
    if (step.kernel == "reference") ++on_reference;
  }
  Print("kernels, {}:", listing.inputs.empty() ? "as chosen at load" : "for " + Join(listing.inputs, ", "));
  PrintToStdout(FormatTable(rows, "llll"));
  Print("{} of {} steps run on a reference kernel", on_reference, listing.steps.size());
}

Json ValuesAsJson(const std::vector<ValueInfo>& infos) {
  return Json::Array(infos.size(), [&](size_t i) {
    const ValueInfo& info = infos[i];
    const auto dim_as_json = [&](size_t axis) {
      const DeclaredDim& dim = (*info.shape)[axis];
      return dim.size ? Json(*dim.size) : dim.name.empty() ? Json() : Json(dim.name);
    };
    return Json::Object({{"name", info.name},
                         {"dtype", ToString(info.dtype)},
                         {"shape", info.shape ? Json::Array(info.shape->size(), dim_as_json) : Json()}});
  });
}

template <typename Map>
Json MapAsJson(const Map& map) {
  return Json::Object({map.begin(), map.end()});
}

void PrintValues(const char* heading, const std::vector<ValueInfo>& infos) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(infos.size());
  for (const ValueInfo& info : infos) rows.push_back({"", info.name, ToString(info)});
  PrintToStdout(fmt::format("{}:\n{}", heading, FormatTable(rows, "lll")));
}

void PrintText(const Model& model, const Interface& interface, const Census& census, const Needs& needs) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets)
    opsets.push_back(fmt::format("{} {}", domain.empty() ? "opset" : domain, version));
  Print("IR {}, {}{}", model.ir_version, Join(opsets, ", "), model.producer.empty() ? "" : ", from " + model.producer);
  for (const auto& [key, value] : model.metadata)
    Print("metadata {}: {}", OnOneLine(key), OnOneLine(value.size() > 200 ? value.substr(0, 200) + "..." : value));
  PrintValues("inputs", interface.inputs);
  if (!interface.defaults.empty()) Print("  and {} overridable initializer(s)", interface.defaults.size());
  PrintValues("outputs", interface.outputs);
  Print("free dimensions: {}", interface.free_dimensions.empty() ? "none" : Join(interface.free_dimensions, ", "));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [type, count] : census.operators) rows.push_back({"", type, std::to_string(count)});
  PrintToStdout(fmt::format("operators ({} nodes):\n{}", census.nodes, FormatTable(rows, "llr")));
  Print("parameters: {} ({})", census.parameters, FormatBytes(census.parameter_bytes));
  const char* assumption =
      interface.free_dimensions.empty() ? "" : ", with free dimensions of 1 (set them with --dim or --input-shape)";
  if (needs.multiply_adds)
    Print("multiply-adds: {}{}{}", needs.multiply_adds->complete ? "" : "at least ", needs.multiply_adds->count,
          assumption);
  if (!needs.working_bytes) return Print("memory: unknown ({})", needs.unknown_because);
  Print("memory for a run: about {} ({} of weights, {} of tensors, {} for the program and loading){}",
        FormatBytes(needs.total_bytes()), FormatBytes(needs.weight_bytes), FormatBytes(*needs.working_bytes),
        FormatBytes(needs.total_bytes() - needs.weight_bytes - *needs.working_bytes), assumption);
}

}  // namespace

int InspectCommand(const Options& options) {
  const ModelSource source = ModelSource::FromFile(options.model);
  Model model = InContext([&] { return source.name(); },
                          [&] {
                            Model read = ReadWholeModel(source);
                            OverrideFreeDimensions(*read.graph, options.session.transform);
                            return read;
                          });
  const Interface interface = InterfaceOf(*model.graph);
  const Census census(model);
  model.graph.reset();  // Its weights are about to be loaded again.
  const Needs needs = EstimateNeeds(source, options, census.nodes);
  const std::optional<KernelListing> kernels =
      options.list_kernels ? std::optional(ListKernels(source, options)) : std::nullopt;
  if (!options.json) {
    PrintText(model, interface, census, needs);
    if (kernels) PrintKernels(*kernels);
    return kExitSuccess;
  }
  const bool counted = needs.multiply_adds && needs.multiply_adds->complete;
  Json::Members members = {{"ir_version", model.ir_version},
                           {"opsets", MapAsJson(model.opsets)},
                           {"producer", model.producer},
                           {"metadata", MapAsJson(model.metadata)},
                           {"inputs", ValuesAsJson(interface.inputs)},
                           {"overridable_initializers", ValuesAsJson(interface.defaults)},
                           {"outputs", ValuesAsJson(interface.outputs)},
                           {"free_dimensions", Json::Array(interface.free_dimensions)},
                           {"nodes", census.nodes},
                           {"operators", MapAsJson(census.operators)},
                           {"parameters", census.parameters},
                           {"parameter_bytes", census.parameter_bytes},
                           {"multiply_adds", counted ? Json(needs.multiply_adds->count) : Json()},
                           {"memory_bytes", needs.working_bytes ? Json(needs.total_bytes()) : Json()}};
  if (kernels) members.emplace_back("kernels", KernelsAsJson(kernels->steps));
  Print("{}", Json::Object(members).text());
  return kExitSuccess;
}

}  // namespace edgeinfer
