#include "runtime/input_shapes.h"

#include <algorithm>

namespace edgeinfer {

DType TypeOf(const InputInfo& input) { return input.dtype != DType::kUndefined ? input.dtype : DType::kFloat32; }

bool IsDeclaredAsList(const ValueInfo& output) {
  if (!output.shape || output.shape->empty()) return false;
  const auto first = output.shape->begin() + (output.shape->size() > 1 ? 1 : 0);
  return std::count_if(first, output.shape->end(), [](const DeclaredDim& dim) { return dim.size != 1; }) <= 1;
}

Shape ShapeWithFreeSizes(const ValueInfo& info, const FreeSize& free_size) {
  Shape shape;
  if (!info.shape) return shape;
  size_t earlier_free = 0;
  for (const DeclaredDim& dim : *info.shape)
    shape.push_back(dim.size ? *dim.size : free_size(shape.size(), earlier_free++));
  return shape;
}

}  // namespace edgeinfer
