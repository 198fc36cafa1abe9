#pragma once

#include <string_view>
#include <vector>

#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

// The loops of every instruction set that this processor runs, the best last. Tests check them all.
const std::vector<Loops>& UsableLoops();

// Among BestLoops(). Null if there is none of this name.
UnaryFunction FindUnaryLoop(std::string_view name);

// Makes BestLoops() return `loops`, or the best again for null. For tests; kernels read it when they are made.
void OverrideLoops(const Loops* loops);

}  // namespace edgeinfer
