// Conversions to, from and between 8-bit types.
#pragma once

#include "kernels/nodes/movement.h"

namespace edgeinfer {

// Between float32 and int8 or uint8, with the inputs of the ONNX operators. They take one scale per tensor, or per
// position on an axis.
KernelPtr MakeQuantizeKernel(AxisFinder axis);
KernelPtr MakeDequantizeKernel(AxisFinder axis);
KernelPtr MakeDynamicQuantizeKernel();

KernelPtr MakeFlipSignKernel();
// The lookup table has the 256 results for int8 inputs from -128 up.
KernelPtr MakeLookupKernel(const Tensor& table);

}  // namespace edgeinfer
