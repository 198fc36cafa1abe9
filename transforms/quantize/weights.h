// Rounding one layer's weights.
#pragma once

#include "transforms/quantize/layers.h"
#include "transforms/quantize/ranges.h"

namespace edgeinfer {

enum class WeightFormat { kInt8, kInt4, kFloat16 };

inline constexpr int64_t kWeightsPerBlock = 32;

struct QuantizedWeights {
  Tensor codes;
  Tensor scales;  // One per channel for int8, one per block of a channel for int4, and none for float16.
  // With the range of its input: the bias that also makes up for the mean effect of the rounding, if it can have one.
  Tensor bias;
};

// Int4 is only for matrices. `input` is null without calibration, or without `layer.node`.
QuantizedWeights QuantizeWeights(const Layer& layer, WeightFormat format, const TensorRange* input);

// Whether every weight stays finite.
bool FitsFloat16(const Layer& layer);

}  // namespace edgeinfer
