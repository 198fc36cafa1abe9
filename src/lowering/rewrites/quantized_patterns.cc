#include "lowering/rewrites/quantized_patterns.h"

#include <cmath>

#include "ops/quantized/quantization.h"

namespace edgeinfer {

std::optional<Scaling> ScalingOf(const Node& node) {
  const bool quantizes = node.Is("QuantizeLinear");
  const DType dtype = (quantizes ? node.output() : node.input(0))->type.dtype;
  const DType real = (quantizes ? node.input(0) : node.output())->type.dtype;
  const Tensor* scale = node.constant_input(1);
  const Tensor* zero_point = node.constant_input(2);
  if (!kBytes.contains(dtype) || real != DType::kFloat32 || scale == nullptr || scale->count() != 1 ||
      scale->dtype() != DType::kFloat32)
    return std::nullopt;
  const float step = *scale->data<float>();
  if ((node.input(2) != nullptr && zero_point == nullptr) || !(step > 0) || !std::isnormal(step)) return std::nullopt;
  return Scaling{step, zero_point != nullptr ? zero_point->Integer(0) : 0, dtype};
}

Value& SignedInput(Rewrite& r, const Node& dequantize) {
  Value& x = *dequantize.input(0);
  return x.type.dtype == DType::kInt8 ? x : r.Add("edgeinfer.FlipSign", {&x});
}

Outcome ReplaceBySigned(Rewrite& r, Value& result) {
  return Replace(r.root().output()->type.dtype == DType::kInt8 ? result : r.Add("edgeinfer.FlipSign", {&result}));
}

}  // namespace edgeinfer
