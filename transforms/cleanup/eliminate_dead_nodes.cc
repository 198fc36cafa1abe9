#include "transforms/driver.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

void EliminateIn(PassContext& context, Graph& graph) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) nodes.push_back(&node);
  // Backwards, so that a node's readers are gone before it is looked at.
  for (size_t i = nodes.size(); i-- > 0;) {
    Node& node = *nodes[i];
    if (HasReaders(node)) {
      for (const Subgraph& subgraph : node.subgraphs()) EliminateIn(context, *subgraph.graph);
    } else {
      context.NoteApplied(kEliminateDeadNodes.name, node);
      graph.Erase(node);
    }
  }
}

void EliminateDeadNodes(PassContext& context) { EliminateIn(context, *context.model.graph); }

}  // namespace

const Pass kEliminateDeadNodes = {
    .name = "eliminate-dead-nodes",
    .description = "Removes nodes that no output depends on",
    .run = EliminateDeadNodes,
};

}  // namespace edgeinfer
