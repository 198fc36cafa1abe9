// The flags that say how a model is loaded and run.
#pragma once

#include "base/flags.h"
#include "runtime/session.h"

namespace edgeinfer {

struct SessionArguments {
  ei_transform_config transform = TransformConfig().fields();
  int threads = 0;
  KernelOptions kernels;
  double timeout = 0;  // See RunBounds.

  SessionOptions ToOptions() const { return {TransformConfig(transform), threads, kernels}; }
};

Flags<SessionArguments> ExecutionFlags();
Flags<SessionArguments> DimensionFlags();
Flags<SessionArguments> KernelFlags();

}  // namespace edgeinfer
