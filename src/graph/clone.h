#pragma once

#include "graph/model.h"

namespace edgeinfer {

// A copy that can be transformed and lowered without changing `model`. The two share their tensors' elements.
// Its nodes must be in running order.
Model CloneModel(const Model& model);
// The same without the inputs that nothing reads.
Model CloneWithoutUnusedInputs(const Model& model);

}  // namespace edgeinfer
