// Turns the members of a chain into stages, and the values between them into buffers.
//   - A layer takes a sum and an activation that follow it into its epilogue.
//   - A Split or Slice needs no stage: its readers start at a later channel.
//   - Nor does a Concat, where the stages before it can write their channels straight into its buffer.
//   - In float16, a stage converts each input, and another the result.
#include "lowering/fuse/chain_kernel.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "kernels/chains/chain.h"
#include "kernels/chains/stages.h"
#include "lowering/fuse/chain_members.h"
#include "lowering/fuse/fused_operator.h"
#include "lowering/select/layers.h"
#include "ops/math/binary.h"
#include "ops/nn/pooling.h"

namespace edgeinfer {
namespace {

using Port = Chain::Port;

// Keeps an estimated number of pixels within 32 bits.
constexpr int64_t kLargestEstimatedSide = 1 << 15;

const Tiles& TilesFor(const Value& output, const KernelOptions& options) {
  const Loops& loops = BestLoops();
  if (output.type.dtype == DType::kInt8) return *loops.int8_tiles;
  return options.half_precision && loops.half_tiles != nullptr ? *loops.half_tiles : *loops.float_tiles;
}

// An unknown batch counts as 1.
std::optional<Extent> KnownExtent(const Value& map) {
  if (map.type.rank() != 4U) return std::nullopt;
  const Dims& shape = *map.type.shape;
  if (!shape[1].is_number() || !shape[2].is_number()) return std::nullopt;
  const auto size = [](const Dim& dim) {
    return static_cast<size_t>(dim.is_number() ? std::clamp<int64_t>(dim.number(), 1, kLargestEstimatedSide) : 1);
  };
  return Extent{size(shape[0]), size(shape[1]), size(shape[2])};
}

class ChainBuilder {
 public:
  ChainBuilder(const std::vector<FusedNode>& members, const KernelOptions& options)
      : members_(members),
        inputs_(FusedInputs(members)),
        options_(options),
        tiles_(TilesFor(*members.back().node->output(), options)),
        outer_size_(tiles_.to_float != nullptr ? sizeof(float) : tiles_.element_size) {
    chain_.packs.resize(inputs_.size());
  }

  Chain Build() && {
    for (const FusedNode& member : members_) {
      if (!in_epilogues_.contains(member.node)) Add(member);
    }
    const Port result = ports_.at(members_.back().node->output());
    if (chain_.buffers[result.buffer].element_size != outer_size_)
      AddLink(MakeConversionStage(tiles_, /*to_float=*/true, chain_.buffers[result.buffer].channels), result);
    return std::move(chain_);
  }

 private:
  size_t AddBuffer(const Chain::Buffer& buffer) {
    chain_.buffers.push_back(buffer);
    return chain_.buffers.size() - 1;
  }

  Port AddLink(StagePtr stage, Port in, std::optional<Port> second = std::nullopt) {
    const Port out = {AddBuffer({stage->traits().channels, stage->traits().element_size})};
    chain_.links.push_back({std::move(stage), in, second, out});
    return out;
  }

  size_t InputNumber(const Node& node, size_t i) const {
    const auto matches = [&](const Use& use) { return use.node == &node && use.index == i; };
    return static_cast<size_t>(std::find_if(inputs_.begin(), inputs_.end(), matches) - inputs_.begin());
  }

  // An input of a node, in the type of the tiles.
  Port Read(const Node& node, size_t i, size_t channels) {
    const auto [entry, is_new] = ports_.try_emplace(node.input(i));
    Port& port = entry->second;
    if (is_new) port = {AddBuffer({channels, outer_size_, InputNumber(node, i)})};
    if (chain_.buffers[port.buffer].element_size != tiles_.element_size)
      port = AddLink(MakeConversionStage(tiles_, /*to_float=*/false, channels), port);
    return port;
  }
  Port Read(const Node& node, size_t i) { return Read(node, i, ChannelsOf(*node.input(i))); }

  // The member of this role that alone reads `value`, if there is one.
  const FusedNode* Follower(const Value& value, FusedNode::Role role) const {
    const auto follows = [&](const FusedNode& member) {
      return member.role == role && value.uses().size() == 1 && value.uses()[0].node == member.node;
    };
    const auto found = std::find_if(members_.begin(), members_.end(), follows);
    return found != members_.end() ? &*found : nullptr;
  }

  // A sum of `y` and something of the same shape that exists before `y` is computed.
  const FusedNode* ResidualSum(const Value& y) const {
    const FusedNode* sum = Follower(y, FusedNode::kCombine);
    if (sum == nullptr || sum->op->as<Binary>().kind != Binary::kAdd || sum->other != FusedNode::kSameShape)
      return nullptr;
    const Value* addend = sum->node->input(1 - y.uses()[0].index);
    return ports_.contains(addend) || !IsComputedBy(members_, addend) ? sum : nullptr;
  }

  const Value* TakeIntoEpilogue(const FusedNode& member) {
    in_epilogues_.insert(member.node);
    return member.node->output();
  }

  void AddLayer(const FusedNode& member) {
    const Node& node = *member.node;
    std::optional<ConvLayer> conv;
    std::optional<DenseLayer> dense;
    if (member.role == FusedNode::kConv) conv = *ConvLayerOf(node, *member.op);
    if (member.role == FusedNode::kDense) dense = *DenseLayerOf(node, *member.op);
    const int64_t inputs =
        conv ? conv->weights.dim(1) * conv->groups : dense->weights.dim(dense->weights_by_output ? 1 : 0);
    const Port in = Read(node, 0, ToSize(inputs));
    for (size_t i = 1; i < node.input_count(); ++i) chain_.packs[InputNumber(node, i)] = true;

    EpilogueSteps epilogue;
    std::optional<Port> addend;
    const Value* y = node.output();
    const FusedNode* sum = ResidualSum(*y);
    if (sum != nullptr && node.clamp.is_identity() && !(conv && IsDepthwise(*conv))) {
      addend = Read(*sum->node, 1 - y->uses()[0].index);
      epilogue.adds_second = true;
      (conv ? conv->clamp : dense->clamp) = sum->node->clamp;
      y = TakeIntoEpilogue(*sum);
    }
    if (const FusedNode* function = Follower(*y, FusedNode::kActivation)) {
      epilogue.activation = *ActivationOf(*function->node, *function->op);
      y = TakeIntoEpilogue(*function);
    }
    ports_[y] = AddLink(conv ? MakeConvStage(tiles_, *conv, epilogue, KnownExtent(*y), !options_.low_memory)
                             : MakeDenseStage(tiles_, *dense, epilogue),
                        in, addend);
  }

  Port AddCombination(const FusedNode& member, size_t channels) {
    const Node& node = *member.node;
    const Binary::Kind kind = member.op->as<Binary>().kind;
    const size_t other = 1 - member.main_input;
    const bool is_constant = member.other == FusedNode::kPerChannelConstant;
    const Port in = Read(node, member.main_input);
    const std::optional<Port> second = is_constant ? std::nullopt : std::optional(Read(node, other));
    return AddLink(MakeCombineStage(tiles_,
                                    kind == Binary::kAdd   ? Combination::kAdd
                                    : kind == Binary::kMul ? Combination::kMul
                                                           : Combination::kPRelu,
                                    node.clamp, channels, member.other == FusedNode::kGate,
                                    is_constant ? *node.constant_input(other) : Tensor()),
                   in, second);
  }

  // Whether the links that compute `value` can write it straight into a wider feature map.
  bool CanRedirect(const Value& value, const Port& port) const {
    const auto is_writer = [&](const Chain::Link& link) {
      return link.out.buffer == port.buffer && !link.stage->traits().reads_planes;
    };
    const auto shares_buffer = [&](const auto& entry) {
      return entry.first != &value && entry.second.buffer == port.buffer;
    };
    return value.uses().size() == 1 && std::any_of(chain_.links.begin(), chain_.links.end(), is_writer) &&
           std::none_of(ports_.begin(), ports_.end(), shares_buffer);
  }

  Port AddConcat(const Node& node, size_t channels) {
    Port part = {AddBuffer({channels, tiles_.element_size})};
    for (size_t i = 0; i < node.input_count(); ++i) {
      const Value& input = *node.input(i);
      Port from = Read(node, i);
      if (!CanRedirect(input, from)) from = AddLink(MakeCopyStage(tiles_.element_size, ChannelsOf(input)), from);
      for (Chain::Link& link : chain_.links) {
        if (link.out.buffer == from.buffer) link.out = {part.buffer, part.first_channel + link.out.first_channel};
      }
      part.first_channel += ChannelsOf(input);
    }
    return {part.buffer};
  }

  Port AddStage(const FusedNode& member) {
    const Node& node = *member.node;
    const size_t channels = ChannelsOf(*node.output());
    NodeView attributes(node);
    switch (member.role) {
      case FusedNode::kMaxPool:
        return AddLink(MakeMaxPoolStage(tiles_, member.op->as<Pool>().window, channels), Read(node, 0, channels));
      case FusedNode::kActivation:
        return AddLink(MakeActivationStage(tiles_, *ActivationOf(node, *member.op), channels), Read(node, 0));
      case FusedNode::kInt8Sum:
        return AddLink(MakeInt8SumStage(attributes.Floats("scales"), attributes.Ints("zero_points"), channels),
                       Read(node, 0), Read(node, 1));
      case FusedNode::kShuffle:
        return AddLink(MakeShuffleStage(tiles_.element_size, channels, ToSize(attributes.Int("groups"))),
                       Read(node, 0));
      case FusedNode::kFromPlanes:
        return AddLink(MakeFromPlanesStage(outer_size_, channels),
                       {AddBuffer({channels, outer_size_, InputNumber(node, 0)})});
      case FusedNode::kConcat:
        return AddConcat(node, channels);
      default:
        return AddCombination(member, channels);
    }
  }

  void Add(const FusedNode& member) {
    if (FusedNode::HasWeights(member.role)) return AddLayer(member);
    const Port port = member.role == FusedNode::kChannels ? Read(*member.node, 0) : AddStage(member);
    if (member.role != FusedNode::kChannels) ports_[member.node->output()] = port;
    for (size_t k = 0; k < member.first_channels.size(); ++k)
      ports_[member.node->output(k)] = {port.buffer, port.first_channel + member.first_channels[k]};
  }

  const std::vector<FusedNode>& members_;
  std::vector<Use> inputs_;
  const KernelOptions& options_;
  const Tiles& tiles_;
  size_t outer_size_;  // Of an element of the tensors that enter and leave.
  std::unordered_set<const Node*> in_epilogues_;
  std::unordered_map<const Value*, Port> ports_;
  Chain chain_;
};

}  // namespace

KernelPtr BuildChainKernel(const std::vector<FusedNode>& members, const KernelOptions& options) {
  return MakeChainKernel(ChainBuilder(members, options).Build());
}

}  // namespace edgeinfer
