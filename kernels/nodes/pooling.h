#pragma once

#include "base/window.h"
#include "kernels/kernel.h"

namespace edgeinfer {

enum class PoolKind { kMax, kAverage, kAverageWithPadding };

// Float32, channels-last, up to three spatial axes.
KernelPtr MakePoolKernel(const Window& window, PoolKind kind);
// The same for channels-first data.
KernelPtr MakePlanarPoolKernel(const Window& window, PoolKind kind);
// Int8, channels-last, with up to two. Without a window it is a global pool. The maximum ignores the scalings.
KernelPtr MakeInt8PoolKernel(const std::optional<Window>& window, PoolKind kind, const Int8Scaling& input = {},
                             const Int8Scaling& output = {});

}  // namespace edgeinfer
