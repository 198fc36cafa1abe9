// A weight that the reader has left where it lies, because it may never be needed whole, or not in its usual form.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/file.h"
#include "base/tensor.h"

namespace edgeinfer {

struct DeferredTensor {
  Tensor layout;  // Without data. In the file, types narrower than a byte are packed.
  int64_t offset = 0;
  // One of these two holds it. A model may have a file for each weight, so none stays open without need.
  std::function<std::shared_ptr<const InputFile>()> open;
  std::function<ByteSpan()> memory;
  std::string path;  // For errors. Empty for the model's own file, which they name anyway.

  int64_t stored_bytes() const;
};

// Holds the file open, so the data stays readable if the file is deleted or another is renamed over it. If it is
// overwritten, reading fails. Any number of threads may read at once.
class DeferredReader {
 public:
  explicit DeferredReader(DeferredTensor tensor);

  const Tensor& layout() const { return tensor_.layout; }
  Tensor ReadAll() const;
  // Gather along the first axis, for a type of at least 8 bits.
  void ReadRows(const Tensor& indices, Tensor& rows) const;

 private:
  void Read(int64_t offset, std::span<std::byte> into) const;
  void Checked(const std::function<void()>& read) const;

  DeferredTensor tensor_;
  std::shared_ptr<const InputFile> file_;
};

}  // namespace edgeinfer
