#pragma once

#include <string>

#include "base/tensor.h"

namespace edgeinfer {

// "1, 2.5, 3, ..."
std::string FirstValues(const Tensor& tensor);

// Indented lines with the first values, and the range of them all.
std::string DescribeTensor(const Tensor& tensor);

}  // namespace edgeinfer
