// Inputs for a model when nobody gives any. They are the same on every target.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "runtime/loaded_model.h"

namespace edgeinfer {

// A tensor for each input without a default. Indices and tokens are 0 or 1, which is in range for every lookup.
// `free_size` gives the size of a free axis, from its position and the number of free ones before it.
std::vector<Tensor> SeededInputs(std::span<const InputInfo> inputs,
                                 const std::function<int64_t(size_t axis, size_t earlier_free)>& free_size);

// Sizes for a model's free dimensions.
struct FreeSizes {
  int64_t batch;  // For axis 0.
  int64_t other;
  bool first_free_is_batch = false;  // As in a recurrent state of shape [2, batch, 128].
  int64_t channels = 0;              // For axis 1, unless this is 0.
};

// Runs the model, and says whether the outputs serve. Throws Error if it does not run.
using SeededTrial = std::function<bool(const std::vector<Tensor>& inputs)>;

// Models have unwritten rules for their free sizes. This tries `first`, then the sizes that the weights imply, then
// usual and longer ones, and returns the first inputs that `trial` accepts, or else the last that ran. No batch is
// larger than the first, unless the model needs it. If nothing runs, it fails with the first trial's error.
std::vector<Tensor> FindSeededInputs(const LoadedModel& model, const FreeSizes& first, const SeededTrial& trial);

}  // namespace edgeinfer
