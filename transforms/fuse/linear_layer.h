// Folding a per-channel `y * scale + shift` into the Conv, ConvTranspose or Gemm that makes y.
#pragma once

#include <optional>
#include <vector>

#include "transforms/rewrite.h"

namespace edgeinfer {

// Matches such a node as "layer".
Pattern LinearLayer();

// One value per output channel of the layer, if `constant` broadcasts against its output as just that.
std::optional<std::vector<double>> PerChannel(Rewrite& r, const Tensor& constant);

// Either list may be empty, for no change.
Outcome FoldIntoLayer(Rewrite& r, const std::vector<double>& scale, const std::vector<double>& shift);

}  // namespace edgeinfer
