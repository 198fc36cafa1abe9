#pragma once

namespace edgeinfer {

// The trades that a user may ask for.
struct KernelOptions {
  // Computes convolutions and dense layers in float16 on cores that have such arithmetic.
  bool half_precision = false;
  // Gives up the kernels whose packed weights are larger than the model's.
  bool low_memory = false;
};

}  // namespace edgeinfer
