#include "base/tensor_json.h"

#include "base/checked.h"

namespace edgeinfer {

Json ElementAsJson(const Tensor& tensor, int64_t i) {
  switch (tensor.dtype()) {
    case DType::kString:
      return tensor.Text(i);
    case DType::kBool:
      return tensor.Integer(i) != 0;
    case DType::kUint64:
      return tensor.data<uint64_t>()[i];
    case DType::kFloat64:
      return tensor.Real(i);
    default:
      return (kFloats | kSmallFloats).contains(tensor.dtype()) ? Json(static_cast<float>(tensor.Real(i)))
                                                               : Json(tensor.Integer(i));
  }
}

Json::Members TensorAsJson(const NamedTensor& named, bool with_values) {
  const Tensor& tensor = named.tensor;
  Json::Members members = {
      {"name", named.name}, {"dtype", ToString(tensor.dtype())}, {"shape", Json::Array(tensor.shape())}};
  const auto element = [&](size_t i) { return ElementAsJson(tensor, static_cast<int64_t>(i)); };
  if (with_values) members.emplace_back("values", Json::Array(ToSize(tensor.count()), element));
  return members;
}

}  // namespace edgeinfer
