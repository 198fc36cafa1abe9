#pragma once

#include "lowering/fuse/fusion.h"

namespace edgeinfer {

// The MatMul `first`, perhaps a scale and a mask, Softmax and MatMul, each of which alone reads the one before.
OrRefusal<Fusion> MatchAttention(Node& first);

}  // namespace edgeinfer
