#include "lowering/fuse/fusion.h"

#include <algorithm>

#include "lowering/fuse/chain_search.h"
#include "lowering/select/kernel_table.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

std::optional<Fusion> MatchPattern(Node& first, const FreeNodes& free) {
  const OpSpec* spec = first.inferred ? FindOperator(first) : nullptr;
  for (const KernelRow& row : KernelTable()) {
    const auto* match = std::get_if<FusionMatcher>(&row.use);
    if (match == nullptr || spec == nullptr || !row.operators.contains(*spec)) continue;
    OrRefusal<Fusion> fusion = (*match)(first);
    const auto is_free = [&](const FusedNode& member) { return free.contains(member.node); };
    if (fusion && std::all_of(fusion->members.begin(), fusion->members.end(), is_free)) return std::move(*fusion);
  }
  return std::nullopt;
}

}  // namespace

Fusions FindFusions(Graph& graph) {
  FreeNodes free;
  for (const Node& node : graph.nodes()) free.emplace(&node, free.size());
  Fusions fusions;
  const auto keep = [&](std::optional<Fusion> fusion) {
    if (!fusion) return;
    for (const FusedNode& member : fusion->members) {
      free.erase(member.node);
      fusions.index_of_member[member.node] = fusions.all.size();
    }
    fusions.all.push_back(std::move(*fusion));
  };
  // Patterns go first, because a chain would take any sum or product that reads it.
  for (Node& node : graph.nodes()) keep(MatchPattern(node, free));
  for (Node& node : graph.nodes()) {
    if (free.contains(&node)) keep(FindChain(node, free));
    free.erase(&node);
  }
  return fusions;
}

}  // namespace edgeinfer
