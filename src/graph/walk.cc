#include "graph/walk.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace edgeinfer {
namespace {

void VerifyScope(Graph& graph, std::unordered_set<const Value*>& visible,
                 std::unordered_map<const Value*, size_t>& reads) {
  std::vector<const Value*> defined;
  const auto define = [&](const Value& value) {
    EI_ASSERT(&value.graph() == &graph);
    visible.insert(&value);
    defined.push_back(&value);
  };
  const auto read_inputs = [&](const Node& node) {
    for (const Value* input : node.inputs()) {
      EI_ASSERT(input == nullptr || visible.contains(input));
      ++reads[input];
    }
  };
  for (const Value& leaf : graph.leaves()) define(leaf);
  for (const Node& node : graph.nodes()) {
    read_inputs(node);
    for (const Subgraph& subgraph : node.subgraphs()) VerifyScope(*subgraph.graph, visible, reads);
    for (const Value* output : node.outputs()) {
      if (output != nullptr) define(*output);
    }
  }
  read_inputs(graph.results());
  for (const Value* value : defined) {
    EI_ASSERT(value->uses().size() == reads[value]);
    for (const Use& use : value->uses()) EI_ASSERT(use.node->input(use.index) == value);
    visible.erase(value);
  }
}

}  // namespace

void ForEachNode(Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node& node : graph.nodes()) {
    visit(node);
    for (const Subgraph& subgraph : node.subgraphs()) ForEachNode(*subgraph.graph, visit);
  }
}

void ForEachNode(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Subgraph& subgraph : node.subgraphs()) ForEachNode(std::as_const(*subgraph.graph), visit);
  }
}

void ForEachGraph(Graph& graph, const std::function<void(Graph&)>& visit) {
  visit(graph);
  for (const Node& node : graph.nodes()) {
    for (const Subgraph& subgraph : node.subgraphs()) ForEachGraph(*subgraph.graph, visit);
  }
}

std::vector<Value*> Captures(const Graph& graph) {
  std::vector<Value*> captures;
  std::unordered_set<const Value*> seen;
  const auto note = [&](const std::vector<Value*>& values) {
    for (Value* value : values) {
      if (value != nullptr && &value->graph() != &graph && seen.insert(value).second) captures.push_back(value);
    }
  };
  for (const Node& node : graph.nodes()) note(Dependencies(node));
  note(graph.outputs());
  return captures;
}

std::vector<Value*> Dependencies(const Node& node) {
  std::vector<Value*> values = node.inputs();
  std::erase(values, nullptr);
  for (const Subgraph& subgraph : node.subgraphs()) {
    for (Value* capture : Captures(*subgraph.graph)) values.push_back(capture);
  }
  return values;
}

void SortNodes(Graph& graph) {
  // Depth first, with an explicit stack: a chain can be longer than the call stack is deep.
  enum class State { kUnseen, kOnPath, kPlaced };
  struct Frame {
    Node* node;
    std::vector<Value*> dependencies;
    size_t next = 0;
  };
  std::unordered_map<const Node*, State> states(graph.nodes().size());
  std::vector<Frame> path;
  std::vector<Node*> order;
  const auto enter = [&](Node& node) {
    State& state = states[&node];
    Require(state != State::kOnPath, "{} depends on its own output: the graph has a cycle", node);
    if (state == State::kPlaced) return;
    state = State::kOnPath;
    path.push_back({&node, Dependencies(node)});
  };
  for (Node& root : graph.nodes()) {
    enter(root);
    while (!path.empty()) {
      Frame& frame = path.back();
      if (frame.next == frame.dependencies.size()) {
        states[frame.node] = State::kPlaced;
        order.push_back(frame.node);
        path.pop_back();
      } else if (Node* producer = frame.dependencies[frame.next++]->producer()) {
        if (&producer->graph() == &graph) enter(*producer);
      }
    }
  }
  for (Node* node : order) graph.MoveToEnd(*node);
}

void VerifyGraph(Graph& graph) {
  std::unordered_set<const Value*> visible;
  std::unordered_map<const Value*, size_t> reads;
  VerifyScope(graph, visible, reads);
}

}  // namespace edgeinfer
