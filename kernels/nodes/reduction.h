// Reductions, the positions of extremes, and running sums. Each asks for its geometry when shapes change.
#pragma once

#include <bitset>
#include <functional>

#include "kernels/micro/loops/loops.h"
#include "kernels/nodes/movement.h"

namespace edgeinfer {

using SplitFinder = std::function<OrRefusal<AxisSplit>(Inputs)>;
using ReducedAxes = std::function<std::bitset<kMaxRank>(Inputs)>;

// Over any axes. Only floats have a mean.
KernelChoice MakeReduceKernel(ReducedAxes axes, ReduceLoop kind, DType dtype, bool mean);
// `last` chooses among equal extremes.
KernelChoice MakeArgExtremeKernel(AxisFinder axis, ReduceLoop kind, DType dtype, bool last);
// In float32.
KernelPtr MakeHardmaxKernel(SplitFinder split);
// Input 1 is the axis.
KernelChoice MakeRunningSumKernel(DType dtype, bool exclusive, bool reverse);

}  // namespace edgeinfer
