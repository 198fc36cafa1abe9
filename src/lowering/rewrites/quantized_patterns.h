// What the rewrites of quantized graphs share.
#pragma once

#include <optional>

#include "transforms/rewrite.h"

namespace edgeinfer {

// One constant scale and zero point, between float32 and 8 bits.
struct Scaling {
  float scale;
  int64_t zero_point;
  DType dtype;

  // Integer kernels take int8, so uint8 data has its sign flipped on the way in and out.
  int64_t signed_zero_point() const { return dtype == DType::kUint8 ? zero_point - 128 : zero_point; }
};

// Of a QuantizeLinear or DequantizeLinear node.
std::optional<Scaling> ScalingOf(const Node& node);

// The quantized input of a DequantizeLinear, as int8.
Value& SignedInput(Rewrite& r, const Node& dequantize);
// Replaces the root, a QuantizeLinear, by an int8 value.
Outcome ReplaceBySigned(Rewrite& r, Value& result);

}  // namespace edgeinfer
