#include "onnx/value_info_codec.h"

#include "base/shape.h"

namespace edgeinfer {

ValueInfo DecodeValueInfo(onnx::ValueInfoProto proto) {
  ValueInfo info;
  info.name = proto.name();
  proto.clear_name();
  info.is_tensor = proto.type().has_tensor_type() || proto.type().value_case() == onnx::TypeProto::VALUE_NOT_SET;
  if (proto.type().has_tensor_type()) {
    const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
    if (type.elem_type() != 0) info.dtype = DTypeFromOnnx(type.elem_type());
    if (type.has_shape()) info.shape.emplace();
    for (const auto& dim : type.shape().dim()) {
      // Some exporters write -1 for a free dimension.
      const bool is_fixed = dim.has_dim_value() && dim.dim_value() >= 0;
      info.shape->push_back(
          {is_fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param(), dim.denotation()});
    }
    proto.mutable_type()->clear_tensor_type();
  }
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
