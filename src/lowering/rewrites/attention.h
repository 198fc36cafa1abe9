// Rewrites for the layers of transformers.
#pragma once

#include "graph/model.h"

namespace edgeinfer {

// Turns attention into edgeinfer.Attend, and rotary positions into edgeinfer.Rotate, whether they are standard
// operators or spelled out. It also finds RMS normalization. Lowering does this itself; generation needs it earlier,
// to find the cache.
void FuseTransformerLayers(Model& model);

}  // namespace edgeinfer
