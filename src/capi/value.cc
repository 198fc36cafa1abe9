#include "base/memory.h"
#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

namespace {

// A tensor without memory, whose elements `data` is known to hold.
Tensor CheckedLayout(const ei_tensor_info* info, const void* data, size_t size) {
  RequirePointer(info, "info");
  if (size > 0) RequirePointer(data, "data");
  const auto fields = ReadStruct<ei_tensor_info>(info, "ei_tensor_info");
  return CheckingArguments([&] {
    Tensor layout = LayoutFromInfo(fields);
    CheckElements(layout, {static_cast<const std::byte*>(data), size});
    return layout;
  });
}

}  // namespace

ei_status ei_value_copy(const ei_tensor_info* info, const void* data, size_t size, ei_value** value) {
  return Guarded([&] {
    RequirePointer(value, "value");
    const Tensor layout = CheckedLayout(info, data, size);
    Tensor tensor(layout.dtype(), layout.shape());
    CopyElementsIn({static_cast<const std::byte*>(data), size}, tensor);
    HandOver(std::make_unique<ei_value>(ei_value{std::move(tensor)}), value);
  });
}

ei_status ei_value_borrow(const ei_tensor_info* info, void* data, size_t size, ei_value** value) {
  return Guarded([&] {
    RequirePointer(value, "value");
    Tensor tensor = CheckedLayout(info, data, size);
    RequireArgument(tensor.dtype() != DType::kString, "strings cannot be borrowed; use ei_value_copy()");
    tensor.set_memory(size == 0
                          ? AllocateBytes(0)
                          : std::shared_ptr<std::byte>(std::shared_ptr<std::byte>(), static_cast<std::byte*>(data)));
    HandOver(std::make_unique<ei_value>(ei_value{std::move(tensor), /*is_borrowed=*/size > 0}), value);
  });
}

ei_status ei_value_sequence(const ei_value* const* items, size_t count, ei_value** value) {
  return Guarded([&] {
    RequirePointer(value, "value");
    if (count > 0) RequirePointer(items, "items");
    std::vector<Tensor> copies;
    for (const ei_value* item : std::span(items, count)) {
      RequirePointer(item, "items");
      RequireArgument(!kContainers.contains(item->tensor.dtype()), "item {} is not a tensor", copies.size());
      CopyValue(*item, copies.emplace_back(item->tensor.dtype(), item->tensor.shape()));
    }
    HandOver(std::make_unique<ei_value>(ei_value{Tensor::Sequence(std::move(copies))}), value);
  });
}

void* ei_value_data(const ei_value* value) {
  if (value == nullptr || (kContainers | DTypeSet{DType::kString}).contains(value->tensor.dtype())) return nullptr;
  return value->tensor.memory().get();
}

void ei_value_free(ei_value* value) { delete value; }
