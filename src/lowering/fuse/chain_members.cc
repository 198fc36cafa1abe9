#include "lowering/fuse/chain_members.h"

#include <algorithm>
#include <unordered_set>

#include "kernels/chains/stages.h"
#include "lowering/select/layers.h"
#include "ops/math/binary.h"
#include "ops/nn/pooling.h"
#include "ops/table.h"
#include "ops/tensor/movement.h"
#include "transforms/driver.h"

namespace edgeinfer {
namespace {

using Role = FusedNode::Role;

constexpr size_t kMostMembers = 24;
// A layer with fewer weights is cheap to keep in the cache beside those before it.
constexpr int64_t kFewWeights = 4096;
// With fewer channels, a loop per pixel is slower than the kernels that broadcast.
constexpr size_t kFewestRepeatedChannels = 8;

bool SameShape(const Value& a, const Value& b) {
  return a.type.shape && b.type.shape && *a.type.shape == *b.type.shape;
}

bool IsGateOf(const Value& gate, const Value& map) {
  if (map.type.rank() != 3U && map.type.rank() != 4U) return false;
  Dims expected = *map.type.shape;
  std::fill(expected.begin() + 1, expected.end() - 1, 1);
  return gate.type.shape && *gate.type.shape == expected;
}

bool MatchOperands(FusedNode& member, const Binary& binary) {
  const Node& node = *member.node;
  const bool commutes = binary.kind == Binary::kAdd || binary.kind == Binary::kMul;
  if ((!commutes && binary.kind != Binary::kPRelu) || node.input_count() != 2 || binary.legacy_axis) return false;
  const Value& y = *node.output();
  const auto is_main = [&](size_t i) { return node.constant_input(i) == nullptr && SameShape(*node.input(i), y); };
  if (!is_main(0) && !(commutes && is_main(1))) return false;
  member.main_input = is_main(0) ? 0 : 1;
  const Value& other = *node.input(1 - member.main_input);
  if (SameShape(other, y)) return true;
  const auto channels = static_cast<int64_t>(ChannelsOf(y));
  const Tensor* constant = other.constant();
  const bool per_channel =
      constant != nullptr &&
      (constant->count() == 1 || (constant->count() == channels && constant->shape().back() == channels));
  member.other = per_channel ? FusedNode::kPerChannelConstant : FusedNode::kGate;
  return ChannelsOf(y) >= kFewestRepeatedChannels && (per_channel || IsGateOf(other, y));
}

// A Split or Slice that takes neighbouring channels of every pixel.
bool FindChannels(FusedNode& member) {
  const Node& node = *member.node;
  const auto others_match = [&](const Value* y) {
    const Dims& from = *node.input(0)->type.shape;
    return y != nullptr && ChannelsOf(*y) > 0 && std::equal(from.begin(), from.end() - 1, y->type.shape->begin());
  };
  const std::vector<Value*> outputs = node.outputs();
  if (!std::all_of(outputs.begin(), outputs.end(), others_match)) return false;
  // The operator says where they start, when asked about a tensor whose unknown sizes are 2.
  const auto sample = [](const Value& value) {
    Shape shape;
    for (const Dim& dim : *value.type.shape) shape.push_back(dim.is_number() ? dim.number() : 2);
    return Tensor(value.type.dtype, shape, nullptr);
  };
  const Tensor x = sample(*node.input(0));
  std::vector<const Tensor*> in = {&x};
  for (size_t i = 1; i < node.input_count(); ++i) {
    if (node.input(i) != nullptr && node.constant_input(i) == nullptr) return false;
    in.push_back(node.constant_input(i));
  }
  int64_t taken = 0;
  for (const Value* output : outputs) {
    const Tensor y = sample(*output);
    const StridedView view = member.op->as<StridedOperator>().View(Inputs(in), y, taken);
    taken += y.count();
    if (view.strides != IntList(DenseStrides(x.shape())) || view.offset >= x.shape().back()) return false;
    member.first_channels.push_back(ToSize(view.offset));
  }
  return true;
}

std::optional<Role> MovementRole(FusedNode& member) {
  const Node& node = *member.node;
  const Operator& op = *member.op;
  const size_t rank = node.output()->type.shape->size();
  if (const auto* transpose = dynamic_cast<const Transpose*>(&op)) {
    const bool is_picture = transpose->perm == Shape{0, 2, 3, 1} && ChannelsOf(*node.output()) <= 4;
    return is_picture ? std::optional(Role::kFromPlanes) : std::nullopt;
  }
  if (ChannelsOf(*node.input(0)) == 0) return std::nullopt;
  if (const auto* concat = dynamic_cast<const Concat*>(&op)) {
    const auto is_known = [](const Value* x) { return x != nullptr && ChannelsOf(*x) > 0; };
    const bool fits = op.Axis(concat->axis, rank) == rank - 1 && node.input_count() <= kMostMembers &&
                      std::all_of(node.inputs().begin(), node.inputs().end(), is_known);
    return fits ? std::optional(Role::kConcat) : std::nullopt;
  }
  if (QualifiedType(node) == "edgeinfer.ChannelShuffle" && node.channels_last) return Role::kShuffle;
  if ((node.Is("Split") || node.Is("Slice")) && FindChannels(member)) return Role::kChannels;
  return std::nullopt;
}

std::optional<Role> RoleOf(FusedNode& member) {
  const Node& node = *member.node;
  const Operator& op = *member.op;
  const bool is_int8 = node.output()->type.dtype == DType::kInt8;
  const Tiles* tiles = is_int8 ? BestLoops().int8_tiles : BestLoops().float_tiles;
  const auto role_if = [](bool condition, Role role) { return condition ? std::optional(role) : std::nullopt; };
  if (tiles == nullptr || (!is_int8 && node.output()->type.dtype != DType::kFloat32)) return std::nullopt;
  if (const auto conv = ConvLayerOf(node, op)) return role_if(StagesTakeLayer(tiles, *conv), Role::kConv);
  if (const auto dense = DenseLayerOf(node, op)) return role_if(StagesTakeLayer(tiles, *dense), Role::kDense);
  if (ChannelsOf(*node.output()) == 0) return std::nullopt;
  if (node.Is("MaxPool")) {
    return role_if(node.channels_last && node.output_count() == 1 && StagesTakeMaxPool(op.as<Pool>().window),
                   Role::kMaxPool);
  }
  if (ActivationOf(node, op)) return role_if(SameShape(*node.input(0), *node.output()), Role::kActivation);
  if (const auto* binary = dynamic_cast<const Binary*>(&op.wrapped())) {
    if (!MatchOperands(member, *binary)) return std::nullopt;
    if (!is_int8) return Role::kCombine;
    return role_if(binary != &op && binary->kind == Binary::kAdd && member.other == FusedNode::kSameShape,
                   Role::kInt8Sum);
  }
  return MovementRole(member);
}

std::optional<FusedNode> MemberOf(Node& node) {
  if (!node.inferred || !node.subgraphs().empty() || node.input(0) == nullptr || node.output() == nullptr)
    return std::nullopt;
  FusedNode member{&node, ParseOperator(node)};
  const std::optional<Role> role = RoleOf(member);
  if (!role) return std::nullopt;
  member.role = *role;
  return member;
}

// Chains end where feature maps are small: before a layer that does not make them smaller.
bool Widens(const FusedNode& member) {
  const Node& node = *member.node;
  if (const auto conv = ConvLayerOf(node, *member.op)) {
    return !IsDepthwise(*conv) && conv->weights.count() > kFewWeights &&
           conv->weights.dim(0) >= conv->weights.dim(1) * conv->groups * ElementCount(conv->window.strides);
  }
  const auto dense = DenseLayerOf(node, *member.op);
  if (!dense || dense->weights.count() <= kFewWeights) return false;
  return dense->weights.dim(dense->weights_by_output ? 0 : 1) >= dense->weights.dim(dense->weights_by_output ? 1 : 0);
}

}  // namespace

size_t ChannelsOf(const Value& value) {
  if (value.type.rank().value_or(0) == 0 || !value.type.shape->back().is_number()) return 0;
  const int64_t channels = value.type.shape->back().number();
  return channels <= INT32_MAX / 16 ? static_cast<size_t>(channels) : 0;
}

std::vector<FusedNode> FindChain(Node& first) {
  std::vector<FusedNode> members;
  std::unordered_set<const Value*> computed;
  size_t unread = 0;  // Uses of those values by nodes outside.
  size_t length = 0;  // Of the longest chain so far.
  bool has_weights = false;
  for (Node* node = &first; node != nullptr && members.size() < kMostMembers; node = node->next()) {
    std::optional<FusedNode> member = MemberOf(*node);
    if (!member || (member->role == Role::kFromPlanes && node != &first)) break;
    if (length > 0 && length == members.size() && node->input(0) == members.back().node->output() && Widens(*member))
      break;
    // It would read the same tensor in two layouts.
    const auto reads_planes = [&](const Value* input) { return input == first.input(0); };
    if (node != &first && members[0].role == Role::kFromPlanes &&
        std::any_of(node->inputs().begin(), node->inputs().end(), reads_planes))
      break;
    for (const Value* input : node->inputs()) unread -= computed.count(input);
    for (const Value* output : node->outputs()) {
      computed.insert(output);
      unread += output->uses().size();
    }
    if (!HasReaders(*node)) break;
    has_weights = has_weights || member->has_weights();
    const bool can_end = has_weights && member->role != Role::kChannels && unread == node->output()->uses().size();
    members.push_back(std::move(*member));
    if (can_end) length = members.size();
  }
  members.erase(members.begin() + static_cast<ptrdiff_t>(length), members.end());
  return members;
}

}  // namespace edgeinfer
