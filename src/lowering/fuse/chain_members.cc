#include "lowering/fuse/chain_members.h"

#include <algorithm>

#include "kernels/chains/stages.h"
#include "lowering/select/layers.h"
#include "ops/math/binary.h"
#include "ops/nn/pooling.h"
#include "ops/table.h"
#include "ops/tensor/movement.h"

namespace edgeinfer {
namespace {

// A Transpose to channels-last with more is faster by itself.
constexpr size_t kMostPlanes = 4;
// With fewer channels, a loop per pixel is slower than the kernels that broadcast.
constexpr size_t kFewestRepeatedChannels = 8;

constexpr Refusal kUnknownChannels = {"its number of channels is not known at load"};

bool SameShape(const Value& a, const Value& b) {
  return a.type.shape && b.type.shape && *a.type.shape == *b.type.shape;
}

bool IsGateOf(const Value& gate, const Value& map) {
  if (map.type.rank() != 3U && map.type.rank() != 4U) return false;
  Dims expected = *map.type.shape;
  std::fill(expected.begin() + 1, expected.end() - 1, 1);
  return gate.type.shape && *gate.type.shape == expected;
}

std::optional<Refusal> MatchOperands(FusedNode& member, const Binary& binary) {
  const Node& node = *member.node;
  if (binary.legacy_axis) return kLegacyBroadcast;
  const Value& y = *node.output();
  const auto is_main = [&](size_t i) { return node.constant_input(i) == nullptr && SameShape(*node.input(i), y); };
  if (!is_main(0) && (binary.kind == Binary::kPRelu || !is_main(1)))
    return Refusal{"no computed input has the shape of its output"};
  member.main_input = is_main(0) ? 0 : 1;
  const Value& other = *node.input(1 - member.main_input);
  if (SameShape(other, y)) return std::nullopt;
  const auto channels = static_cast<int64_t>(ChannelsOf(y));
  const Tensor* constant = other.constant();
  const bool per_channel =
      constant != nullptr &&
      (constant->count() == 1 || (constant->count() == channels && constant->shape().back() == channels));
  member.other = per_channel ? FusedNode::kPerChannelConstant : FusedNode::kGate;
  if (!per_channel && !IsGateOf(other, y)) return Refusal{"its other input does not have one value per channel"};
  if (ChannelsOf(y) < kFewestRepeatedChannels) return Refusal{"it broadcasts over too few channels"};
  return std::nullopt;
}

}  // namespace

size_t ChannelsOf(const Value& value) {
  constexpr int64_t kMostChannels = INT32_MAX / 16;  // So that the bytes of a few pixels fit a 32-bit word.
  if (value.type.rank().value_or(0) == 0 || !value.type.shape->back().is_number()) return 0;
  const int64_t channels = value.type.shape->back().number();
  return channels <= kMostChannels ? static_cast<size_t>(channels) : 0;
}

OrRefusal<FusedNode> MatchStage(Node& node, const StageMatcher& stage) {
  const DType dtype = node.output() != nullptr ? node.output()->type.dtype : DType::kUndefined;
  if (dtype != DType::kFloat32 && dtype != DType::kInt8) return kNotFloat32;
  const Tiles* tiles = dtype == DType::kInt8 ? BestLoops().int8_tiles : BestLoops().float_tiles;
  if (!FusedNode::HasWeights(stage.role) && ChannelsOf(*node.output()) == 0) return kUnknownChannels;
  FusedNode member{&node, ParseOperator(node), stage.role};
  if (const std::optional<Refusal> refusal = stage.check(member, *tiles)) return *refusal;
  return member;
}

std::optional<FusedNode> MatchAnyStage(Node& node) {
  const OpSpec* spec = node.inferred ? FindOperator(node) : nullptr;
  for (const KernelRow& row : KernelTable()) {
    const auto* stage = std::get_if<StageMatcher>(&row.use);
    if (stage == nullptr || spec == nullptr || !row.operators.contains(*spec)) continue;
    if (OrRefusal<FusedNode> member = MatchStage(node, *stage)) return std::move(*member);
  }
  return std::nullopt;
}

std::optional<Refusal> CheckConvMember(FusedNode& member, const Tiles& tiles) {
  const OrRefusal<ConvLayer> layer = ConvLayerOf(*member.node, *member.op);
  return layer ? CheckConvStage(tiles, *layer) : layer.refusal();
}

std::optional<Refusal> CheckDenseMember(FusedNode& member, const Tiles& /*tiles*/) {
  const OrRefusal<DenseLayer> layer = DenseLayerOf(*member.node, *member.op);
  return layer ? CheckDenseStage(*layer) : layer.refusal();
}

std::optional<Refusal> CheckMaxPoolMember(FusedNode& member, const Tiles& /*tiles*/) {
  if (member.node->output_count() > 1) return Refusal{"it also gives the indices of its maxima"};
  if (!member.node->channels_last) return kOtherSpatialRank;
  return CheckMaxPoolStage(member.op->as<Pool>().window);
}

std::optional<Refusal> CheckActivationMember(FusedNode& member, const Tiles& /*tiles*/) {
  const Node& node = *member.node;
  if (const OrRefusal<Activation> activation = ActivationOf(node, *member.op); !activation) return activation.refusal();
  if (!SameShape(*node.input(0), *node.output())) return Refusal{"it may change its input's shape"};
  return std::nullopt;
}

std::optional<Refusal> CheckCombineMember(FusedNode& member, const Tiles& /*tiles*/) {
  if (member.node->output()->type.dtype != DType::kFloat32) return kNotFloat32;
  return MatchOperands(member, member.op->as<Binary>());
}

std::optional<Refusal> CheckInt8SumMember(FusedNode& member, const Tiles& /*tiles*/) {
  const auto& binary = member.op->wrapped().as<Binary>();
  if (binary.kind != Binary::kAdd) return Refusal{"it is not a sum"};
  if (const std::optional<Refusal> refusal = MatchOperands(member, binary)) return refusal;
  if (member.other != FusedNode::kSameShape) return Refusal{"its inputs differ in shape"};
  return std::nullopt;
}

std::optional<Refusal> CheckConcatMember(FusedNode& member, const Tiles& /*tiles*/) {
  const Node& node = *member.node;
  const size_t rank = node.output()->type.shape->size();
  if (member.op->Axis(member.op->as<Concat>().axis, rank) != rank - 1) return Refusal{"it does not join channels"};
  if (node.input_count() > kMostChainMembers) return Refusal{"it has too many inputs"};
  const auto is_known = [](const Value* x) { return x != nullptr && ChannelsOf(*x) > 0; };
  if (!std::all_of(node.inputs().begin(), node.inputs().end(), is_known)) return kUnknownChannels;
  return std::nullopt;
}

// A Split or Slice that takes neighbouring channels of every pixel.
std::optional<Refusal> CheckChannelsMember(FusedNode& member, const Tiles& /*tiles*/) {
  const Node& node = *member.node;
  if (ChannelsOf(*node.input(0)) == 0) return kUnknownChannels;
  const auto others_match = [&](const Value* y) {
    const Dims& from = *node.input(0)->type.shape;
    return y != nullptr && ChannelsOf(*y) > 0 && std::equal(from.begin(), from.end() - 1, y->type.shape->begin());
  };
  const std::vector<Value*> outputs = node.outputs();
  if (!std::all_of(outputs.begin(), outputs.end(), others_match))
    return Refusal{"it may cut another axis than the channels"};
  // The operator says where they start, when asked about a tensor whose unknown sizes are 2.
  const auto sample = [](const Value& value) {
    Shape shape;
    for (const Dim& dim : *value.type.shape) shape.push_back(dim.is_number() ? dim.number() : 2);
    return Tensor(value.type.dtype, shape, nullptr);
  };
  const Tensor x = sample(*node.input(0));
  std::vector<const Tensor*> in = {&x};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.input(i) != nullptr && node.constant_input(i) == nullptr) return Refusal{"its bounds are computed"};
    in.push_back(node.constant_input(i));
  }
  int64_t taken = 0;
  for (const Value* output : outputs) {
    const Tensor y = sample(*output);
    const StridedView view = member.op->as<StridedOperator>().View(Inputs(in), y, taken);
    taken += y.count();
    if (view.strides != IntList(DenseStrides(x.shape())) || view.offset >= x.shape().back())
      return Refusal{"it does not take neighbouring channels"};
    member.first_channels.push_back(ToSize(view.offset));
  }
  return std::nullopt;
}

std::optional<Refusal> CheckShuffleMember(FusedNode& member, const Tiles& /*tiles*/) {
  if (ChannelsOf(*member.node->input(0)) == 0) return kUnknownChannels;
  if (!member.node->channels_last) return Refusal{"its data is channels-first"};
  return std::nullopt;
}

std::optional<Refusal> CheckFromPlanesMember(FusedNode& member, const Tiles& /*tiles*/) {
  if (member.op->as<Transpose>().perm != Shape{0, 2, 3, 1}) return Refusal{"it does not move the channels last"};
  if (ChannelsOf(*member.node->output()) > kMostPlanes) return Refusal{"it has too many channels"};
  return std::nullopt;
}

}  // namespace edgeinfer
