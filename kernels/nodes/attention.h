#pragma once

#include <optional>

#include "kernels/kernel.h"

namespace edgeinfer {

// Which inputs are which. Each is a float32 batch of matrices, and batches broadcast.
struct AttentionInputs {
  size_t queries;
  size_t keys;  // Transposed.
  size_t values;
  std::optional<size_t> mask;
};

// softmax(scale * queries keys + mask) values, a few queries at a time, so that the scores never leave the cache.
KernelPtr MakeAttentionKernel(const AttentionInputs& inputs, float scale);

}  // namespace edgeinfer
