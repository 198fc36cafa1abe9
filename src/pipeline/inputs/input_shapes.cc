#include "pipeline/inputs/input_shapes.h"

namespace edgeinfer {

DType TypeOf(const InputInfo& input) { return input.dtype != DType::kUndefined ? input.dtype : DType::kFloat32; }

Shape ShapeWithFreeSizes(const ValueInfo& info, const FreeSize& free_size) {
  Shape shape;
  if (!info.shape) return shape;
  size_t earlier_free = 0;
  for (const DeclaredDim& dim : *info.shape)
    shape.push_back(dim.size ? *dim.size : free_size(shape.size(), earlier_free++));
  return shape;
}

}  // namespace edgeinfer
