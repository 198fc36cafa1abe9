#pragma once

#include <vector>

#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

// The loops of every instruction set that this processor runs, the best last. Tests check them all.
const std::vector<Loops>& UsableLoops();

// Makes BestLoops() return `loops`, or the best again for null. For tests; kernels read it when they are made.
void OverrideLoops(const Loops* loops);

}  // namespace edgeinfer
