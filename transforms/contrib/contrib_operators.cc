#include "transforms/contrib/contrib_operators.h"

#include <algorithm>

#include "ops/validator.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

struct Expansion {
  std::string_view name;
  unsigned required_inputs;  // A bit per input.
  Outcome (*expand)(Rewrite&);
  size_t most_outputs = 1;
};

constexpr Expansion kExpansions[] = {
    {"Affine", 0b1, ExpandAffine},
    {"Crop", 0b1, ExpandCrop},
    {"DynamicSlice", 0b111, ExpandDynamicSlice},
    {"ImageScaler", 0b1, ExpandAffine},
    {"LayerNormalization", 0b11, ExpandLayerNormalization, 3},
    {"ParametricSoftplus", 0b1, ExpandScaledActivation},
    {"Scale", 0b1, ExpandAffine},
    {"ScaledTanh", 0b1, ExpandScaledActivation},
    {"SimplifiedLayerNormalization", 0b11, ExpandLayerNormalization, 3},
    {"com.microsoft.Attention", 0b11, ExpandProjectingAttention, 2},
    {"com.microsoft.BiasGelu", 0b11, ExpandGelu},
    {"com.microsoft.DequantizeLinear", 0b11, ExpandQuantization},
    {"com.microsoft.DynamicQuantizeLSTM", 0b1111'0000'0111, ExpandDynamicQuantizeLstm, 3},
    {"com.microsoft.DynamicQuantizeMatMul", 0b111, ExpandIntegerMatMul},
    {"com.microsoft.EmbedLayerNormalization", 0b110'1101, ExpandEmbedLayerNormalization, 3},
    {"com.microsoft.FastGelu", 0b1, ExpandGelu},
    {"com.microsoft.FusedConv", 0b11, ExpandFusedActivation},
    {"com.microsoft.FusedGemm", 0b11, ExpandFusedActivation},
    {"com.microsoft.FusedMatMul", 0b11, ExpandFusedMatMul},
    {"com.microsoft.GatherBlockQuantized", 0b111, ExpandGatherBlockQuantized},
    {"com.microsoft.Gelu", 0b1, ExpandGelu},
    {"com.microsoft.GroupQueryAttention", 0b110'0001, ExpandGroupQueryAttention, 4},
    {"com.microsoft.MatMulIntegerToFloat", 0b1111, ExpandIntegerMatMul},
    {"com.microsoft.MatMulNBits", 0b111, ExpandMatMulNBits},
    {"com.microsoft.MultiHeadAttention", 0b1, ExpandMultiHeadAttention, 4},
    {"com.microsoft.QAttention", 0b1'1111, ExpandProjectingAttention, 2},
    {"com.microsoft.QEmbedLayerNormalization", 0b11'0111'1011'0110'1101, ExpandEmbedLayerNormalization, 2},
    {"com.microsoft.QGemm", 0b11011, ExpandQGemm},
    {"com.microsoft.QLinearAdd", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearAveragePool", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearConcat", 0b1101, ExpandQLinear},
    {"com.microsoft.QLinearGlobalAveragePool", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearLeakyRelu", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearMul", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearSigmoid", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearSoftmax", 0b1, ExpandQLinear},
    {"com.microsoft.QLinearWhere", 0b1, ExpandQLinear},
    {"com.microsoft.QuantizeLinear", 0b11, ExpandQuantization},
    {"com.microsoft.QuickGelu", 0b1, ExpandQuickGelu},
    {"com.microsoft.RotaryEmbedding", 0b1111, ExpandRotaryEmbedding},
    {"com.microsoft.SkipLayerNormalization", 0b111, ExpandSkipLayerNormalization, 4},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 0b111, ExpandSkipLayerNormalization, 4},
    {"com.microsoft.TransposeMatMul", 0b11, ExpandFusedMatMul},
};

Outcome Standardize(Rewrite& r) {
  const Node& node = r.root();
  if (!MayBeContrib(node)) return NothingToDo();
  if (node.Is("Gemm")) return ExpandGemmOfAnyRank(r);
  const std::string name = QualifiedType(node);
  const auto* entry =
      std::find_if(std::begin(kExpansions), std::end(kExpansions), [&](const Expansion& e) { return e.name == name; });
  if (entry == std::end(kExpansions)) return NothingToDo();
  return InContext([&] { return ToString(node); },
                   [&] {
                     for (size_t i = 0; entry->required_inputs >> i != 0; ++i) {
                       Require((entry->required_inputs >> i & 1) == 0 || node.input(i) != nullptr,
                               "required input {} is missing", i);
                     }
                     Require(node.output_count() <= entry->most_outputs &&
                                 (node.output() != nullptr || entry->expand == ExpandDynamicQuantizeLstm),
                             "it has the wrong number of outputs");
                     Outcome outcome = entry->expand(r);
                     if (!outcome.refusal.empty() && r.purpose() == Purpose::kRun)
                       r.root().SetAttribute(kRefusedForm, std::string(outcome.refusal));
                     return outcome;
                   });
}

}  // namespace

const Pass kStandardizeOperators = {
    .name = "standardize-operators",
    .description = "Writes ONNX Runtime's contrib operators as standard ones",
    .rules =
        [] {
          return std::vector<Rule>{{.pattern = Op("*"), .rewrite = Standardize, .matches_unknown_operators = true}};
        },
};

bool MayBeContrib(const Node& node) {
  if (!node.domain.empty()) return node.domain == "com.microsoft";
  if (node.Is("Gemm")) return node.opset >= 29;
  if (node.Is("LayerNormalization")) return node.opset < 17;
  return std::ranges::find(kExpansions, node.op_type, &Expansion::name) != std::end(kExpansions);
}

std::vector<std::string_view> ContribOperators() {
  std::vector<std::string_view> names;
  for (const Expansion& expansion : kExpansions) names.push_back(expansion.name);
  return names;
}

}  // namespace edgeinfer
