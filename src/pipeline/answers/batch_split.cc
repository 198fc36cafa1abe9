#include "pipeline/answers/batch_split.h"

#include <algorithm>

#include "base/compare.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

// Of an output's largest value. Dynamic quantization, which scales a batch as a whole, stays within it.
constexpr double kLargestEffectOfOtherRows = 0.05;

}  // namespace

std::optional<size_t> BatchSplit::NamedAxis(const Inference& inference, const NamedTensor& output) const {
  const InputInfo& input = session_.inputs()[inference.batched_inputs[0]];
  if (!input.shape || input.shape->empty() || input.shape->front().name.empty()) return std::nullopt;
  const auto is_batch = [&](const DeclaredDim& dim) { return dim.name == input.shape->front().name; };
  for (const OutputInfo& info : session_.outputs()) {
    if (info.name != output.name || !info.shape || info.shape->size() != output.tensor.rank()) continue;
    if (std::count_if(info.shape->begin(), info.shape->end(), is_batch) != 1) continue;
    const auto axis =
        static_cast<size_t>(std::find_if(info.shape->begin(), info.shape->end(), is_batch) - info.shape->begin());
    if (output.tensor.dim(axis) == inference.batch_size) return axis;
  }
  return std::nullopt;
}

// A session of its own leaves the real outputs and the profile as they are.
void BatchSplit::RunLastItemAlone(const Inference& inference, const PipelineOptions& options) {
  tried_alone_ = true;
  std::vector<Tensor> inputs = inference.inputs;
  for (const size_t i : inference.batched_inputs) inputs[i] = EntriesOf(inputs[i], inference.batch_size - 1, 1).Clone();
  Session session(session_.model(), /*threads=*/1);
  std::vector<NamedTensor> outputs;
  try {
    const std::span<const Tensor* const> tensors = options.Run(session, inputs);
    for (size_t k = 0; k < tensors.size(); ++k) AppendFlattened(outputs, session.outputs()[k].name, *tensors[k]);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    return;  // The model fixes its batch size, so the sizes must tell.
  }
  for (const auto& [name, tensor] : outputs) alone_[name] = tensor.Clone();
}

std::optional<size_t> BatchSplit::AxisOf(const Inference& inference, const NamedTensor& output) const {
  const Shape& shape = output.tensor.shape();
  const int64_t items = inference.batch_size;
  if (inference.batched_inputs.empty())
    return !shape.empty() && shape[0] == items ? std::optional<size_t>(0) : std::nullopt;
  if (const auto alone = alone_.find(output.name);
      items > 1 && alone != alone_.end() && alone->second.rank() == shape.size()) {
    const Shape& single = alone->second.shape();
    if (single == shape) return std::nullopt;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Shape grown = single;
      grown[axis] *= items;
      if (grown == shape && (single[axis] == 1 || shape.size() == 1)) return axis;
    }
  }
  if (const std::optional<size_t> axis = NamedAxis(inference, output)) return axis;
  const auto* found = std::find(shape.begin(), shape.end(), items);
  if (found == shape.end() || (items == 1 && found != shape.begin())) return std::nullopt;
  return static_cast<size_t>(found - shape.begin());
}

void BatchSplit::RequireIndependentRows(const Inference& inference, std::span<const NamedTensor> outputs,
                                        const BatchAxes& axes) const {
  for (const auto& [name, tensor] : outputs) {
    const auto alone = alone_.find(name);
    if (alone == alone_.end()) continue;
    Tensor last = tensor;
    if (const auto axis = axes.find(name); axis != axes.end()) {
      const int64_t each = tensor.dim(axis->second) / inference.batch_size;
      last = EntriesOf(tensor, tensor.dim(axis->second) - each, each, axis->second);
    }
    const Tolerance tolerance{.absolute = kLargestEffectOfOtherRows * LargestMagnitude(tensor)};
    Require(!FindMismatch(alone->second, last, tolerance),
            "{}: the table is run in parts, but output '{}' mixes the rows of a batch; say with --batch how many "
            "belong together",
            NameOfFile(inference.items[0].file), name);
  }
}

BatchAxes BatchSplit::Find(const Inference& inference, std::span<const NamedTensor> outputs,
                           const PipelineOptions& options) {
  const bool is_batch = inference.batch_size > 1 && !inference.batched_inputs.empty();
  const bool must_check = is_batch && inference.is_part && !checked_rows_;
  // Exporters call any axis "batch" when they are told to, so a name is trusted only if the sizes agree with it alone.
  const auto is_named = [&](const NamedTensor& output) {
    const Shape& shape = output.tensor.shape();
    return std::count(shape.begin(), shape.end(), inference.batch_size) == 1 && NamedAxis(inference, output);
  };
  if (must_check || (is_batch && !tried_alone_ && !std::all_of(outputs.begin(), outputs.end(), is_named)))
    RunLastItemAlone(inference, options);
  BatchAxes axes;
  for (const NamedTensor& output : outputs) {
    if (const std::optional<size_t> axis = AxisOf(inference, output)) axes[output.name] = *axis;
  }
  if (must_check) RequireIndependentRows(inference, outputs, axes);
  checked_rows_ = checked_rows_ || must_check;
  return axes;
}

}  // namespace edgeinfer
