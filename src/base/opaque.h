// Lets an object ride in a node's attribute, as a tensor that holds its address. No file can spell such a tensor.
#pragma once

#include <memory>
#include <utility>

#include "base/tensor.h"

namespace edgeinfer {

// The deleter of that tensor's memory.
template <typename T>
struct OpaqueOwner {
  std::shared_ptr<const T> object;
  std::shared_ptr<std::byte> address;

  void operator()(std::byte* /*freed_with_this*/) const {}
};

template <typename T>
Tensor ToOpaque(std::shared_ptr<const T> object) {
  Tensor address(DType::kUint64, {});
  *address.data<uint64_t>() = reinterpret_cast<uintptr_t>(object.get());
  return {DType::kUint64, {}, {address.bytes(), OpaqueOwner<T>{std::move(object), address.memory()}}};
}

// Null for any other tensor.
template <typename T>
std::shared_ptr<const T> FromOpaque(const Tensor& tensor) {
  const auto* owner = std::get_deleter<OpaqueOwner<T>>(tensor.memory());
  return owner != nullptr ? owner->object : nullptr;
}

}  // namespace edgeinfer
