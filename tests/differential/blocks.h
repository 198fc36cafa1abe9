// The pieces that vision and sound networks are made of, each with random parameters.
#pragma once

#include "differential/network_builder.h"

namespace edgeinfer {

// One to a dozen layers. In a quantized network, the result of each of these has passed through 8 bits.
FeatureMap AddRandomBlock(NetworkBuilder& b, const FeatureMap& x);

// Dense layers, on the average or on all of `x`. The result is a matrix.
FeatureMap AddClassifier(NetworkBuilder& b, const FeatureMap& x);

// One convolution or average, which in a quantized network may round differently from the reference.
FeatureMap AddInexactLayer(NetworkBuilder& b, const FeatureMap& x);

}  // namespace edgeinfer
