#pragma once

#include <vector>

#include "base/memory.h"
#include "base/tensor.h"

namespace edgeinfer {

// Memory for tensors whose shapes were not known when the arena was planned. A buffer is free once no tensor holds
// it, so runs that repeat themselves stop allocating, and the pool never has more buffers than were in use at once.
class BufferPool {
 public:
  // Gives `tensor`, which has its type and shape, memory. Strings get memory of their own, which holds them.
  void Provide(Tensor& tensor);
  Tensor Make(DType dtype, const Shape& shape);
  Tensor CopyOf(const Tensor& tensor);
  // Whether a caller may hold on to `tensor`: it is alone in a buffer that it mostly fills, and few others are held.
  bool CanLend(const Tensor& tensor) const;

 private:
  std::vector<GrowingBuffer> buffers_;
};

}  // namespace edgeinfer
