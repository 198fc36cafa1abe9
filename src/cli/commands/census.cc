#include "cli/commands/census.h"

#include "base/attention_geometry.h"
#include "base/checked.h"
#include "graph/walk.h"
#include "ops/node_view.h"

namespace edgeinfer {
namespace {

// Nullopt for a node of a kind that is not counted.
std::optional<Dim> MultiplyAddsOf(const Node& node) {
  const auto shape = [](const Value* value) {
    return value != nullptr ? value->type.shape.value_or(Dims(2)) : Dims(2);
  };
  const auto count = [&](const Value* value, size_t first_axis = 0) {
    const Dims dims = shape(value);
    return Product(std::span(dims).subspan(std::min(first_axis, dims.size())));
  };
  const auto last_size = [&](const Value* value) { return shape(value).empty() ? Dim() : shape(value).back(); };
  const Value* x = node.input(0);
  if (node.Is("Conv") || node.Is("ConvInteger")) return count(node.output()) * count(node.input(1), 1);
  if (node.Is("QLinearConv")) return count(node.output()) * count(node.input(3), 1);
  if (node.Is("ConvTranspose")) return count(x) * count(node.input(1), 1);
  if (node.Is("Gemm")) return count(x) * last_size(node.output());
  if (node.Is("MatMul") || node.Is("MatMulInteger") || node.Is("QLinearMatMul"))
    return count(node.output()) * last_size(x);
  if (node.op_type == "CompactMatMul") return count(node.output()) * last_size(x);
  if (node.op_type == "Attend") {
    const bool by_token = (NodeView(node).Int("token_major") & AttentionForm::kOfKeys) != 0;
    const Dims keys = shape(node.input(AttentionForm::kKeys));
    return keys.size() == 4 ? (count(x) + count(node.output())) * keys[by_token ? 1 : 2] : Dim();
  }
  if (node.Is("LSTM") || node.Is("GRU") || node.Is("RNN"))
    return ExactQuotient(count(x), last_size(x)) * (count(node.input(1)) + count(node.input(2)));
  return std::nullopt;
}

}  // namespace

Census::Census(const Model& model) {
  const auto add = [&](const Tensor* tensor) {
    if (tensor == nullptr) return;
    parameters += tensor->count();
    parameter_bytes += tensor->byte_count();
  };
  ForEachGraph(*model.graph, [&](Graph& graph) {
    for (const Value& leaf : graph.leaves()) add(leaf.initializer());
    for (const Node& node : graph.nodes()) {
      ++nodes;
      ++operators[QualifiedType(node)];
      if (node.Is("Constant")) add(std::get_if<Tensor>(node.FindAttribute("value")));
    }
  });
}

MultiplyAdds::MultiplyAdds(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    int64_t dearest = 0;
    for (const Subgraph& subgraph : node.subgraphs()) {
      const MultiplyAdds body(*subgraph.graph);
      dearest = std::max(dearest, body.count);
      complete = complete && body.complete && (node.Is("If") || body.count == 0);
    }
    const Dim own = MultiplyAddsOf(node).value_or(dearest);
    complete = complete && own.is_number();
    if (own.is_number()) count = CheckedAdd(count, own.number());
  }
}

}  // namespace edgeinfer
