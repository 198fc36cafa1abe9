#include "kernels/nodes/movement.h"
#include "kernels/nodes/resize.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/kernel_table.h"
#include "ops/nn/resize.h"
#include "ops/tensor/indexing.h"
#include "ops/tensor/movement.h"
#include "ops/tensor/pad.h"

namespace edgeinfer {
namespace {

KernelPtr ChooseStrided(const StridedOperator& op) {
  KernelPtr copy =
      MakeStridedCopyKernel([&op](Inputs in, const Tensor& y, int64_t taken) { return op.View(in, y, taken); });
  const auto* transpose = dynamic_cast<const Transpose*>(&op);
  if (transpose == nullptr) return copy;
  return MakeXnnTranspose([transpose](size_t rank) { return transpose->Permutation(rank); }, std::move(copy));
}

KernelPtr ChoosePad(const Pad& pad, DType dtype) {
  if (pad.legacy_value != 0 && !IsFloat(dtype)) return nullptr;
  const Tensor fill = pad.legacy_value == 0 ? Tensor() : Tensor::Scalar(dtype, pad.legacy_value);
  return MakePadKernel([&pad](Inputs in) { return pad.Axes(in); }, pad.mode, fill);
}

}  // namespace

KernelPtr ChooseMovementKernel(const Node& node, const Operator& op) {
  if (const auto* strided = dynamic_cast<const StridedOperator*>(&op)) return ChooseStrided(*strided);
  if (node.Is("Concat")) return MakeConcatKernel([&op](size_t rank) { return op.Axis(op.as<Concat>().axis, rank); });
  if (node.Is("Gather")) return MakeGatherKernel([&op](size_t rank) { return op.Axis(op.as<Gather>().axis, rank); });
  if (node.Is("ScatterND"))
    return op.as<ScatterND>().reduction == ScatterReduction::kNone ? MakeScatterNdKernel() : nullptr;
  if (node.Is("Pad")) return ChoosePad(op.as<Pad>(), node.output()->type.dtype);
  const auto* resize = dynamic_cast<const Resize*>(&op);
  if (resize == nullptr || resize->coordinates == Resize::Coordinates::kCrop) return nullptr;
  return MakeResizeKernel([resize](Inputs in) { return resize->Resamplings(in); });
}

}  // namespace edgeinfer
