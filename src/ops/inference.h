// Symbolic type and shape inference over a graph. It starts from the inputs' declared types, and ignores every
// other shape that the file declares.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

// Gives each free axis of each input a symbol of its own. Equal names prove nothing: exporters call every free axis
// "None" or "?".
void SeedInputTypes(Graph& graph);

// Sets the types of the node's outputs, and those inside its subgraphs. Fails if its inputs cannot fit it. A fault
// inside a subgraph only leaves types unknown, since that branch may never run.
void InferNode(Node& node);

// InferNode() for every node. Faults are added to `problems`, if given, and leave types unknown.
void InferGraph(Graph& graph, std::vector<std::string>* problems = nullptr);

}  // namespace edgeinfer
