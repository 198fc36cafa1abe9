// Grows a chain along the flow of data.
//   1. Take the earliest node that reads something the chain computes, if a stage can run it.
//   2. Before it, take its side branches: nodes that stages can run, and whose results flow only into it.
//   3. The chain could end here if it has a layer, and only this node's result is read outside.
//   4. Repeat until a node does not fit, and keep the longest chain that could end.
// A chain also ends before a layer that widens its feature map, because writing the narrow one to memory costs least.
#include "lowering/fuse/chain_search.h"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_set>

#include "kernels/chains/stages.h"
#include "lowering/fuse/chain_members.h"
#include "lowering/select/layers.h"
#include "transforms/driver.h"

namespace edgeinfer {
namespace {

// A layer with fewer weights is cheap to keep in the cache beside those before it.
constexpr int64_t kFewWeights = 4096;
// More readers than this could never all join.
constexpr size_t kMostOpenUses = 2 * kMostChainMembers;

bool Widens(const FusedNode& member) {
  if (member.role == FusedNode::kConv) {
    const ConvLayer conv = *ConvLayerOf(*member.node, *member.op);
    return !IsDepthwise(conv) && conv.weights.count() > kFewWeights &&
           conv.weights.dim(0) >= conv.weights.dim(1) * conv.groups * ElementCount(conv.window.strides);
  }
  if (member.role != FusedNode::kDense) return false;
  const DenseLayer dense = *DenseLayerOf(*member.node, *member.op);
  const size_t output_axis = dense.weights_by_output ? 0 : 1;
  return dense.weights.count() > kFewWeights && dense.weights.dim(output_axis) >= dense.weights.dim(1 - output_axis);
}

class ChainSearch {
 public:
  explicit ChainSearch(const FreeNodes& free) : free_(free) {}

  std::optional<Fusion> From(Node& first) && {
    for (Node* next = &first; next != nullptr && Take(*next);) next = EarliestReader();
    if (length_ == 0) return std::nullopt;
    members_.erase(members_.begin() + static_cast<ptrdiff_t>(length_), members_.end());
    return Fusion{std::move(members_), first_layer_};
  }

 private:
  bool Take(Node& node) {
    std::optional<FusedNode> member = AsMember(node);
    if (!member) return false;
    const bool could_end = length_ > 0 && length_ == members_.size();
    if (could_end && node.input(0) == members_.back().node->output() && Widens(*member)) return false;
    std::vector<FusedNode> joining = SideBranchesOf(node);
    joining.push_back(std::move(*member));
    if (members_.size() + joining.size() > kMostChainMembers) return false;
    for (FusedNode& newcomer : joining) Add(std::move(newcomer));
    if (first_layer_ != nullptr && members_.back().role != FusedNode::kChannels &&
        open_uses_ == node.output()->uses().size())
      length_ = members_.size();
    return open_uses_ <= kMostOpenUses;
  }

  std::optional<FusedNode> AsMember(Node& node) const {
    std::optional<FusedNode> member = MatchAnyStage(node);
    if (!member || !HasReaders(node)) return std::nullopt;
    if (members_.empty()) return member;
    // Only the first member converts a tensor to channels-last, and no other may read that tensor as it was.
    const Value* planes = members_[0].role == FusedNode::kFromPlanes ? members_[0].node->input(0) : nullptr;
    const bool reads_planes = planes != nullptr && std::count(node.inputs().begin(), node.inputs().end(), planes) > 0;
    return member->role == FusedNode::kFromPlanes || reads_planes ? std::nullopt : std::move(member);
  }

  // The latest producer goes first, so that all its readers have been judged.
  std::vector<FusedNode> SideBranchesOf(const Node& reader) const {
    std::vector<FusedNode> branches;
    std::unordered_set<const Node*> taken;
    std::map<size_t, Node*, std::greater<>> producers;
    const auto take = [&](const Node& node) {
      taken.insert(&node);
      for (const Value* input : node.inputs()) {
        const auto position = input != nullptr ? free_.find(input->producer()) : free_.end();
        if (position != free_.end() && !inside_.contains(position->first))
          producers[position->second] = input->producer();
      }
    };
    const auto stays_inside = [&](const Value* output) {
      const auto is_taken = [&](const Use& use) { return taken.contains(use.node); };
      return output != nullptr && std::all_of(output->uses().begin(), output->uses().end(), is_taken);
    };
    for (take(reader); !producers.empty() && branches.size() < kMostChainMembers;) {
      Node& producer = *producers.extract(producers.begin()).mapped();
      const std::vector<Value*> outputs = producer.outputs();
      std::optional<FusedNode> member =
          std::all_of(outputs.begin(), outputs.end(), stays_inside) ? AsMember(producer) : std::nullopt;
      if (!member) continue;
      take(producer);
      branches.push_back(std::move(*member));
    }
    std::reverse(branches.begin(), branches.end());
    return branches;
  }

  void Add(FusedNode member) {
    const Node& node = *member.node;
    for (const Value* input : node.inputs()) {
      if (input != nullptr && inside_.contains(input->producer())) --open_uses_;
    }
    for (const Value* output : node.outputs()) open_uses_ += output->uses().size();
    if (first_layer_ == nullptr && FusedNode::HasWeights(member.role)) first_layer_ = &node;
    inside_.insert(&node);
    members_.push_back(std::move(member));
  }

  Node* EarliestReader() const {
    Node* earliest = nullptr;
    for (const FusedNode& member : members_) {
      for (size_t k = 0; k < member.node->output_count(); ++k) {
        for (const Use& use : member.node->output(k)->uses()) {
          if (inside_.contains(use.node)) continue;
          if (!free_.contains(use.node)) return nullptr;  // This value will always be read outside.
          if (earliest == nullptr || free_.at(use.node) < free_.at(earliest)) earliest = use.node;
        }
      }
    }
    return earliest;
  }

  const FreeNodes& free_;
  std::vector<FusedNode> members_;
  std::unordered_set<const Node*> inside_;
  const Node* first_layer_ = nullptr;
  size_t open_uses_ = 0;  // Of the members' results, by other nodes.
  size_t length_ = 0;     // Of the longest chain that could end.
};

}  // namespace

std::optional<Fusion> FindChain(Node& first, const FreeNodes& free) { return ChainSearch(free).From(first); }

}  // namespace edgeinfer
