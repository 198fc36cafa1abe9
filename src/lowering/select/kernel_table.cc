#include "lowering/select/kernel_table.h"

#include "lowering/fuse/attention.h"
#include "lowering/fuse/chain_members.h"
#include "lowering/rewrites/notes.h"
#include "lowering/select/backward/choosers.h"
#include "lowering/select/choosers.h"
#include "lowering/select/layers.h"

namespace edgeinfer {
namespace {

template <Trait kTrait>
bool HasTrait(const OpSpec& spec) {
  return spec.has(kTrait);
}

constexpr const char* kDenseOperators = "Gemm|MatMul|edgeinfer.Linear|edgeinfer.Int8Dense";

// The first row that accepts a node runs it. Each refusal is kept for `inspect --kernels`.
constexpr KernelRow kKernels[] = {
    {"tiles/attention", "MatMul", MatchAttention},

    // The stages of chains. A chain needs one of the first two.
    {"tiles/conv", "Conv|edgeinfer.Int8Conv", StageMatcher{FusedNode::kConv, CheckConvMember}},
    {"tiles/dense", kDenseOperators, StageMatcher{FusedNode::kDense, CheckDenseMember}},
    {"tiles/max-pool", "MaxPool", StageMatcher{FusedNode::kMaxPool, CheckMaxPoolMember}},
    {"tiles/unary", MayBeActivation, StageMatcher{FusedNode::kActivation, CheckActivationMember}},
    {"tiles/combine", "Add|Mul|PRelu", StageMatcher{FusedNode::kCombine, CheckCombineMember}},
    {"tiles/add-int8", "edgeinfer.Int8Arithmetic", StageMatcher{FusedNode::kInt8Sum, CheckInt8SumMember}},
    {"tiles/concat", "Concat", StageMatcher{FusedNode::kConcat, CheckConcatMember}},
    {"tiles/channels", "Slice|Split", StageMatcher{FusedNode::kChannels, CheckChannelsMember}},
    {"tiles/shuffle", "edgeinfer.ChannelShuffle", StageMatcher{FusedNode::kShuffle, CheckShuffleMember}},
    {"tiles/to-nhwc", "Transpose", StageMatcher{FusedNode::kFromPlanes, CheckFromPlanesMember}},

    {"vector/depthwise", "Conv|ConvTranspose", ChooseDepthwise},
    {"tiles/conv-transpose", "ConvTranspose", ChooseTransposedConv},
    {"tiles/conv-3d", "Conv", ChooseVolumeConv},
    {"tiles/conv-deformable", "DeformConv", ChooseDeformConv},
    {"xnnpack/conv", "Conv|ConvTranspose|edgeinfer.Int8Conv", ChooseXnnConv},
    {"xnnpack/dense", kDenseOperators, ChooseXnnDense},
    {"xnnpack/matmul", "MatMul", ChooseXnnMatMul},
    {"xnnpack/recurrent", "GRU|LSTM|RNN", ChooseRecurrent},
    {"vector/pool", "AveragePool|MaxPool", ChoosePool},

    {"vector/unary", MayBeActivation, ChooseUnary},
    {"vector/map", "Abs|IsInf|IsNaN|Neg|Not|Sign", ChooseMap},
    {"vector/clip", "Clip", ChooseClip},
    {"vector/broadcast",
     "Add|And|BitShift|BitwiseAnd|BitwiseOr|BitwiseXor|Div|Equal|Greater|GreaterOrEqual|Less|LessOrEqual|Max|Min|Mod|"
     "Mul|Or|Pow|PRelu|Sub|Xor",
     ChooseBinary},
    {"vector/broadcast", "Where", ChooseWhere},
    {"vector/cast", "Cast", ChooseCast},

    {"vector/reduce", "GlobalAveragePool|GlobalMaxPool|ReduceMax|ReduceMean|ReduceMin|ReduceProd|ReduceSum",
     ChooseReduce},
    {"vector/find", "ArgMax|ArgMin", ChooseArgExtreme},
    {"vector/find", "Hardmax", ChooseSoftmax},
    {"vector/running-sum", "CumSum", ChooseRunningSum},
    {"vector/softmax", "LogSoftmax|Softmax", ChooseSoftmax},
    {"vector/layer-norm", "LayerNormalization|RMSNormalization", ChooseLayerNorm},
    {"vector/group-norm", "GroupNormalization|InstanceNormalization", ChooseGroupNorm},
    {"vector/batch-norm", "BatchNormalization", ChooseBatchNorm},

    {"xnnpack/transpose", "Transpose", ChooseTranspose},
    {"copy/strided", HasTrait<kCopiesView>, ChooseStridedCopy},
    {"copy/concat", "Concat", ChooseConcat},
    {"copy/gather", "Gather", ChooseGather},
    {"copy/scatter", "ScatterND", ChooseScatter},
    {"copy/pad", "Pad", ChoosePad},
    {"vector/resize", "Resize|Upsample", ChooseResize},
    {"vector/grid-sample", "GridSample", ChooseGridSample},
    {"vector/roi-align", "RoiAlign", ChooseRoiAlign},

    {"vector/quantize", "QuantizeLinear", ChooseQuantize},
    {"vector/dequantize", "DequantizeLinear", ChooseDequantize},
    {"vector/dynamic-quantize", "DynamicQuantizeLinear", ChooseDynamicQuantize},
    {"tiles/matmul-int8", "MatMulInteger", ChooseInt8MatMul},
    {"vector/matmul-int16", "MatMulInteger", ChooseInt16MatMul},
    {"tiles/matmul-int8", "ConvInteger", ChooseInt8Conv},
    {"vector/conv-int16", "ConvInteger", ChooseInt16Conv},
    {"vector/arithmetic-int8", "edgeinfer.Int8Arithmetic", ChooseInt8Arithmetic},
    {"vector/pool-int8", "edgeinfer.Int8Pool", ChooseInt8AveragePool},
    {"vector/flip-sign", "edgeinfer.FlipSign", ChooseFlipSign},
    {"table/lookup-int8", "edgeinfer.Int8Lookup", ChooseLookup},

#ifndef EDGEINFER_WITHOUT_TRAINING
    {"tiles/product", "edgeinfer.Product", ChooseProduct},
    {"vector/depthwise-product", kConvProducts, ChooseDepthwiseProduct},
    {"tiles/conv-product", kConvProducts, ChooseConvProduct},
    {"tiles/recurrence", "edgeinfer.Recurrence|edgeinfer.RecurrenceGradient", ChooseRecurrence},
    {"vector/batch-norm", kChannelNorms, ChooseChannelNorm},
    {"vector/pool-gradient", "edgeinfer.PoolGradient", ChoosePoolGradient},
    {"vector/activation-gradient", "edgeinfer.ActivationGradient", ChooseActivationGradient},
    {"vector/dropout", "edgeinfer.KeyedDropout", ChooseKeyedDropout},
    {"vector/resize", "edgeinfer.ResizeGradient", ChooseResizeGradient},
    {"copy/positions", "edgeinfer.Positions", ChoosePositions},
    {"copy/scatter-add", "edgeinfer.ScatterAdd", ChooseScatterAdd},
#endif

    {"tiles/matmul-int8", "edgeinfer.CompactMatMul", ChooseScaledInt8MatMul},
    {"tiles/compact", "edgeinfer.CompactMatMul", ChooseCompactMatMul},
    {"table/dequantize-rows", "edgeinfer.DequantizeRows", ChooseDequantizeRows},
    {"table/read-rows", "edgeinfer.ReadRows", ChooseReadRows},
    {"tiles/attention", "edgeinfer.Attend", ChooseAttend},
    {"copy/cache", "edgeinfer.CacheWrite", ChooseCacheWrite},
    {"vector/rotate", "edgeinfer.Rotate", ChooseRotate},

    {"rewritten",
     "Attention|Einsum|GeGLU|LpNormalization|Mean|MeanVarianceNormalization|QLinearConv|QLinearMatMul|ReduceL1|"
     "ReduceL2|ReduceLogSum|ReduceLogSumExp|ReduceSumSquare|RotaryEmbedding|Sum|SwiGLU",
     Refusal{"this form cannot be spelled out in faster operators"}},
    {"view", HasTrait<kReshapes>, Refusal{"its shape depends on data, so it copies its input"}},
    {"precomputed", "Constant|Shape|Size", Refusal{"its result depends on data"}},
    {"control-flow", "If|Loop|Scan", Refusal{"its bodies have kernels of their own"}},
};

// Nothing for a row that cannot say, such as a stage that would need a layer beside it.
std::optional<KernelChoice> Ask(const KernelRow& row, Node& node, const Operator& op) {
  if (const auto* choose = std::get_if<KernelChooser>(&row.use)) return (*choose)(node, op);
  if (const auto* refusal = std::get_if<Refusal>(&row.use)) return *refusal;
  if (const auto* match = std::get_if<FusionMatcher>(&row.use)) {
    const OrRefusal<Fusion> fusion = (*match)(node);
    return fusion ? Refusal{"another kernel has taken one of its nodes"} : fusion.refusal();
  }
  const auto& stage = std::get<StageMatcher>(row.use);
  if (!FusedNode::HasWeights(stage.role)) return std::nullopt;
  const OrRefusal<FusedNode> member = MatchStage(node, stage);
  return member ? Refusal{"nothing reads its result"} : member.refusal();
}

}  // namespace

bool OperatorSet::contains(const OpSpec& spec) const {
  if (test_ != nullptr) return test_(spec);
  for (size_t begin = 0, end = 0; begin < names_.size(); begin = end + 1) {
    end = std::min(names_.find('|', begin), names_.size());
    if (names_.substr(begin, end - begin) == spec.name) return true;
  }
  return false;
}

std::span<const KernelRow> KernelTable() { return kKernels; }

ChosenKernel ChooseKernel(Node& node, const Operator& op) {
  if (!node.inferred) return {nullptr, "its types could not be inferred at load"};
  std::string refusals = NotesOf(node);
  for (const KernelRow& row : kKernels) {
    std::optional<KernelChoice> choice = row.operators.contains(op.spec()) ? Ask(row, node, op) : std::nullopt;
    if (!choice) continue;
    if (*choice) return {std::move(**choice), std::move(refusals)};
    AppendReason(refusals, std::holds_alternative<Refusal>(row.use) ? "" : row.kernel, choice->refusal().reason);
  }
  return {nullptr, refusals.empty() ? fmt::format("{} has no fast kernel", op.spec().name) : refusals};
}

}  // namespace edgeinfer
