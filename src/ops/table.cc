#include "ops/table.h"

#include <algorithm>

#include "graph/model.h"

namespace edgeinfer {
namespace {

// clang-format off
constexpr OpGroup (*kGroups[])() = {
    AttendOps,
    AttentionOps,
    BinaryOps,
    CastOps,
    CompactWeightOps,
    ControlFlowOps,
    ConvolutionOps,
    FeatureOps,
    GatedOps,
    GeneratorOps,
    IndexingOps,
    IntegerLayerOps,
    LinearAlgebraOps,
    LinearModelOps,
    LossOps,
    MatMulOps,
    MovementOps,
    NgramOps,
    NormalizationOps,
    OptionalOps,
    PackingOps,
    PadOps,
    PoolingOps,
    QuantizationOps,
    RandomOps,
    RecurrentOps,
    ReductionOps,
    ReshapingOps,
    ResizeOps,
    SamplingOps,
    RankingOps, SelectionOps,
    SequenceOps,
    SignalOps,
    SliceOps,
    SoftmaxOps,
    StatefulOps,
    StringOps,
    TreeOps,
    UnaryOps,
    VectorOps,
};
// clang-format on

}  // namespace

const std::vector<const OpSpec*>& AllOperators() {
  static const std::vector<const OpSpec*> table = [] {
    std::vector<const OpSpec*> rows;
    for (const auto group : kGroups) {
      for (const OpSpec& spec : group()) rows.push_back(&spec);
    }
#ifndef EDGEINFER_WITHOUT_TRAINING
    for (const OpSpec& spec : BackwardOps()) rows.push_back(&spec);
#endif
    std::sort(rows.begin(), rows.end(), [](const OpSpec* a, const OpSpec* b) { return a->name < b->name; });
    return rows;
  }();
  return table;
}

const OpSpec* FindOperator(std::string_view qualified_name) {
  const std::vector<const OpSpec*>& table = AllOperators();
  const auto found = std::lower_bound(table.begin(), table.end(), qualified_name,
                                      [](const OpSpec* spec, std::string_view name) { return spec->name < name; });
  return found != table.end() && (*found)->name == qualified_name ? *found : nullptr;
}

const OpSpec* FindOperator(const Node& node) {
  if (node.op_type.find('.') != std::string::npos || (node.domain.empty() && node.opset > kNewestOpset)) return nullptr;
  const OpSpec* spec = node.domain.empty() ? FindOperator(node.op_type) : FindOperator(QualifiedType(node));
  return spec != nullptr && node.opset >= spec->since ? spec : nullptr;
}

std::unique_ptr<Operator> ParseOperator(const Node& node) {
  const OpSpec* spec = FindOperator(node);
  if (spec == nullptr) Fail("the operator {} is not supported", QualifiedType(node));
  return ParseOperator(node, *spec);
}

}  // namespace edgeinfer
