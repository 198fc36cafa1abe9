#include "onnx/naming.h"

#include <unordered_map>
#include <unordered_set>

namespace edgeinfer {
namespace {

class UniqueNames {
 public:
  explicit UniqueNames(size_t expected) : taken_(expected) {}

  void Reserve(const std::string& name) { taken_.insert(name); }

  std::string Claim(const std::string& wish) {
    std::string name = wish.empty() ? "v" : wish;
    const std::string stem = name;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++last_suffix_[stem]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_suffix_;
};

class Namer {
 public:
  explicit Namer(const Graph& graph)
      : values_(graph.nodes().size() + graph.leaves().size()), nodes_(graph.nodes().size()) {}

  void NameMainGraph(Graph& graph) {
    for (Value* input : graph.inputs()) Fix(*input, input->declared->name);
    std::unordered_map<std::string, Value*> outputs;
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      const std::string& name = graph.output_infos[i].name;
      Value*& value = outputs[name];
      if (value == nullptr) {
        value = graph.outputs()[i];
        if (fixed_.contains(value) && value->name != name) value = &Copy(graph, *value);
        Fix(*value, name);
      }
      graph.results().SetInput(i, value);
    }
    NameTheRest(graph);
  }

 private:
  static Value& Copy(Graph& graph, Value& value) {
    Node& identity = graph.AddNode();
    identity.op_type = "Identity";
    identity.SetInput(0, &value);
    Value& copy = identity.AddOutput(value.name);
    copy.type = value.type;
    return copy;
  }

  void Fix(Value& value, const std::string& name) {
    value.name = name;
    values_.Reserve(name);
    fixed_.insert(&value);
  }

  // ONNX Runtime wants each output of a subgraph to come from a node of its own in that subgraph.
  void NameSubgraph(Graph& graph) {
    std::unordered_set<const Value*> seen;
    for (size_t i = 0; i < graph.outputs().size(); ++i) {
      Value& value = *graph.outputs()[i];
      if (&value.graph() != &graph || value.producer() == nullptr || !seen.insert(&value).second) {
        graph.results().SetInput(i, &Copy(graph, value));
      }
    }
    NameTheRest(graph);
    for (Value* input : graph.inputs()) input->declared->name = input->name;
    for (size_t i = 0; i < graph.outputs().size(); ++i) graph.output_infos[i].name = graph.outputs()[i]->name;
  }

  void NameTheRest(Graph& graph) {
    const auto name = [&](Value* value) {
      if (value != nullptr && !fixed_.contains(value)) value->name = values_.Claim(value->name);
    };
    for (Value& leaf : graph.leaves()) name(&leaf);
    for (Node& node : graph.nodes()) {
      if (!node.name.empty()) node.name = nodes_.Claim(node.name);
      for (Value* output : node.outputs()) name(output);
    }
    for (const Node& node : graph.nodes()) {
      for (const Subgraph& subgraph : node.subgraphs()) NameSubgraph(*subgraph.graph);
    }
  }

  UniqueNames values_;
  UniqueNames nodes_;
  std::unordered_set<const Value*> fixed_;
};

}  // namespace

void AssignFileNames(Graph& graph) { Namer(graph).NameMainGraph(graph); }

}  // namespace edgeinfer
