// State that a session owns: outputs that are its next run's inputs, such as a stream's memory, a key-value cache or
// the parameters that training updates.
//
// A step computes the new value straight into a buffer of the state, and the next run reads it there. Each state has
// two buffers, which change places after a run, so nothing is copied and a failed run leaves the old value whole.
#pragma once

#include <span>
#include <vector>

#include "base/memory.h"
#include "base/tensor.h"

namespace edgeinfer {

class Executor;

struct StateLink {
  size_t output;  // Positions in the model's lists.
  size_t input;
  // Writes the new value over the old wherever the graph allows it, so that one buffer is enough. A run that fails
  // then loses the value.
  bool in_place = false;
  // The room to start with. A value that outgrows its buffer gets one that is half as large again as it needs.
  int64_t reserved_bytes = 0;
};

class SessionState {
 public:
  SessionState() = default;
  explicit SessionState(std::span<const StateLink> links);

  size_t size() const { return entries_.size(); }
  const StateLink& link(size_t k) const { return entries_[k].link; }
  // Undefined until it has been set.
  const Tensor& value(size_t k) const { return entries_[k].value; }
  // Whether a run would overwrite this tensor.
  bool Owns(const Tensor& tensor) const;

  // Copies `value`.
  void Set(size_t k, const Tensor& value);

  // Its new value is uninitialized.
  Tensor Replace(size_t k, DType dtype, const Shape& shape);
  // Runs, and makes the results the new values. The executor's carried outputs are these links, in order.
  std::span<const Tensor* const> Advance(Executor& executor, std::span<const Tensor* const> arguments);
  // After a run that failed.
  void Recover();

 private:
  struct Entry {
    StateLink link;
    Tensor value;
    Tensor next;
    GrowingBuffer current;
    GrowingBuffer spare;
    bool overwriting = false;  // The run in progress writes into `current`.

    const std::shared_ptr<std::byte>& SpareFor(int64_t bytes);
    Tensor CopyToSpare(const Tensor& tensor);
  };

  std::vector<Entry> entries_;
};

}  // namespace edgeinfer
