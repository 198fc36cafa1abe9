#include "base/deferred_tensor.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "base/stored_matrix.h"

namespace edgeinfer {

int64_t DeferredTensor::stored_bytes() const {
  return CeilDiv<int64_t>(CheckedMul(layout.count(), StoredBits(layout.dtype())), 8);
}

DeferredReader::DeferredReader(DeferredTensor tensor) : tensor_(std::move(tensor)) {
  if (tensor_.open) Checked([&] { file_ = tensor_.open(); });
}

void DeferredReader::Read(int64_t offset, std::span<std::byte> into) const {
  if (file_) return file_->Read(tensor_.offset + offset, into);
  std::copy_n(tensor_.memory().subspan(ToSize(tensor_.offset + offset), into.size()).data(), into.size(), into.data());
}

// The version is checked afterwards, so that a write in the middle of the reading is noticed too.
void DeferredReader::Checked(const std::function<void()>& read) const {
  const auto checked = [&] {
    read();
    if (file_) file_->RequireVersion(file_->stamp());
  };
  tensor_.path.empty() ? checked() : InContext([&] { return tensor_.path; }, checked);
}

Tensor DeferredReader::ReadAll() const {
  Tensor tensor(layout().dtype(), layout().shape());
  Checked([&] { Read(0, {tensor.bytes(), ToSize(tensor_.stored_bytes())}); });
  WidenPackedElements(tensor);
  return tensor;
}

void DeferredReader::ReadRows(const Tensor& indices, Tensor& rows) const {
  const int64_t count = layout().dim(0);
  const int64_t row_bytes = layout().byte_count() / count;
  for (int64_t i = 0; i < indices.count(); ++i) CheckedIndex(indices.Integer(i), count);
  const auto read = [&] {
    for (int64_t i = 0; i < indices.count(); ++i)
      Read(CheckedIndex(indices.Integer(i), count) * row_bytes, {rows.bytes() + i * row_bytes, ToSize(row_bytes)});
  };
  Checked(std::cref(read));
}

}  // namespace edgeinfer
