// Kernels on XNNPACK's operator API. Each factory refuses what XNNPACK cannot do, or does wrongly.
#pragma once

#include <functional>

#include "kernels/layer.h"

namespace edgeinfer {

// False where cpuinfo cannot identify the processor.
bool XnnpackIsUsable();
inline constexpr Refusal kXnnpackUnusable = {"XNNPACK does not recognize this processor"};

// On channels-last data. It packs every input but the first. Not for a float32 depthwise layer, where XNNPACK would
// spread a NaN to the next window.
KernelChoice MakeXnnConv(const ConvLayer& layer);

// Along the last axis of the first input. It packs every other input.
KernelChoice MakeXnnDense(const DenseLayer& layer);

// Float32 MatMul of two computed tensors.
KernelChoice MakeXnnMatMul();

// Hands shapes that gain nothing from XNNPACK to `fallback`.
KernelPtr MakeXnnTranspose(std::function<Shape(size_t rank)> permutation, KernelPtr fallback);

// Between float32 and float16.
KernelChoice MakeXnnHalfCast(bool to_half);

}  // namespace edgeinfer
