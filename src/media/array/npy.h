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

// For reading an array piece by piece.
struct NpyLayout {
  // Takes at least the whole header.
  explicit NpyLayout(ByteSpan bytes);

  // Those of one entry along the first axis. 0 if its entries do not lie one after another, or are not numbers.
  int64_t RowBytes() const;
  Tensor DecodeRows(ByteSpan payload) const;

  size_t header_bytes;
  std::string type;  // NumPy's, such as "<f4".
  Shape shape;
  bool fortran_order;
};

// What precedes the elements, or nothing for a type that is not stored as it is. Its length does not depend on the size
// of the first axis.
std::optional<std::string> NpyHeader(DType dtype, const Shape& shape);

// Strings become a fixed-width Unicode array, and types that NumPy lacks the next wider one, so no pickle is needed.
std::string EncodeNpy(const Tensor& tensor);

}  // namespace edgeinfer
