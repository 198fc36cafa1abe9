#pragma once

#include "transforms/rewrite.h"

namespace edgeinfer {

// Replaces the root, which only reshapes, by one Reshape of `data` to a constant shape, if a constant can say it:
// as numbers, 0 for sizes copied from `data`, and one -1.
Outcome ReshapeToConstantTarget(Rewrite& r, Value& data);

}  // namespace edgeinfer
