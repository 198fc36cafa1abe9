// Types and shapes for what a model's inputs leave open.
#pragma once

#include <functional>

#include "runtime/session.h"

namespace edgeinfer {

// Float32 where the model does not say.
DType TypeOf(const InputInfo& input);

// The size for a free dimension, given its axis and how many free ones come before it in that input.
using FreeSize = std::function<int64_t(size_t axis, size_t earlier_free)>;

// Whether an output is declared as one list of values per item, as a classifier's is.
bool IsDeclaredAsList(const ValueInfo& output);

Shape ShapeWithFreeSizes(const ValueInfo& info, const FreeSize& free_size);

}  // namespace edgeinfer
