#pragma once

#include "transforms/quantize/layers.h"
#include "transforms/quantize/ranges.h"

namespace edgeinfer {

// All the channels of a tensor share one scale, so small ones get few steps. Where one layer feeds another through
// operators that a positive factor passes through, this enlarges those channels in the first and shrinks their weights
// in the second. The scalings in `ranges` stay good, but its channels and `layers` are outdated. Returns whether it
// changed anything.
bool EqualizeLayers(std::span<const Layer> layers, const TensorRanges& ranges);

}  // namespace edgeinfer
