#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/loaded_model.h"

namespace edgeinfer {

// A tensor for each input without a default, the same on every target. Indices and tokens are 0 or 1, which every
// table has. `free_size` gives the size of a free axis, from its position and the number of free ones before it.
std::vector<Tensor> SeededInputs(std::span<const InputInfo> inputs,
                                 const std::function<int64_t(size_t axis, size_t earlier_free)>& free_size);

}  // namespace edgeinfer
