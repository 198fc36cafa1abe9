#include "runtime/seeded_inputs.h"

#include <random>

namespace edgeinfer {
namespace {

void Fill(Tensor& tensor, std::mt19937& engine) {
  if (tensor.dtype() == DType::kString) return;
  const bool is_byte = tensor.element_size() == 1 && tensor.dtype() != DType::kBool;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const auto draw = static_cast<uint32_t>(engine());
    IsFloat(tensor.dtype()) ? tensor.SetReal(i, (draw >> 8) * 0x1p-23 - 1)
                            : tensor.SetInteger(i, is_byte ? draw : draw & 1);
  }
}

}  // namespace

std::vector<Tensor> SeededInputs(std::span<const InputInfo> inputs,
                                 const std::function<int64_t(size_t axis, size_t earlier_free)>& free_size) {
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<Tensor> tensors(inputs.size());
  for (size_t k = 0; k < inputs.size(); ++k) {
    const InputInfo& input = inputs[k];
    if (input.has_default) continue;
    Require(input.shape.has_value(), "input '{}' declares no shape; give it as a file, or set it with --input-shape",
            input.name);
    InContext([&] { return fmt::format("input '{}'", input.name); },
              [&] {
                Shape shape;
                size_t earlier_free = 0;
                for (const DeclaredDim& dim : *input.shape)
                  shape.push_back(dim.size ? *dim.size : free_size(shape.size(), earlier_free++));
                tensors[k] = Tensor::Zeros(input.dtype != DType::kUndefined ? input.dtype : DType::kFloat32, shape);
              });
    Fill(tensors[k], engine);
  }
  return tensors;
}

}  // namespace edgeinfer
