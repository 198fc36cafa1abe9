// The IR. A Graph owns its Nodes, inputs and initializers; a Node owns its output Values and its subgraphs.
// A node in a subgraph reads an outer Value directly, so one use list covers readers, captures and graph outputs.
// Names are only labels: nothing looks a value up by name after loading, and saving makes them unique.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/clamp.h"
#include "base/tensor.h"
#include "graph/dim.h"
#include "graph/value_info.h"

namespace edgeinfer {

class Graph;
class Node;

struct Use {
  Node* node;  // A graph's results() node when the value is an output of that graph.
  size_t index;
};

class Value {
 public:
  Value(Graph& graph, Node* producer, std::string label)
      : name(std::move(label)), graph_(&graph), producer_(producer) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  Graph& graph() const { return *graph_; }
  Node* producer() const { return producer_; }
  const std::vector<Use>& uses() const { return uses_; }
  bool is_input() const { return is_input_; }
  bool is_graph_output() const;

  // The stored tensor: a constant, or the default of an input.
  const Tensor* initializer() const { return initializer_.defined() ? &initializer_ : nullptr; }
  // The stored tensor, unless a caller can override it.
  const Tensor* constant() const { return is_input_ ? nullptr : initializer(); }

  void ReplaceUsesWith(Value& replacement);

  std::string name;
  TensorType type;               // Only what inference has proved.
  std::optional<Dims> elements;  // Of a small integer tensor that is computed from shapes.
  std::unique_ptr<ValueInfo> declared;
  std::string unparsed;  // An initializer's other fields in the file.

 private:
  friend class Graph;
  friend class Node;

  Graph* graph_;
  Node* producer_;
  std::vector<Use> uses_;
  Tensor initializer_;
  bool is_input_ = false;
  std::list<Value>::iterator position_;  // Among the graph's leaves, if it has no producer.
};

// In a function's body: the value of the caller's attribute of this name.
struct AttributeReference {
  std::string name;
  bool operator==(const AttributeReference&) const = default;
};

// A kind of attribute that no operator here reads, kept as the file has it.
struct UnparsedAttribute {
  std::string bytes;
  bool operator==(const UnparsedAttribute&) const = default;
};

using AttributeValue = std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>, std::vector<float>,
                                    std::vector<std::string>, AttributeReference, UnparsedAttribute>;

struct Attribute {
  std::string name;
  AttributeValue value;
  bool operator==(const Attribute&) const = default;
};

struct Subgraph {
  std::string attribute;
  std::unique_ptr<Graph> graph;
};

class Node {
 public:
  explicit Node(Graph& graph) : graph_(&graph) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Graph& graph() const { return *graph_; }
  Node* next() const;  // Null for the last.
  bool Is(std::string_view standard_type) const { return op_type == standard_type && domain.empty(); }

  // Omitted optional inputs and outputs are null.
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  Value* input(size_t i) const { return i < inputs_.size() ? inputs_[i] : nullptr; }
  Value* output(size_t i = 0) const { return i < outputs_.size() ? outputs_[i].get() : nullptr; }
  const std::vector<Value*>& inputs() const { return inputs_; }
  std::vector<Value*> outputs() const;
  // The tensor of input `i`, if that is present and constant.
  const Tensor* constant_input(size_t i) const { return input(i) != nullptr ? input(i)->constant() : nullptr; }

  void SetInput(size_t i, Value* value);
  void SetInputs(std::span<Value* const> values);
  Value& AddOutput(std::string label);
  void AddOmittedOutput() { outputs_.emplace_back(); }

  const AttributeValue* FindAttribute(std::string_view attribute) const;
  void SetAttribute(std::string_view attribute, AttributeValue value);
  void EraseAttribute(std::string_view attribute);

  const std::vector<Subgraph>& subgraphs() const { return subgraphs_; }
  Graph* FindSubgraph(std::string_view attribute) const;
  Graph& AddSubgraph(std::string attribute);

  std::string name;
  std::string domain;  // Empty for standard ONNX.
  std::string op_type;
  std::string overload;
  int64_t opset = 0;  // The version of `domain` that gives this node its meaning; 0 if none is imported.
  std::vector<Attribute> attributes;
  std::string unparsed;
  bool inferred = false;  // The last inference knew the operator and found no fault.

  // Set only by lowering, on a graph that is never saved.
  bool channels_last = false;  // The data is NHWC, while attributes, axes and weights keep their NCHW meaning.
  Clamp clamp;                 // Applies to the first output.

 private:
  friend class Graph;

  Graph* graph_;
  std::vector<Value*> inputs_;
  std::vector<size_t> use_positions_;  // Where each input's use list names this node, for removal in constant time.
  std::vector<std::unique_ptr<Value>> outputs_;
  std::vector<Subgraph> subgraphs_;
  std::list<Node>::iterator position_;
};

// "node 'stem/conv' (Conv)", in the model's own names.
std::string ToString(const Node& node);
// "Conv", "com.microsoft.FusedConv"
std::string QualifiedType(const Node& node);

// Nodes are kept in an order in which they can run.
class Graph {
 public:
  explicit Graph(Node* owner = nullptr) : owner_(owner), results_(*this) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Node* owner() const { return owner_; }
  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  // The values that no node makes: inputs and initializers.
  std::list<Value>& leaves() { return leaves_; }
  const std::list<Value>& leaves() const { return leaves_; }
  const std::vector<Value*>& inputs() const { return inputs_; }

  // A pseudo-node whose inputs are the graph's outputs. Their names live in output_infos, so any value can be one.
  Node& results() { return results_; }
  const std::vector<Value*>& outputs() const { return results_.inputs(); }
  void AddOutput(Value& value, ValueInfo info);

  // `default_value` may be undefined.
  Value& AddInput(ValueInfo info, Tensor default_value = {});
  Value& AddConstant(std::string label, Tensor tensor);
  // Turns the inputs that have a default, and that `freeze` picks, into constants.
  template <typename Predicate>
  void FreezeInputs(const Predicate& freeze) {
    std::erase_if(inputs_, [&](Value* input) { return input->initializer() && freeze(*input) && Freeze(*input); });
  }

  // `before` is a node of this graph, or null for the end.
  Node& AddNode(Node* before = nullptr);
  void MoveToEnd(Node& node);
  // Moves the nodes and constants of `other`, which has no inputs, in front of `before`.
  void Absorb(Graph& other, Node& before);

  // Nothing may still use what is erased.
  void Erase(Node& node);
  void EraseConstant(Value& constant);

  std::string name;
  std::vector<ValueInfo> output_infos;
  std::string unparsed;

 private:
  Value& AddLeaf(std::string label, Tensor tensor);
  static bool Freeze(Value& input);
  static void Disconnect(Node& node);

  Node* owner_;
  std::list<Value> leaves_;
  std::vector<Value*> inputs_;
  std::list<Node> nodes_;
  Node results_;
};

}  // namespace edgeinfer
