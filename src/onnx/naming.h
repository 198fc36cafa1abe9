#pragma once

#include "graph/graph.h"

namespace edgeinfer {

// Makes the names what a file needs. Inputs keep theirs, and each output's value takes the output's name, through
// an Identity node where it cannot. Every other value and node gets a name that is unique across all subgraphs.
void AssignFileNames(Graph& graph);

}  // namespace edgeinfer
