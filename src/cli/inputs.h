// From the command line's INPUT arguments to one tensor per input of a model.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "cli/options.h"

namespace edgeinfer {

// An input that keeps its default stays undefined. With no INPUT at all, they are random, and stderr says so.
std::vector<Tensor> ReadInputs(const Session& session, const Options& options);

// Binds each tensor whose name is an input's by that name, and the rest in graph order.
std::vector<Tensor> BindTensors(std::span<const InputInfo> inputs, const std::vector<NamedTensor>& tensors);

// The size for a free dimension, given its axis and how many free ones come before it in that input.
using FreeSize = std::function<int64_t(size_t axis, size_t earlier_free)>;

Shape ShapeWithFreeSizes(const ValueInfo& info, const FreeSize& free_size);

// Seeded, and the same on every target. Indices and tokens are 0 or 1, which every table has.
std::vector<Tensor> RandomInputs(std::span<const InputInfo> inputs, const FreeSize& free_size);

}  // namespace edgeinfer
