#include "pipeline/batch_axis.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace edgeinfer {

namespace {

// The number of separate runs in memory that an entry along `axis` has.
int64_t RunsBefore(const Shape& shape, size_t axis) {
  return std::accumulate(shape.begin(), shape.begin() + axis, int64_t{1}, std::multiplies());
}

}  // namespace

Tensor EntriesOf(const Tensor& batch, int64_t first, int64_t count, size_t axis) {
  EI_ASSERT(axis < batch.rank() && first >= 0 && count > 0 && first + count <= batch.dim(axis));
  Shape shape = batch.shape();
  shape[axis] = count;
  const int64_t runs = RunsBefore(shape, axis);
  const int64_t entry_bytes = runs == 0 ? 0 : batch.byte_count() / runs / batch.dim(axis);
  if (runs == 1) return {batch.dtype(), shape, {batch.memory(), batch.memory().get() + entry_bytes * first}};
  Tensor part(batch.dtype(), shape);
  for (int64_t run = 0; run < runs; ++run) {
    std::copy_n(batch.bytes() + (run * batch.dim(axis) + first) * entry_bytes, count * entry_bytes,
                part.bytes() + run * count * entry_bytes);
  }
  part.HoldStrings();
  return part;
}

bool CanStack(const Tensor& a, const Tensor& b, size_t axis) {
  if (a.dtype() != b.dtype() || a.rank() != b.rank()) return false;
  for (size_t other = 0; other < a.rank(); ++other) {
    if (other != axis && a.dim(other) != b.dim(other)) return false;
  }
  return true;
}

Tensor Stacked(std::span<const Tensor> parts, int64_t least_entries, size_t axis) {
  Shape shape = parts[0].rank() == 0 ? Shape{0} : parts[0].shape();
  shape[axis] = 0;
  for (const Tensor& part : parts) {
    EI_ASSERT(CanStack(part, parts[0], axis));
    shape[axis] += part.rank() == 0 ? 1 : part.dim(axis);
  }
  shape[axis] = std::max(shape[axis], least_entries);
  Tensor whole = Tensor::Zeros(parts[0].dtype(), shape);
  const int64_t runs = RunsBefore(shape, axis);
  for (int64_t run = 0; run < runs; ++run) {
    std::byte* next = whole.bytes() + whole.byte_count() / runs * run;
    for (const Tensor& part : parts)
      next = std::copy_n(part.bytes() + part.byte_count() / runs * run, part.byte_count() / runs, next);
  }
  whole.HoldStrings();
  return whole;
}

std::string ListOutputs(std::span<const NamedTensor> outputs) {
  std::vector<std::string> shapes;
  for (const auto& [name, tensor] : outputs) shapes.push_back(fmt::format("'{}' is {}", name, tensor));
  return shapes.empty() ? "there are no outputs" : Join(shapes, ", ");
}

}  // namespace edgeinfer
