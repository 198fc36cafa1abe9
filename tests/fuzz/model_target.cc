// A model's bytes through loading, running, optimizing and saving. Besides not crashing, whatever runs as written
// must also run optimized, and after saving, with outputs of the same types and shapes.
#include <map>
#include <optional>

#include "base/compare.h"
#include "base/text.h"
#include "fuzz/targets.h"
#include "graph/walk.h"
#include "onnx/writer.h"
#include "ops/table.h"
#include "runtime/load.h"
#include "runtime/session.h"
#include "support/graph_text.h"
#include "transforms/transformer.h"

namespace edgeinfer {
namespace {

constexpr double kSecondsPerRun = 0.1;

using Layouts = std::vector<std::string>;

SessionOptions OptionsAt(uint32_t level) {
  ei_transform_config config = TransformConfig().fields();
  config.level = level;
  return {TransformConfig(config), 1};
}

// An input's default doubles as a value to pass, so a model can bring its own hostile run-time data.
std::vector<Tensor> MakeInputs(const Graph& graph, int64_t free_size) {
  std::vector<Tensor> inputs;
  for (const Value* input : graph.inputs()) {
    const ValueInfo& info = *input->declared;
    Shape shape;
    for (const DeclaredDim& dim : info.shape.value_or(std::vector<DeclaredDim>(2)))
      shape.push_back(dim.size.value_or(free_size));
    const DType dtype = info.dtype == DType::kUndefined ? DType::kFloat32 : info.dtype;
    inputs.push_back(input->initializer() != nullptr ? *input->initializer()
                     : dtype == DType::kString       ? Tensor::Zeros(dtype, shape)
                                               : RandomTensor(dtype, shape, static_cast<unsigned>(inputs.size())));
  }
  return inputs;
}

// Without the padding that vector kernels may read, where a reference kernel's overrun would go unseen.
std::vector<Tensor> Unpadded(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(tensor.byte_span().begin(), tensor.byte_span().end());
    if (!bytes->empty()) tensor.set_memory({bytes, bytes->data()});
  }
  return tensors;
}

Layouts Run(Session& session, const std::vector<Tensor>& inputs) {
  Cancellation cancellation;
  cancellation.SetTimeout(kSecondsPerRun);
  Layouts layouts;
  for (const Tensor* output : session.Run(inputs, &cancellation)) {
    layouts.push_back(ToString(*output));
    LargestMagnitude(*output);  // Reads every element.
  }
  return layouts;
}

// Running out of time or memory is no finding, as two ways of running differ in both.
template <typename Action>
void Check(const char* way, const std::optional<Layouts>& expected, const Action& action) {
  try {
    const Layouts layouts = action();
    if (expected && layouts != *expected)
      ReportFinding(fmt::format("{}: the outputs are {}, not {}", way, Join(layouts, "; "), Join(*expected, "; ")));
  } catch (const OutOfMemory&) {
    return;
  } catch (const Interrupted&) {
    return;
  } catch (const Error& error) {
    if (expected) ReportFinding(fmt::format("it runs as written, but not {}: {}", way, error.what()));
  }
}

// Rounding or chance may rightly change a shape that is computed from values, or make an index fall outside.
bool IsPredictable(const Graph& graph) {
  bool predictable = true;
  ForEachNode(graph, [&](const Node& node) {
    const OpSpec* spec = FindOperator(node);
    predictable = predictable && spec != nullptr && !spec->has(kRandom) && !node.Is("NonZero") && !node.Is("Unique");
  });
  return predictable;
}

}  // namespace

void FuzzModel(ByteSpan bytes) {
  const ModelSource source = ModelSource::FromBytes(std::string(AsText(bytes)));
  Model model;
  Diagnosis diagnosis;
  const bool is_valid = IsAccepted([&] {
    LoadForRun(source, diagnosis);
    diagnosis.RequireValid();
    model = ReadWholeModel(source);
  });
  if (!is_valid) return;

  std::vector<Tensor> inputs;
  std::vector<Tensor> other_inputs;
  std::optional<Layouts> expected;
  IsAccepted([&] {
    inputs = MakeInputs(*model.graph, 3);
    other_inputs = MakeInputs(*model.graph, static_cast<int64_t>(bytes.size() % 3));
    Session reference(source, OptionsAt(EI_LEVEL_NONE));
    expected = Run(reference, Unpadded(inputs));
  });
  if (!IsPredictable(*model.graph)) expected.reset();

  Check("optimized", expected, [&] {
    Session fast(source, OptionsAt(EI_LEVEL_ALL));
    // With the later defaults as constants, weights are packed and shapes are folded.
    for (size_t i = 1; i < other_inputs.size(); ++i) {
      if (fast.inputs()[i].has_default) other_inputs[i] = Tensor();
    }
    IsAccepted([&] { Run(fast, other_inputs); });
    return Run(fast, inputs);
  });
  Check("after saving", expected, [&] {
    std::map<std::string, Tensor> by_name;
    for (size_t i = 0; i < inputs.size(); ++i) by_name[model.graph->inputs()[i]->name] = inputs[i];
    TransformForSaving(model, TransformConfig());
    VerifyGraph(*model.graph);
    Session saved(ModelSource::FromBytes(SerializeModel(model)), OptionsAt(EI_LEVEL_NONE));
    std::vector<Tensor> kept;  // Saving drops the defaults that nothing reads.
    for (const InputInfo& input : saved.inputs()) kept.push_back(by_name[input.name]);
    return Run(saved, kept);
  });
}

}  // namespace edgeinfer
