// What a rule sees of a match, and how it builds the replacement. A rule checks first and builds last: it must not
// decline after adding anything.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "ops/operator.h"
#include "transforms/context.h"
#include "transforms/pattern.h"

namespace edgeinfer {

struct Outcome {
  std::vector<Value*> replacements;  // One per output of the root; null for one that nothing reads.
  std::string_view refusal;          // Empty too when there was nothing to do.
};

inline Outcome Replace(Value& value) { return {{&value}, ""}; }
inline Outcome Decline(std::string_view reason) { return {{}, reason}; }
inline Outcome NothingToDo() { return {}; }

class Rewrite {
 public:
  Rewrite(PassContext& context, const Match& match) : context_(context), match_(match) {}

  Node& root() const { return *match_.nodes[0]; }
  bool has(std::string_view name) const { return match_.Find(name) != nullptr; }
  Value& value(std::string_view name) const { return *match_.Find(name); }
  Node& node(std::string_view name) const { return *value(name).producer(); }
  const Tensor& constant(std::string_view name) const { return *value(name).constant(); }
  double scalar(std::string_view name) const { return constant(name).Real(0); }
  // The parsed attributes of a matched node.
  template <typename Op>
  const Op& op(const Node& matched) {
    return Parsed(matched).as<Op>();
  }

  Purpose purpose() const { return context_.purpose; }
  int64_t opset() const;
  // Whether the result may use what `since` introduced.
  bool Allows(int64_t since) const { return purpose() != Purpose::kSave || opset() >= since; }
  // Whether new constants of this size fit the budget, given those that the match sets free.
  bool CanAfford(int64_t bytes) const;

  // New nodes go in front of the root, and take its name.
  Node& AddNode(std::string_view op_type, const std::vector<Value*>& inputs, size_t outputs = 1);
  Value& Add(std::string_view op_type, const std::vector<Value*>& inputs, std::vector<Attribute> attributes = {});
  // A node with the name, type and attributes of `original`.
  Node& AddCopy(const Node& original, const std::vector<Value*>& inputs);
  // `values` become an attribute before opset `input_since`, and the next input from then on.
  void SetIntsArgument(Node& node, std::string_view attribute, std::span<const int64_t> values, int64_t input_since);
  Value& AddClip(Value& x, const Clamp& bounds, DType dtype);
  Value& AddConstant(Tensor tensor, std::string_view label = "");
  Value& AddScalar(DType dtype, double value) { return AddConstant(Tensor::Scalar(dtype, value)); }
  Value& AddInts(std::span<const int64_t> values) { return AddConstant(Tensor::FromInts(values)); }
  // Moves the content of `branch` in front of the root.
  void Absorb(Graph& branch);

  // The first node that was added, which the driver visits next.
  Node* first_added() const { return first_added_; }
  // Whether `value` was made by this rewrite.
  bool IsNew(const Value& value) const;

 private:
  const Operator& Parsed(const Node& matched);

  PassContext& context_;
  const Match& match_;
  Node* first_added_ = nullptr;
  std::vector<const Value*> added_;
  std::vector<std::unique_ptr<Operator>> parsed_;
};

struct Rule {
  Pattern pattern;
  Outcome (*rewrite)(Rewrite&);
  // Otherwise the driver declines when anything else reads a value inside the match, which would then be computed
  // twice.
  bool allows_shared_values = false;
  // For rules that give an operator outside the operator table its meaning. They must check the node themselves.
  bool matches_unknown_operators = false;
};

// Whether the first output provably has the first input's shape.
bool KeepsShape(const Node& node);

// The bounds of a Relu, or of a Clip whose bounds are constants that float32 holds exactly.
std::optional<Clamp> ClampOf(const Node& node);

}  // namespace edgeinfer
