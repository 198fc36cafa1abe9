#include "runtime/interpreter/buffer_pool.h"

#include <algorithm>

namespace edgeinfer {
namespace {

// The search below is linear, so a graph with more live tensors than this leaves the rest to the system's allocator.
constexpr size_t kMostBuffers = 256;

}  // namespace

void BufferPool::Provide(Tensor& tensor) {
  tensor.set_memory(nullptr);
  if (tensor.dtype() == DType::kString) return tensor.set_memory(Tensor(tensor.dtype(), tensor.shape()).memory());
  const int64_t bytes = tensor.byte_count();
  // The smallest that fits, or else the largest, which then grows.
  GrowingBuffer* best = nullptr;
  for (GrowingBuffer& buffer : buffers_) {
    if (buffer.memory().use_count() > 1) continue;
    const bool fits = buffer.capacity() >= bytes;
    if (best == nullptr || (best->capacity() < bytes ? buffer.capacity() > best->capacity()
                                                     : fits && buffer.capacity() < best->capacity())) {
      best = &buffer;
    }
  }
  if (best == nullptr && buffers_.size() == kMostBuffers) return tensor.set_memory(AllocateBytes(bytes));
  if (best == nullptr) best = &buffers_.emplace_back();
  best->Reserve(bytes);
  tensor.set_memory(best->memory());
}

Tensor BufferPool::Make(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape, nullptr);
  Provide(tensor);
  return tensor;
}

bool BufferPool::CanLend(const Tensor& tensor) const {
  constexpr int kMostLent = 8;  // The pool never shrinks, however many results a caller collects.
  const auto is_held = [](const GrowingBuffer& buffer) { return buffer.memory().use_count() > 1; };
  const auto own = std::ranges::find(buffers_, tensor.bytes(), &GrowingBuffer::data);
  return tensor.has_data() && own != buffers_.end() && own->memory().use_count() == 2 &&
         own->capacity() / 2 <= tensor.byte_count() && std::ranges::count_if(buffers_, is_held) <= kMostLent;
}

Tensor BufferPool::CopyOf(const Tensor& tensor) {
  if (tensor.dtype() == DType::kSequence) return tensor;
  Tensor copy = Make(tensor.dtype(), tensor.shape());
  copy.CopyFrom(tensor);
  return copy;
}

}  // namespace edgeinfer
