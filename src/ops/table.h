// The operator table. Each group lists its rows beside its operators, and table.cc lists the groups: static
// linking would drop objects that register themselves.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace edgeinfer {

// For operators that only lowering makes. A model cannot use them.
inline constexpr std::string_view kInternalDomain = "edgeinfer";

using OpGroup = std::span<const OpSpec>;

// Sorted by name.
const std::vector<const OpSpec*>& AllOperators();

// Null if there is none.
const OpSpec* FindOperator(std::string_view qualified_name);
// Also null if the node's opset is too old or too new for it.
const OpSpec* FindOperator(const Node& node);

// Fails if the operator is unsupported or the node is malformed.
std::unique_ptr<Operator> ParseOperator(const Node& node);

OpGroup AttendOps();
OpGroup AttentionOps();
OpGroup BackwardOps();
OpGroup BinaryOps();
OpGroup CastOps();
OpGroup CompactWeightOps();
OpGroup ControlFlowOps();
OpGroup ConvolutionOps();
OpGroup FeatureOps();
OpGroup GatedOps();
OpGroup GeneratorOps();
OpGroup IndexingOps();
OpGroup IntegerLayerOps();
OpGroup LinearAlgebraOps();
OpGroup LinearModelOps();
OpGroup LossOps();
OpGroup MatMulOps();
OpGroup MovementOps();
OpGroup NgramOps();
OpGroup NormalizationOps();
OpGroup OptionalOps();
OpGroup PackingOps();
OpGroup PadOps();
OpGroup PoolingOps();
OpGroup QuantizationOps();
OpGroup RandomOps();
OpGroup RecurrentOps();
OpGroup ReductionOps();
OpGroup ReshapingOps();
OpGroup ResizeOps();
OpGroup SamplingOps();
OpGroup RankingOps();
OpGroup SelectionOps();
OpGroup SequenceOps();
OpGroup SignalOps();
OpGroup SliceOps();
OpGroup SoftmaxOps();
OpGroup StatefulOps();
OpGroup StringOps();
OpGroup TreeOps();
OpGroup UnaryOps();
OpGroup VectorOps();

}  // namespace edgeinfer
