// NumPy's .npy format.
#pragma once

#include <string>

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsNpy(ByteSpan bytes);

// Takes either byte order, and Fortran order.
Tensor DecodeNpy(ByteSpan bytes);

// Strings become a fixed-width Unicode array, and types that NumPy lacks the next wider one, so no pickle is needed.
std::string EncodeNpy(const Tensor& tensor);

}  // namespace edgeinfer
