// Kernels whose every output element comes from the same position of their inputs.
#pragma once

#include "base/clamp.h"
#include "kernels/kernel.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

std::optional<LoopType> ToLoopType(DType dtype);

struct Activation {
  UnaryFunction loop;
  float a = 0;
  float b = 0;

  void operator()(const float* x, float* y, size_t count) const { loop(x, y, count, a, b); }
};

// On the first input only, which is float32.
KernelPtr MakeUnaryKernel(const Activation& activation);

// With broadcasting. Only a float32 sum takes a clamp.
KernelChoice MakeBinaryKernel(BinaryLoop kind, DType dtype, Clamp clamp = {});
KernelChoice MakeWhereKernel(DType dtype);
// The lists hold the entries of the two operands and of the result.
KernelChoice MakeInt8ArithmeticKernel(BinaryLoop kind, std::span<const float> scales,
                                      std::span<const int64_t> zero_points);

KernelChoice MakeCastKernel(DType from, DType to);
KernelChoice MakeMapKernel(MapLoop kind, DType dtype);
// With its bounds in inputs 1 and 2.
KernelChoice MakeClipKernel(DType dtype);

}  // namespace edgeinfer
