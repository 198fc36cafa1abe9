// Batches lie along the first axis.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"

namespace edgeinfer {

// Shares the elements of `count` items from `first` on, which may not be aligned as a kernel needs.
Tensor ItemsOf(const Tensor& batch, int64_t first, int64_t count);

// The same of each output that has `batch_size` items. The others are passed on whole.
std::vector<NamedTensor> OutputsOfItems(std::span<const NamedTensor> outputs, int64_t batch_size, int64_t first,
                                        int64_t count);

bool CanStack(const Tensor& a, const Tensor& b);

// A scalar counts as one item. Zeros are added to make up `least_items`.
Tensor Stacked(std::span<const Tensor> parts, int64_t least_items = 0);

// "'scores' is float32 [1,10], 'n' is int64 [1]"
std::string ListOutputs(std::span<const NamedTensor> outputs);

}  // namespace edgeinfer
