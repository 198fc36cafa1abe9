#include "ops/inference.h"

#include "ops/control/control_flow.h"
#include "ops/table.h"
#include "ops/tensor/shape_values.h"

namespace edgeinfer {
namespace {

void Forget(Node& node) {
  node.inferred = false;
  for (Value* output : node.outputs()) {
    if (output == nullptr) continue;
    output->type = {};
    output->elements.reset();
  }
}

// Later nodes can then prove that two sizes are this same one.
void NameUnknownSizes(TensorType& type) {
  if (!type.shape) return;
  for (Dim& dim : *type.shape) {
    if (dim.is_unknown()) dim = Dim::NewSymbol();
  }
}

}  // namespace

void SeedInputTypes(Graph& graph) {
  for (Value* input : graph.inputs()) {
    const ValueInfo& info = *input->declared;
    input->type = {info.dtype, std::nullopt, info.item_dtype};
    if (info.is_optional) input->type = {DType::kOptional, std::nullopt, info.dtype};
    if (info.is_optional || !info.shape || info.shape->size() > kMaxRank) continue;
    Dims& dims = input->type.shape.emplace();
    for (const DeclaredDim& dim : *info.shape) dims.push_back(dim.size ? Dim(*dim.size) : Dim::NewSymbol());
  }
}

void InferNode(Node& node) {
  Forget(node);
  const OpSpec* spec = FindOperator(node);
  const std::unique_ptr<Operator> op = spec != nullptr ? ParseOperator(node, *spec) : nullptr;
  const Operands operands(node);
  if (const auto* control_flow = dynamic_cast<const ControlFlow*>(op.get())) control_flow->TypeBodyInputs(operands);
  for (const Subgraph& subgraph : node.subgraphs()) InferGraph(*subgraph.graph);
  if (!op) return;

  std::vector<TensorType> types = op->InferOutputs(operands);
  for (size_t k = 0; k < types.size(); ++k) {
    NameUnknownSizes(types[k]);
    if (node.output(k) != nullptr) node.output(k)->type = std::move(types[k]);
  }
  PropagateShapeValues(node, *op);
  node.inferred = true;
}

void InferGraph(Graph& graph, std::vector<std::string>* problems) {
  for (Node& node : graph.nodes()) {
    try {
      InferNode(node);
    } catch (const Error& error) {
      Forget(node);
      if (problems != nullptr) problems->push_back(fmt::format("{}: {}", node, error.what()));
    }
  }
}

}  // namespace edgeinfer
