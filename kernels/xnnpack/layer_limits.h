#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {

inline int8_t QuantizeBound(float bound, const Int8Scaling& scaling) {
  return static_cast<int8_t>(
      std::clamp(std::nearbyint(bound / scaling.scale) + static_cast<float>(scaling.zero_point), -128.0F, 127.0F));
}

// XNNPACK needs scales that are positive and normal, and a combined scale below 256.
inline bool XnnpackAccepts(const LayerQuantization& q) {
  const auto usable = [](float scale) { return scale > 0 && std::isnormal(scale); };
  return usable(q.input.scale) && usable(q.output.scale) &&
         std::all_of(q.weight_scales.begin(), q.weight_scales.end(),
                     [&](float scale) { return usable(scale) && q.input.scale * scale / q.output.scale < 256; });
}

// For a ConvLayer or a DenseLayer.
template <typename Layer>
std::optional<Refusal> CheckXnnLayer(const Layer& layer) {
  if (!XnnpackIsUsable()) return kXnnpackUnusable;
  if (layer.weights.count() == 0) return kEmptyWeights;
  if (!(layer.clamp.min < layer.clamp.max)) return Refusal{"its clamp leaves a single value"};
  if (layer.quantization && !XnnpackAccepts(*layer.quantization)) return Refusal{"its scales are out of range"};
  return std::nullopt;
}

}  // namespace edgeinfer
