#include "pipeline/batch_axis.h"

#include <algorithm>

#include "base/text.h"

namespace edgeinfer {

Tensor ItemsOf(const Tensor& batch, int64_t first, int64_t count) {
  EI_ASSERT(batch.rank() > 0 && first >= 0 && count > 0 && first + count <= batch.dim(0));
  Shape shape = batch.shape();
  shape[0] = count;
  return {batch.dtype(), shape, {batch.memory(), batch.memory().get() + batch.byte_count() / batch.dim(0) * first}};
}

std::vector<NamedTensor> OutputsOfItems(std::span<const NamedTensor> outputs, int64_t batch_size, int64_t first,
                                        int64_t count) {
  std::vector<NamedTensor> parts;
  for (const auto& [name, tensor] : outputs)
    parts.push_back({name, tensor.rank() > 0 && tensor.dim(0) == batch_size ? ItemsOf(tensor, first, count) : tensor});
  return parts;
}

bool CanStack(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.rank() == b.rank() &&
         (a.rank() == 0 || std::equal(a.shape().begin() + 1, a.shape().end(), b.shape().begin() + 1));
}

Tensor Stacked(std::span<const Tensor> parts, int64_t least_items) {
  Shape shape = parts[0].rank() == 0 ? Shape{0} : parts[0].shape();
  shape[0] = 0;
  for (const Tensor& part : parts) {
    EI_ASSERT(CanStack(part, parts[0]));
    shape[0] += part.rank() == 0 ? 1 : part.dim(0);
  }
  shape[0] = std::max(shape[0], least_items);
  Tensor whole = Tensor::Zeros(parts[0].dtype(), shape);
  std::byte* next = whole.bytes();
  for (const Tensor& part : parts) next = std::copy_n(part.bytes(), part.byte_count(), next);
  return whole;
}

std::string ListOutputs(std::span<const NamedTensor> outputs) {
  std::vector<std::string> shapes;
  for (const auto& [name, tensor] : outputs) shapes.push_back(fmt::format("'{}' is {}", name, tensor));
  return shapes.empty() ? "there are no outputs" : Join(shapes, ", ");
}

}  // namespace edgeinfer
