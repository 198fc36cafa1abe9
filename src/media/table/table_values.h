// From a table's cells to a tensor.
#pragma once

#include "base/tensor.h"
#include "media/table/table.h"

namespace edgeinfer {

// [rows, columns]. Fails, naming the line, on a cell that `dtype` cannot hold or that could mean two numbers.
Tensor TableValues(const Table& table, std::span<const size_t> columns, DType dtype);

}  // namespace edgeinfer
