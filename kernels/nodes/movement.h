// Kernels that only move elements, and so work on every type. Each asks for its geometry when shapes change.
#pragma once

#include <array>
#include <functional>

#include "base/padding.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// Where an axis of the model lies in data of this rank.
using AxisFinder = std::function<size_t(size_t rank)>;
// What output `y` copies, after earlier outputs of `taken` elements.
using ViewFinder = std::function<StridedView(Inputs in, const Tensor& y, int64_t taken)>;
using PadAxes = std::array<PadAxis, kMaxRank>;

KernelPtr MakeStridedCopyKernel(ViewFinder view);
KernelPtr MakeConcatKernel(AxisFinder axis);
KernelPtr MakeGatherKernel(AxisFinder axis);
// Without a reduction. It takes only indices that are known when it is prepared.
KernelPtr MakeScatterNdKernel();
// The constant is input 2 if that is present, else `fill`, else zero.
KernelPtr MakePadKernel(std::function<PadAxes(Inputs)> axes, PadMode mode, Tensor fill);

// `fill` is one element.
void PadInto(const Tensor& x, const PadAxes& axes, PadMode mode, const std::byte* fill, std::byte* y);

}  // namespace edgeinfer
