#include "graph/value_info.h"

#include "base/text.h"

namespace edgeinfer {

std::string ToString(const ValueInfo& info) {
  if (!info.is_tensor) return "not a tensor";
  if (!info.shape) return ToString(info.dtype);
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *info.shape) {
    dims.push_back(dim.size ? std::to_string(*dim.size) : dim.name.empty() ? "?" : dim.name);
  }
  return fmt::format("{} [{}]", info.dtype, Join(dims, ","));
}

}  // namespace edgeinfer
