#pragma once

#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

enum class PoolKind { kMax, kAverage, kAverageWithPadding };

// Float32, channels-last, one or two spatial axes.
KernelPtr MakePoolKernel(const Window& window, PoolKind kind);

}  // namespace edgeinfer
