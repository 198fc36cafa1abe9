#include "transforms/context.h"

namespace edgeinfer {

void PassContext::Count(TransformReport::Tally& tally, std::string subject) {
  if (tally.count++ == 0) tally.first_node = std::move(subject);
}

void PassContext::NoteDeclined(std::string_view pass, const Node& node, std::string_view reason) {
  if (report_ != nullptr) Count(report_->passes[std::string(pass)].declined[std::string(reason)], ToString(node));
}

void PassContext::ForgetDeclined() {
  if (report_ == nullptr) return;
  for (auto& [name, pass] : report_->passes) pass.declined.clear();
}

int64_t StoredSize(const Node& node) {
  constexpr int64_t kPerField = 2;
  int64_t size = std::ssize(node.name) + std::ssize(node.op_type) + std::ssize(node.unparsed) + 3 * kPerField;
  const auto reference = [](const Value* value) {
    return kPerField + (value != nullptr ? std::ssize(value->name) : 0);
  };
  for (const Value* input : node.inputs()) size += reference(input);
  for (size_t k = 0; k < node.output_count(); ++k) size += reference(node.output(k));
  for (const Attribute& attribute : node.attributes) {
    const auto* tensor = std::get_if<Tensor>(&attribute.value);
    size += std::ssize(attribute.name) + 4 * kPerField + (tensor != nullptr ? tensor->byte_count() : 0);
  }
  for (const Subgraph& subgraph : node.subgraphs()) size += StoredSize(*subgraph.graph);
  return size;
}

int64_t StoredSize(const Value& initializer) {
  constexpr int64_t kHeader = 12;
  return initializer.initializer() == nullptr
             ? 0
             : kHeader + std::ssize(initializer.name) + initializer.initializer()->byte_count();
}

int64_t StoredSize(const Graph& graph) {
  int64_t size = 0;
  for (const Node& node : graph.nodes()) size += StoredSize(node);
  for (const Value& leaf : graph.leaves()) size += StoredSize(leaf);
  return size;
}

}  // namespace edgeinfer
