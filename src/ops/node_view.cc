#include "ops/node_view.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "graph/graph.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

template <typename T>
T Required(std::string_view name, const T* found, const std::optional<T>& fallback) {
  if (found != nullptr) return *found;
  if (!fallback) Fail("the required attribute '{}' is missing", name);
  return *fallback;
}

template <typename T>
T OrEmpty(const T* found) {
  return found != nullptr ? *found : T();
}

}  // namespace

NodeView::NodeView(const Node& node) : node_(node), read_(node.attributes.size()) {}

int64_t NodeView::opset() const { return node_.opset; }
bool NodeView::has_input(size_t i) const { return node_.input(i) != nullptr; }
bool NodeView::has_output(size_t i) const { return node_.output(i) != nullptr; }
size_t NodeView::input_count() const { return node_.input_count(); }
size_t NodeView::output_count() const { return node_.output_count(); }
bool NodeView::Has(std::string_view name) const { return node_.FindAttribute(name) != nullptr; }

template <typename T>
const T* NodeView::Find(std::string_view name, const char* kind) {
  for (size_t i = 0; i < node_.attributes.size(); ++i) {
    if (node_.attributes[i].name != name) continue;
    read_[i] = true;
    const T* value = std::get_if<T>(&node_.attributes[i].value);
    Require(value != nullptr, "attribute '{}' should be {}", name, kind);
    return value;
  }
  return nullptr;
}

int64_t NodeView::Int(std::string_view name, std::optional<int64_t> fallback) {
  return Required(name, Find<int64_t>(name, "an integer"), fallback);
}

float NodeView::Float(std::string_view name, std::optional<float> fallback) {
  return Required(name, Find<float>(name, "a float"), fallback);
}

int64_t NodeView::Positive(std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = Int(name, fallback);
  constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
  Require(value >= 1 && value <= kLargest, "attribute '{}' is {}, but must lie between 1 and {}", name, value,
          kLargest);
  return value;
}

std::string NodeView::String(std::string_view name, std::string_view fallback) {
  const auto* found = Find<std::string>(name, "a string");
  return found != nullptr ? *found : std::string(fallback);
}

std::optional<int64_t> NodeView::OptionalInt(std::string_view name) {
  return Has(name) ? std::optional(Int(name)) : std::nullopt;
}

DType NodeView::Type(std::string_view name) {
  const int64_t code = Int(name, 0);
  const DType dtype = code == 0 ? DType::kUndefined : DTypeFromOnnx(code);
  Require(code == 0 || kAnyType.contains(dtype), "attribute '{}' asks for {}, which is not supported", name, dtype);
  return dtype;
}

Graph& NodeView::Body(std::string_view name) {
  Graph* body = node_.FindSubgraph(name);
  if (body == nullptr) Fail("the required graph attribute '{}' is missing", name);
  ++bodies_read_;
  return *body;
}

std::vector<int64_t> NodeView::Ints(std::string_view name) {
  return OrEmpty(Find<std::vector<int64_t>>(name, "a list of integers"));
}

std::vector<float> NodeView::Floats(std::string_view name) {
  return OrEmpty(Find<std::vector<float>>(name, "a list of floats"));
}

std::vector<std::string> NodeView::Strings(std::string_view name) {
  return OrEmpty(Find<std::vector<std::string>>(name, "a list of strings"));
}

Tensor NodeView::TensorValue(std::string_view name) { return OrEmpty(Find<Tensor>(name, "a tensor")); }

size_t NodeView::ChoiceIndex(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string value = String(name);
  if (value.empty()) return 0;
  const auto* found = std::find(choices.begin(), choices.end(), value);
  if (found == choices.end()) Fail("attribute '{}' is '{}', but must be one of: {}", name, value, Join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

std::unique_ptr<Operator> NodeView::Wrapped(std::string_view name) {
  Graph scratch;
  Node& inner = scratch.AddNode();
  inner.op_type = String(name);
  inner.opset = node_.opset;
  inner.channels_last = node_.channels_last;
  for (size_t i = 0; i < node_.input_count(); ++i) inner.SetInput(i, &scratch.AddInput({}));
  inner.AddOutput("");
  for (size_t i = 0; i < read_.size(); ++i) {
    if (!read_[i]) inner.attributes.push_back(node_.attributes[i]);
    read_[i] = true;
  }
  return ParseOperator(inner);
}

void NodeView::Ignore(std::initializer_list<std::string_view> names) {
  for (size_t i = 0; i < read_.size(); ++i) {
    if (std::find(names.begin(), names.end(), node_.attributes[i].name) != names.end()) read_[i] = true;
  }
}

void NodeView::RejectUnreadAttributes() const {
  for (size_t i = 0; i < read_.size(); ++i) {
    const std::string& name = node_.attributes[i].name;
    // ONNX leaves names that start with two underscores to tools.
    Require(read_[i] || name.starts_with("__"), "attribute '{}' is repeated, or not one of {} in opset {}", name,
            node_.op_type, node_.opset);
  }
  Require(bodies_read_ == node_.subgraphs().size(), "it has a graph attribute that {} does not take", node_.op_type);
}

}  // namespace edgeinfer
