// Taking batches apart, and putting them together.
#pragma once

#include <span>
#include <string>

#include "base/tensor.h"

namespace edgeinfer {

// `count` entries along an axis, from `first` on. For the first axis it shares the elements, which may then not be
// aligned as a kernel needs.
Tensor EntriesOf(const Tensor& batch, int64_t first, int64_t count, size_t axis = 0);

bool CanStack(const Tensor& a, const Tensor& b, size_t axis = 0);
// Joins along an axis. A scalar counts as one entry. Zeros are added to make up `least_entries`.
Tensor Stacked(std::span<const Tensor> parts, int64_t least_entries = 0, size_t axis = 0);

// "'scores' is float32 [1,10], 'n' is int64 [1]"
std::string ListOutputs(std::span<const NamedTensor> outputs);

}  // namespace edgeinfer
