// Conversions to, from and between 8-bit types.
#pragma once

#include "kernels/kernel.h"

namespace edgeinfer {

// Between float32 and int8 or uint8, with the inputs of the ONNX operators. They take one scale per tensor.
KernelPtr MakeQuantizeKernel();
KernelPtr MakeDequantizeKernel();
KernelPtr MakeDynamicQuantizeKernel();

KernelPtr MakeFlipSignKernel();
// The lookup table has the 256 results for int8 inputs from -128 up.
KernelPtr MakeLookupKernel(const Tensor& table);

}  // namespace edgeinfer
