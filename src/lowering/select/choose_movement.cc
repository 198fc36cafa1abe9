// Operators that move or resample elements.
#include "kernels/nodes/movement.h"
#include "kernels/nodes/resize.h"
#include "kernels/nodes/sampling.h"
#include "kernels/xnnpack/xnn_kernels.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"
#include "ops/nn/resize.h"
#include "ops/nn/sampling.h"
#include "ops/tensor/indexing.h"
#include "ops/tensor/movement.h"
#include "ops/tensor/pad.h"

namespace edgeinfer {
namespace {

KernelPtr CopyOfView(const StridedOperator& op) {
  return MakeStridedCopyKernel([&op](Inputs in, const Tensor& y, int64_t taken) { return op.View(in, y, taken); });
}

}  // namespace

KernelChoice ChooseTranspose(const Node& /*node*/, const Operator& op) {
  const auto& transpose = op.as<Transpose>();
  return MakeXnnTranspose([&transpose](size_t rank) { return transpose.Permutation(rank); }, CopyOfView(transpose));
}

KernelChoice ChooseStridedCopy(const Node& node, const Operator& op) {
  if (node.output() == nullptr) return Refusal{"its first output is omitted"};
  return CopyOfView(op.as<StridedOperator>());
}

KernelChoice ChooseConcat(const Node& /*node*/, const Operator& op) {
  return MakeConcatKernel([&op](size_t rank) { return op.Axis(op.as<Concat>().axis, rank); });
}

KernelChoice ChooseGather(const Node& /*node*/, const Operator& op) {
  return MakeGatherKernel([&op](size_t rank) { return op.Axis(op.as<Gather>().axis, rank); });
}

KernelChoice ChooseScatter(const Node& /*node*/, const Operator& op) {
  if (op.as<ScatterND>().reduction != ScatterReduction::kNone) return Refusal{"it has a reduction"};
  return MakeScatterNdKernel();
}

KernelChoice ChoosePad(const Node& node, const Operator& op) {
  const auto& pad = op.as<Pad>();
  const DType dtype = node.output()->type.dtype;
  if (pad.legacy_value != 0 && !IsFloat(dtype)) return Refusal{"its float attribute pads a type that is not a float"};
  const Tensor fill = pad.legacy_value == 0 ? Tensor() : Tensor::Scalar(dtype, pad.legacy_value);
  return MakePadKernel([&pad](Inputs in) { return pad.Axes(in); }, pad.mode, fill);
}

KernelChoice ChooseResize(const Node& /*node*/, const Operator& op) {
  const auto& resize = op.as<Resize>();
  if (resize.coordinates == Resize::Coordinates::kCrop) return Refusal{"it crops, by tf_crop_and_resize"};
  return MakeResizeKernel([&resize](Inputs in) { return resize.Resamplings(in); });
}

KernelChoice ChooseGridSample(const Node& node, const Operator& op) {
  if (node.input(0)->type.dtype != DType::kFloat32 || node.input(1)->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!node.channels_last) return kOtherSpatialRank;
  const auto& sample = op.as<GridSample>();
  return MakeGridSampleKernel({.taps = ToSize(sample.taps),
                               .aligns_corners = sample.align_corners,
                               .confines = sample.padding != GridSample::Padding::kZeros,
                               .reflects = sample.padding == GridSample::Padding::kReflection});
}

KernelChoice ChooseRoiAlign(const Node& node, const Operator& op) {
  if (node.input(0)->type.dtype != DType::kFloat32) return kNotFloat32;
  if (!node.channels_last) return kOtherSpatialRank;
  const auto& align = op.as<RoiAlign>();
  return MakeRoiAlignKernel(
      [&align](const Tensor& rois, int64_t roi, size_t axis) { return align.Bins(rois, roi, axis); }, align.takes_max);
}

}  // namespace edgeinfer
