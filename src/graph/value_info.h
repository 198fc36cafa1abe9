#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace edgeinfer {

struct DeclaredDim {
  std::optional<int64_t> size;  // Empty for a free dimension.
  std::string name;
  std::string denotation;
};

// What the file says about a value. It binds a model's inputs; anywhere else it is only a hint.
struct ValueInfo {
  std::string name;
  DType dtype = DType::kUndefined;
  std::optional<std::vector<DeclaredDim>> shape;
  bool is_tensor = true;  // Otherwise a sequence, map, optional or sparse tensor, described in `unparsed`.
  std::string unparsed;   // The file's other fields, kept for saving.

  bool is_optional = false;  // The other fields then describe what it holds.
  // A sequence of tensors and a map of numbers or strings have the dtype kSequence, and no shape.
  DType item_dtype = DType::kUndefined;
  DType key_dtype = DType::kUndefined;  // Only a map has one.
  std::optional<std::vector<DeclaredDim>> item_shape;

  bool is_map() const { return key_dtype != DType::kUndefined; }
};

// "float32 [batch,3,224,224]"
std::string ToString(const ValueInfo& info);

}  // namespace edgeinfer
