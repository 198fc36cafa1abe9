// The standard forms of contrib operators. contrib_operators.cc says which is for which, and checks the inputs.
#pragma once

#include <algorithm>

#include "transforms/rewrite.h"

namespace edgeinfer {

inline constexpr std::string_view kNeedsTypes = "the input's type or rank is unknown";
inline constexpr std::string_view kOpsetTooOld = "the model's opset has no standard form of it";

inline std::vector<Attribute> AttributesExcept(const Node& node, std::initializer_list<std::string_view> dropped) {
  std::vector<Attribute> kept = node.attributes;
  std::erase_if(kept,
                [&](const Attribute& a) { return std::find(dropped.begin(), dropped.end(), a.name) != dropped.end(); });
  return kept;
}

Outcome ExpandFusedActivation(Rewrite& r);
Outcome ExpandFusedMatMul(Rewrite& r);
Outcome ExpandGelu(Rewrite& r);
Outcome ExpandQuickGelu(Rewrite& r);
Outcome ExpandLayerNormalization(Rewrite& r);
Outcome ExpandSkipLayerNormalization(Rewrite& r);

Outcome ExpandGemmOfAnyRank(Rewrite& r);

// alpha * type(beta * x)
Value& AddScaledActivation(Rewrite& r, Value& x, DType dtype, const char* type, float alpha, float beta);
Outcome ExpandScaledActivation(Rewrite& r);
Outcome ExpandAffine(Rewrite& r);
Outcome ExpandCrop(Rewrite& r);
Outcome ExpandDynamicSlice(Rewrite& r);

Outcome ExpandQLinear(Rewrite& r);
Outcome ExpandQGemm(Rewrite& r);
Outcome ExpandIntegerMatMul(Rewrite& r);
Outcome ExpandQuantization(Rewrite& r);
Outcome ExpandMatMulNBits(Rewrite& r);

Outcome ExpandMatMulNBitsForRun(Rewrite& r);
Outcome ExpandGatherBlockQuantized(Rewrite& r);
Outcome ExpandEmbedLayerNormalization(Rewrite& r);
Outcome ExpandDynamicQuantizeLstm(Rewrite& r);

Outcome ExpandProjectingAttention(Rewrite& r);
Outcome ExpandMultiHeadAttention(Rewrite& r);
Outcome ExpandGroupQueryAttention(Rewrite& r);
Outcome ExpandRotaryEmbedding(Rewrite& r);

}  // namespace edgeinfer
