// The values that a caller has bound to a session's inputs and outputs, and the memory that runs use for them.
#pragma once

#include <array>
#include <vector>

#include "capi/handles.h"
#include "runtime/interpreter/buffer_pool.h"
#include "runtime/session.h"

namespace edgeinfer::capi {

class Bindings {
 public:
  explicit Bindings(Session& session);

  // For copies of inputs. A result may be a view of one, and the pool does not hand out its memory again while that
  // lasts.
  BufferPool& input_memory() { return input_memory_; }
  void SetInput(size_t index, ei_value value) { inputs_[index] = std::move(value); }
  // `destination` may be undefined.
  void SetOutput(size_t index, OutputUse use, ei_value destination);

  std::span<const Tensor* const> Run(Cancellation& cancellation);

  // A result that outlasts the next run. It is a copy only if it was not computed apart.
  ei_value Keep(size_t index, const Tensor& result) const;

 private:
  struct Output {
    ei_value destination;
    // While a value goes from an output to an input, one is being read, one written, and the executor holds the third.
    std::array<GrowingBuffer, 3> buffers;
    size_t newest = 0;
  };

  Tensor Readable(const ei_value& input);
  std::shared_ptr<std::byte> MemoryFor(size_t index, const Tensor& layout);
  void Deliver(size_t index, const Tensor& result);

  Session& session_;
  BufferPool input_memory_;
  std::vector<ei_value> inputs_;
  std::vector<Tensor> arguments_;
  std::vector<Output> outputs_;
};

}  // namespace edgeinfer::capi
