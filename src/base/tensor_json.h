#pragma once

#include "base/json.h"
#include "base/tensor.h"

namespace edgeinfer {

Json ElementAsJson(const Tensor& tensor, int64_t i);

// Its name, type and shape, and if `with_values` its elements in one flat list.
Json::Members TensorAsJson(const NamedTensor& named, bool with_values);

}  // namespace edgeinfer
