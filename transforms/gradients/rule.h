// The two tables of this folder. A spelling rewrites an operator in others, on the way forward. A gradient rule takes
// the gradients of a node's outputs back to its inputs. An operator needs one or the other.
#pragma once

#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "ops/operator.h"
#include "transforms/gradients/builder.h"

namespace edgeinfer::gradients {

// The values that depend on a trainable weight.
using ActiveValues = std::unordered_set<const Value*>;

// What both kinds of rule see of their node.
class RuleContext {
 public:
  RuleContext(Builder& builder, Node& node);

  Builder& builder() const { return builder_; }
  Node& node() const { return node_; }
  template <typename Op>
  const Op& op() const {
    return op_->as<Op>();
  }
  // Empty if it is omitted.
  Term input(size_t i) const { return builder_.Of(node_.input(i)); }
  Term output(size_t k = 0) const { return builder_.Of(node_.output(k)); }

 private:
  Builder& builder_;
  Node& node_;
  std::unique_ptr<Operator> op_;
};

// What the spellings of one graph share.
struct ForwardState {
  ActiveValues active;
  Value* key = nullptr;  // The input from which random masks are drawn.
  int64_t dropouts = 0;
  // For each stored statistic of a BatchNormalization in training, its value after this batch.
  std::unordered_map<const Value*, Value*> statistics;
};

class Forward : public RuleContext {
 public:
  Forward(Builder& builder, Node& node, ForwardState& shared) : RuleContext(builder, node), state(shared) {}

  // Null unless one node alone reads the first output.
  Node* SoleReader() const;

  ForwardState& state;
  // A spelling may take in the node's sole reader. It then names it here, and returns that one's result.
  Node* absorbed = nullptr;
};

struct Spelling {
  std::string_view operators;  // "Conv|ConvTranspose"
  // Gives the node's results, or nothing to keep it.
  Terms (*spell)(Forward&);
};

// What the gradient rules of one graph share.
struct BackwardState {
  const ActiveValues& active;
  std::unordered_map<const Value*, Term> gradients;
  std::unordered_map<const Value*, Term> recomputed;
};

class Backward : public RuleContext {
 public:
  Backward(Builder& builder, Node& node, BackwardState& state) : RuleContext(builder, node), state_(state) {}

  // Empty for an output that the loss does not depend on.
  Term dy(size_t k = 0) const;
  // The forward values, for a rule that reads their elements. For shapes, input() and output() cost less.
  Term x(size_t i = 0) const { return Saved(node().input(i)); }
  Term y(size_t k = 0) const { return Saved(node().output(k)); }

  bool Wants(size_t i) const { return state_.active.contains(node().input(i)); }
  // Adds to the gradient of an input. One that is not wanted is dropped, and later removed as dead.
  void Give(size_t i, Term gradient) const;
  // The same for an input that was broadcast to `wide`, or to the output.
  void GiveSummed(size_t i, Term gradient, const Dims& wide) const;
  void GiveSummed(size_t i, Term gradient) const { GiveSummed(i, gradient, output().dims()); }

 private:
  bool IsCheap(const Value& value) const;
  Term Saved(Value* value) const;

  BackwardState& state_;
};

struct GradientRule {
  std::string_view operators;
  void (*differentiate)(Backward&);
};

// Each file lists its own rows.
std::span<const Spelling> LayerSpellings();
std::span<const Spelling> CompositeSpellings();
std::span<const GradientRule> LayerRules();
std::span<const GradientRule> PointwiseRules();
std::span<const GradientRule> ReductionRules();
std::span<const GradientRule> MovementRules();

bool IsOneOf(const Node& node, std::string_view operators);
// Null if there is none.
const Spelling* FindSpelling(const Node& node);
const GradientRule* FindGradientRule(const Node& node);

// The mean of -log_shares[label] over the items whose label is not `ignored`, as the loss operators define it.
Term NegativeLogLikelihood(Term log_shares, int64_t axis, Term labels, Term class_weights,
                           std::optional<int64_t> ignored, std::string_view reduction);

}  // namespace edgeinfer::gradients
