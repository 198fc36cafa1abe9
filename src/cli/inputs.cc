#include "cli/inputs.h"

#include <random>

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

std::vector<Tensor> RandomInputs(std::span<const InputInfo> inputs, const FreeSize& free_size) {
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<Tensor> tensors(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const InputInfo& input = inputs[k];
    if (input.has_default) continue;
    Require(input.shape.has_value(), "input '{}' declares no shape; give it as a file, or set it with --input-shape",
            input.name);
    Tensor& tensor = tensors[k] =
        InContext([&] { return fmt::format("input '{}'", input.name); },
                  [&] { return Tensor::Zeros(TypeOf(input), ShapeWithFreeSizes(input, free_size)); });
    for (int64_t i = 0; i < tensor.count() && tensor.dtype() != DType::kString; ++i) {
      const auto draw = static_cast<uint32_t>(engine());
      if (IsFloat(tensor.dtype())) {
        tensor.SetReal(i, (draw >> 8) * 0x1p-23 - 1);
      } else {
        tensor.SetInteger(i, tensor.element_size() == 1 && tensor.dtype() != DType::kBool ? draw : draw & 1);
      }
    }
  }
  return tensors;
}

}  // namespace edgeinfer
