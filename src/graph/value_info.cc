#include "graph/value_info.h"

#include "base/text.h"

namespace edgeinfer {

namespace {

std::string DescribeContent(const ValueInfo& info) {
  if (info.is_map()) return fmt::format("map of {} to {}", info.key_dtype, info.item_dtype);
  if (info.dtype == DType::kSequence) return fmt::format("sequence of {}", info.item_dtype);
  if (!info.is_tensor && info.dtype == DType::kUndefined) return "not a tensor";
  if (!info.shape) return ToString(info.dtype);
  std::vector<std::string> dims;
  for (const DeclaredDim& dim : *info.shape) {
    dims.push_back(dim.size ? std::to_string(*dim.size) : dim.name.empty() ? "?" : dim.name);
  }
  return fmt::format("{} [{}]", info.dtype, Join(dims, ","));
}

}  // namespace

std::string ToString(const ValueInfo& info) { return (info.is_optional ? "optional " : "") + DescribeContent(info); }

}  // namespace edgeinfer
