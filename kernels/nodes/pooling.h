#pragma once

#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

enum class PoolKind { kMax, kAverage, kAverageWithPadding };

// Float32, channels-last, one or two spatial axes.
KernelPtr MakePoolKernel(const Window& window, PoolKind kind);
// The same for int8. Without a window it is a global pool. The maximum ignores the scalings.
KernelPtr MakeInt8PoolKernel(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input = {},
                             const Int8Scaling& output = {});

}  // namespace edgeinfer
