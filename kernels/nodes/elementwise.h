// Each of these returns null for types that it has no loop for.
#pragma once

#include "base/clamp.h"
#include "kernels/kernel.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

struct Activation {
  UnaryLoop kind;
  float a = 0;
  float b = 0;
};

// On the first input only, which is float32.
KernelPtr MakeUnaryKernel(const Activation& activation);

// With broadcasting. Only a float32 sum takes a clamp.
KernelPtr MakeBinaryKernel(BinaryLoop kind, DType dtype, Clamp clamp = {});
KernelPtr MakeWhereKernel(DType dtype);
// The lists hold the entries of the two operands and of the result.
KernelPtr MakeInt8ArithmeticKernel(BinaryLoop kind, std::span<const float> scales,
                                   std::span<const int64_t> zero_points);

KernelPtr MakeCastKernel(DType from, DType to);

}  // namespace edgeinfer
