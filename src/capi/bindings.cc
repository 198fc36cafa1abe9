#include "capi/bindings.h"

#include <algorithm>

#include "capi/boundary.h"
#include "capi/tensors.h"
#include "runtime/interpreter/poisoning.h"

namespace edgeinfer::capi {
namespace {

constexpr uintptr_t kSmallestPage = 4096;

uintptr_t StartOf(const Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.bytes()); }
uintptr_t EndOf(const Tensor& tensor) { return StartOf(tensor) + static_cast<uintptr_t>(tensor.byte_count()); }

// Kernels read a little past a tensor's end. In a caller's memory that is harmless if it stays within the last page.
// They also rely on each bool being 0 or 1.
bool SuitsKernels(const ei_value& value) {
  const Tensor& tensor = value.tensor;
  if (!value.is_borrowed) return true;
  return !kPoisonsArena && tensor.dtype() != DType::kBool && StartOf(tensor) % alignof(std::max_align_t) == 0 &&
         (EndOf(tensor) - 1) % kSmallestPage + kOverreadBytes < kSmallestPage;
}

}  // namespace

Bindings::Bindings(Session& session)
    : session_(session),
      inputs_(session.inputs().size()),
      arguments_(inputs_.size()),
      outputs_(session.outputs().size()) {
  session.SetOutputMemory([this](size_t index, const Tensor& layout) { return MemoryFor(index, layout); });
}

void Bindings::SetOutput(size_t index, OutputUse use, ei_value destination) {
  session_.SetOutputUse(index, use);
  outputs_[index].destination = std::move(destination);
  if (use != OutputUse::kDetached) outputs_[index].buffers = {};
}

Tensor Bindings::Readable(const ei_value& input) {
  const Tensor& tensor = input.tensor;
  const auto overwrites_it = [&](const Output& output) {
    const Tensor& written = output.destination.tensor;
    return written.defined() && StartOf(written) < EndOf(tensor) && StartOf(tensor) < EndOf(written);
  };
  if (SuitsKernels(input) && std::ranges::none_of(outputs_, overwrites_it)) return tensor;
  Tensor copy = input_memory_.Make(tensor.dtype(), tensor.shape());
  CopyValue(input, copy);
  return copy;
}

std::shared_ptr<std::byte> Bindings::MemoryFor(size_t index, const Tensor& layout) {
  Output& output = outputs_[index];
  const Tensor& destination = output.destination.tensor;
  const bool fits = destination.dtype() == layout.dtype() && destination.count() == layout.count();
  if (fits && SuitsKernels(output.destination)) return destination.memory();
  // A kept value holds all of its buffer, so one that is far too large is not used.
  const auto spare = std::ranges::find_if(output.buffers, [&](const GrowingBuffer& buffer) {
    return buffer.memory().use_count() <= 1 && buffer.capacity() / 2 <= layout.byte_count();
  });
  if (spare != output.buffers.end()) {
    output.newest = static_cast<size_t>(spare - output.buffers.begin());
  } else {
    output.newest = (output.newest + 1) % output.buffers.size();
    output.buffers[output.newest] = {};
  }
  output.buffers[output.newest].Reserve(layout.byte_count());
  return output.buffers[output.newest].memory();
}

void Bindings::Deliver(size_t index, const Tensor& result) {
  Tensor& destination = outputs_[index].destination.tensor;
  if (!destination.defined()) return;
  RequireArgument(destination.SameTypeAndShape(result), "{}: output '{}' is {}, but the value bound to it is {}",
                  session_.source().name(), session_.outputs()[index].name, result, destination);
  destination.CopyFrom(result);
}

std::span<const Tensor* const> Bindings::Run(Cancellation& cancellation) {
  try {
    for (size_t i = 0; i < inputs_.size(); ++i) arguments_[i] = Readable(inputs_[i]);
    const std::span<const Tensor* const> results = session_.Run(arguments_, &cancellation);
    std::ranges::fill(arguments_, Tensor());
    for (size_t k = 0; k < results.size(); ++k) Deliver(k, *results[k]);
    return results;
  } catch (const OutOfMemory&) {
    // So that an input that was too large is freed once it is replaced.
    std::ranges::fill(arguments_, Tensor());
    input_memory_ = {};
    throw;
  }
}

ei_value Bindings::Keep(size_t index, const Tensor& result) const {
  const Output& output = outputs_[index];
  if (output.destination.tensor.defined()) return output.destination;
  const bool is_apart = result.has_data() && result.bytes() == output.buffers[output.newest].data();
  return {is_apart || session_.CanLend(result) ? result : result.Clone()};
}

}  // namespace edgeinfer::capi
