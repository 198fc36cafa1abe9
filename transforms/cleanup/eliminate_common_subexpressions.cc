#include <algorithm>
#include <unordered_set>

#include "base/file.h"
#include "graph/walk.h"
#include "ops/table.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

size_t Mix(size_t hash, size_t value) { return hash * 1000003 + value; }

size_t HashOf(const AttributeValue& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return static_cast<size_t>(*number);
  if (const auto* real = std::get_if<float>(&value)) return std::hash<float>()(*real);
  if (const auto* tensor = std::get_if<Tensor>(&value))
    return std::hash<std::string_view>()(AsText(tensor->byte_span()));
  size_t hash = value.index();
  if (const auto* numbers = std::get_if<std::vector<int64_t>>(&value)) {
    for (const int64_t number : *numbers) hash = Mix(hash, static_cast<size_t>(number));
  }
  return hash;
}

struct SameComputation {
  size_t operator()(const Node* node) const {
    size_t hash = std::hash<std::string>()(node->op_type);
    for (const Value* input : node->inputs()) hash = Mix(hash, std::hash<const Value*>()(input));
    for (const Attribute& attribute : node->attributes) hash += HashOf(attribute.value);
    return hash;
  }

  bool operator()(const Node* a, const Node* b) const {
    const auto both_or_neither = [](const Value* x, const Value* y) { return (x == nullptr) == (y == nullptr); };
    const std::vector<Value*> a_outputs = a->outputs();
    const std::vector<Value*> b_outputs = b->outputs();
    return a->op_type == b->op_type && a->domain == b->domain && a->opset == b->opset && a->inputs() == b->inputs() &&
           a->channels_last == b->channels_last && a->clamp == b->clamp &&
           std::is_permutation(a->attributes.begin(), a->attributes.end(), b->attributes.begin(),
                               b->attributes.end()) &&
           std::equal(a_outputs.begin(), a_outputs.end(), b_outputs.begin(), b_outputs.end(), both_or_neither);
  }
};

void EliminateCommonSubexpressions(PassContext& context) {
  ForEachGraph(*context.model.graph, [&](Graph& graph) {
    std::unordered_set<Node*, SameComputation, SameComputation> distinct(graph.nodes().size());
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      // An operator that we do not know may be random too.
      const OpSpec* spec = FindOperator(node);
      if (spec == nullptr || spec->has(kRandom) || !node.subgraphs().empty()) continue;
      const auto [twin, is_new] = distinct.insert(&node);
      if (is_new) continue;
      context.NoteApplied(kEliminateCommonSubexpressions.name, node);
      for (size_t k = 0; k < node.output_count(); ++k) {
        if (node.output(k) != nullptr) node.output(k)->ReplaceUsesWith(*(*twin)->output(k));
      }
      graph.Erase(node);
    }
  });
}

}  // namespace

const Pass kEliminateCommonSubexpressions = {
    .name = "eliminate-common-subexpressions",
    .description = "Keeps one of each set of nodes that compute the same thing",
    .run = EliminateCommonSubexpressions,
};

}  // namespace edgeinfer
