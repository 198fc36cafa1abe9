// A convolution or a dense layer with constant weights, as the kernels take it.
#pragma once

#include <optional>
#include <vector>

#include "base/clamp.h"
#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

// With this, a layer takes int8 data, symmetric int8 weights and an int32 bias, and gives int8.
struct LayerQuantization {
  Int8Scaling input;
  Int8Scaling output;
  std::vector<float> weight_scales;  // One per output channel.
};

struct ConvLayer {
  Window window;  // Complete, with up to three spatial axes.
  int64_t groups = 1;
  bool transposed = false;
  Tensor weights;  // In ONNX's order.
  Tensor bias;     // May be undefined.
  Clamp clamp;     // In real units.
  std::optional<LayerQuantization> quantization;
  bool may_overwrite_weights = false;  // Nothing else will read them.
};

struct DenseLayer {
  Tensor weights;
  bool weights_by_output = false;  // [outputs, inputs] if so, else [inputs, outputs].
  Tensor bias;
  Clamp clamp;
  std::optional<LayerQuantization> quantization;
  bool may_overwrite_weights = false;
};

}  // namespace edgeinfer
