#include "runtime/state.h"

#include <algorithm>
#include <utility>

#include "base/checked.h"
#include "runtime/interpreter/executor.h"

namespace edgeinfer {

SessionState::SessionState(std::span<const StateLink> links) {
  for (const StateLink& link : links) entries_.push_back({link});
}

bool SessionState::Owns(const Tensor& tensor) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.current.Contains(tensor.bytes()) || entry.spare.Contains(tensor.bytes());
  });
}

const std::shared_ptr<std::byte>& SessionState::Entry::SpareFor(int64_t bytes) {
  if (spare.data() == nullptr || bytes > spare.capacity()) {
    const bool grows = value.defined() && bytes > value.byte_count();
    spare.Reserve(bytes <= link.reserved_bytes ? link.reserved_bytes : grows ? CheckedAdd(bytes, bytes / 2) : bytes);
  }
  return spare.memory();
}

Tensor SessionState::Entry::CopyToSpare(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString || tensor.dtype() == DType::kSequence) return tensor.Clone();
  Tensor copy(tensor.dtype(), tensor.shape(), SpareFor(tensor.byte_count()));
  copy.CopyFrom(tensor);
  return copy;
}

void SessionState::Set(size_t k, const Tensor& value) {
  Entry& entry = entries_[k];
  entry.value = entry.CopyToSpare(value);
  std::swap(entry.current, entry.spare);
}

Tensor SessionState::Replace(size_t k, DType dtype, const Shape& shape) {
  GrowingBuffer buffer;
  buffer.Reserve(Tensor(dtype, shape, nullptr).byte_count());
  Entry& entry = entries_[k];
  entry.current = buffer;
  entry.value = {dtype, shape, buffer.memory()};
  return entry.value;
}

std::span<const Tensor* const> SessionState::Advance(Executor& executor, std::span<const Tensor* const> arguments) {
  const Plan& plan = executor.Prepare(arguments);
  for (size_t k = 0; k < entries_.size(); ++k) {
    Entry& entry = entries_[k];
    const CarriedPlace& place = plan.carried[k];
    if (place.slot == kNoSlot) continue;
    const int64_t bytes = plan.values[place.slot].byte_count();
    entry.overwriting = entry.link.in_place && place.may_overwrite && bytes <= entry.current.capacity();
    executor.Place(place.slot, entry.overwriting ? entry.current.memory() : entry.SpareFor(bytes));
  }
  const std::span<const Tensor* const> results = executor.Run(arguments);

  // A result may be another state's old value, so all are taken before one is replaced.
  for (size_t k = 0; k < entries_.size(); ++k) {
    Entry& entry = entries_[k];
    const Tensor& result = *results[entry.link.output];
    // A late result's memory is not used again while a tensor holds it.
    const bool is_late = !plan.values[executor.program().outputs[entry.link.output]].defined();
    entry.next = plan.carried[k].slot != kNoSlot || is_late ? result : entry.CopyToSpare(result);
  }
  for (Entry& entry : entries_) {
    entry.value = std::exchange(entry.next, {});
    if (!std::exchange(entry.overwriting, false)) std::swap(entry.current, entry.spare);
  }
  return results;
}

void SessionState::Recover() {
  for (Entry& entry : entries_) {
    if (std::exchange(entry.overwriting, false)) entry.value = {};
    entry.next = {};
    entry.spare = {};
  }
}

}  // namespace edgeinfer
