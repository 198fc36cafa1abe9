#include "graph/clone.h"

#include <unordered_map>

namespace edgeinfer {
namespace {

class GraphCloner {
 public:
  void Copy(const Graph& from, Graph& to, bool keeps_unused_inputs = true) {
    to.name = from.name;
    to.unparsed = from.unparsed;
    for (const Value& leaf : from.leaves()) {
      if (!keeps_unused_inputs && leaf.is_input() && leaf.uses().empty()) continue;
      const Tensor tensor = leaf.initializer() != nullptr ? *leaf.initializer() : Tensor();
      Adopt(leaf, leaf.is_input() ? to.AddInput(*leaf.declared, tensor) : to.AddConstant(leaf.name, tensor));
    }
    for (const Node& node : from.nodes()) Copy(node, to.AddNode());
    for (size_t k = 0; k < from.outputs().size(); ++k)
      to.AddOutput(*copies_.at(from.outputs()[k]), from.output_infos[k]);
  }

 private:
  void Adopt(const Value& from, Value& to) {
    to.name = from.name;
    to.type = from.type;
    to.elements = from.elements;
    to.unparsed = from.unparsed;
    if (from.declared) to.declared = std::make_unique<ValueInfo>(*from.declared);
    copies_[&from] = &to;
  }

  void Copy(const Node& from, Node& to) {
    to.name = from.name;
    to.domain = from.domain;
    to.op_type = from.op_type;
    to.overload = from.overload;
    to.opset = from.opset;
    to.attributes = from.attributes;
    to.unparsed = from.unparsed;
    to.inferred = from.inferred;
    for (const Value* input : from.inputs())
      to.SetInput(to.input_count(), input != nullptr ? copies_.at(input) : nullptr);
    for (const Subgraph& subgraph : from.subgraphs()) Copy(*subgraph.graph, to.AddSubgraph(subgraph.attribute));
    for (const Value* output : from.outputs())
      output != nullptr ? Adopt(*output, to.AddOutput("")) : to.AddOmittedOutput();
  }

  std::unordered_map<const Value*, Value*> copies_;
};

}  // namespace

Model CloneModel(const Model& model) {
  Model copy{.ir_version = model.ir_version,
             .opsets = model.opsets,
             .producer = model.producer,
             .metadata = model.metadata,
             .external_files = model.external_files,
             .unparsed = model.unparsed};
  GraphCloner().Copy(*model.graph, *copy.graph);
  std::vector<Function> functions;
  for (const Function& function : model.functions) {
    functions.push_back({function.domain, function.name, function.overload, function.defaults, function.opsets,
                         std::make_unique<Graph>(), function.bytes});
    GraphCloner().Copy(*function.body, *functions.back().body);
  }
  copy.SetFunctions(std::move(functions));
  return copy;
}

Model CloneWithoutUnusedInputs(const Model& model) {
  Model copy = CloneModel(model);
  copy.graph = std::make_unique<Graph>();
  GraphCloner().Copy(*model.graph, *copy.graph, /*keeps_unused_inputs=*/false);
  return copy;
}

}  // namespace edgeinfer
