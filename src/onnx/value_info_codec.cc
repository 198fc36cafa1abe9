#include "onnx/value_info_codec.h"

#include "base/shape.h"

namespace edgeinfer {
namespace {

void DecodeTensorType(const onnx::TypeProto::Tensor& type, DType& dtype,
                      std::optional<std::vector<DeclaredDim>>& shape) {
  if (type.elem_type() != 0) dtype = DTypeFromOnnx(type.elem_type());
  if (!type.has_shape()) return;
  shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    // Some exporters write -1 for a free dimension.
    const bool is_fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    shape->push_back({is_fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param(), dim.denotation()});
  }
}

// What is nested more deeply keeps an undefined dtype.
void DecodeType(const onnx::TypeProto& type, ValueInfo& info) {
  if (type.has_tensor_type()) return DecodeTensorType(type.tensor_type(), info.dtype, info.shape);
  const onnx::TypeProto& item = type.has_map_type() ? type.map_type().value_type() : type.sequence_type().elem_type();
  if (!item.has_tensor_type()) return;
  info.dtype = DType::kSequence;
  DecodeTensorType(item.tensor_type(), info.item_dtype, info.item_shape);
  if (type.has_map_type()) info.key_dtype = DTypeFromOnnx(type.map_type().key_type());
}

}  // namespace

ValueInfo DecodeValueInfo(onnx::ValueInfoProto proto) {
  ValueInfo info;
  info.name = proto.name();
  proto.clear_name();
  const onnx::TypeProto& type = proto.type();
  info.is_tensor = type.has_tensor_type() || type.value_case() == onnx::TypeProto::VALUE_NOT_SET;
  info.is_optional = type.has_optional_type();
  DecodeType(info.is_optional ? type.optional_type().elem_type() : type, info);
  if (type.has_tensor_type()) proto.mutable_type()->clear_tensor_type();
  info.unparsed = proto.SerializeAsString();
  return info;
}

onnx::ValueInfoProto EncodeValueInfo(const ValueInfo& info) {
  onnx::ValueInfoProto proto;
  proto.ParseFromString(info.unparsed);
  proto.set_name(info.name);
  if (!info.is_tensor || info.dtype == DType::kUndefined) return proto;
  onnx::TypeProto::Tensor* type = proto.mutable_type()->mutable_tensor_type();
  type->set_elem_type(static_cast<int32_t>(info.dtype));
  if (!info.shape) return proto;
  onnx::TensorShapeProto* shape = type->mutable_shape();
  for (const DeclaredDim& declared : *info.shape) {
    onnx::TensorShapeProto::Dimension* dim = shape->add_dim();
    if (declared.size) {
      dim->set_dim_value(*declared.size);
    } else if (!declared.name.empty()) {
      dim->set_dim_param(declared.name);
    }
    if (!declared.denotation.empty()) dim->set_denotation(declared.denotation);
  }
  return proto;
}

}  // namespace edgeinfer
