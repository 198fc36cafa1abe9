// Traversals and whole-graph invariants.
#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer {

// Every node in running order, a node before those of its subgraphs. `visit` must not erase nodes.
void ForEachNode(Graph& graph, const std::function<void(Node&)>& visit);
void ForEachNode(const Graph& graph, const std::function<void(const Node&)>& visit);

// `graph`, then every graph nested in it.
void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit);

// The outer values that `graph` reads at any depth, each once, in order of first use.
std::vector<Value*> Captures(const Graph& graph);

// Everything that must exist before `node` runs: its inputs, then its subgraphs' captures.
std::vector<Value*> Dependencies(const Node& node);

// Puts the nodes in running order, keeping an order that already is one. Fails on a cycle.
void SortNodes(Graph& graph);

// Asserts that every value is defined before it is read, and that use lists are exact.
void VerifyGraph(Graph& graph);

}  // namespace edgeinfer
