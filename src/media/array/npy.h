// NumPy's .npy format.
#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

bool IsNpy(ByteSpan bytes);

// Takes either byte order, and Fortran order.
Tensor DecodeNpy(ByteSpan bytes);

// What precedes the elements, or nothing for a type that is not stored as it is. Its length does not depend on the size
// of the first axis.
std::optional<std::string> NpyHeader(DType dtype, const Shape& shape);

// Strings become a fixed-width Unicode array, and types that NumPy lacks the next wider one, so no pickle is needed.
std::string EncodeNpy(const Tensor& tensor);

}  // namespace edgeinfer
