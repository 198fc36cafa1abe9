// Writes a quantized model in standard operators: DequantizeLinear or Cast before weights, and QuantizeLinear and
// DequantizeLinear around the integer operators.
#pragma once

#include "transforms/quantize/integer_flow.h"
#include "transforms/quantize/weights.h"

namespace edgeinfer {

// `model` has a unique name for each value. `weights` and `modes` have an entry for each of its `layers`.
Model WithQuantization(const Model& model, std::span<const Layer> layers, std::span<const QuantizedWeights> weights,
                       std::span<const LayerMode> modes, const TensorRanges& ranges);

}  // namespace edgeinfer
