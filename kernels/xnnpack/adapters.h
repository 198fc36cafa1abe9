// Kernels on XNNPACK's operator API. Each factory returns null for what XNNPACK cannot do, or does wrongly.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clamp.h"
#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// False where cpuinfo cannot identify the processor.
bool XnnpackIsUsable();

// With this, a layer takes int8 data, symmetric int8 weights and an int32 bias, and gives int8.
struct LayerQuantization {
  Int8Scaling input;
  Int8Scaling output;
  std::vector<float> weight_scales;  // One per output channel.
};

struct ConvLayer {
  Window window;  // Complete, with one or two spatial axes.
  int64_t groups = 1;
  bool transposed = false;
  Tensor weights;  // In ONNX's order.
  Tensor bias;     // May be undefined.
  Clamp clamp;     // In real units.
  std::optional<LayerQuantization> quantization;
};

// On channels-last data. It packs every input but the first.
KernelPtr MakeXnnConv(const ConvLayer& layer);

struct DenseLayer {
  Tensor weights;
  bool weights_by_output = false;  // [outputs, inputs] if so, else [inputs, outputs].
  Tensor bias;
  Clamp clamp;
  std::optional<LayerQuantization> quantization;
};

// Along the last axis of the first input. It packs every other input.
KernelPtr MakeXnnDense(const DenseLayer& layer);

// Float32 MatMul of two computed tensors.
KernelPtr MakeXnnMatMul();

// Hands shapes that gain nothing from XNNPACK to `fallback`.
KernelPtr MakeXnnTranspose(std::function<Shape(size_t rank)> permutation, KernelPtr fallback);

// Between float32 and float16.
KernelPtr MakeXnnHalfCast(bool to_half);

}  // namespace edgeinfer
