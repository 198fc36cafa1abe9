#include "transforms/gradients/rule.h"

#include <algorithm>

#include "base/parse.h"
#include "ops/table.h"

namespace edgeinfer::gradients {
namespace {

template <typename Row>
const Row* FindRow(const Node& node, std::initializer_list<std::span<const Row>> tables) {
  for (const std::span<const Row> table : tables) {
    for (const Row& row : table) {
      if (IsOneOf(node, row.operators)) return &row;
    }
  }
  return nullptr;
}

}  // namespace

bool IsOneOf(const Node& node, std::string_view operators) {
  return std::ranges::count(Split(operators, '|'), QualifiedType(node)) > 0;
}

const Spelling* FindSpelling(const Node& node) { return FindRow(node, {LayerSpellings(), CompositeSpellings()}); }

const GradientRule* FindGradientRule(const Node& node) {
  return FindRow(node, {LayerRules(), PointwiseRules(), ReductionRules(), MovementRules()});
}

RuleContext::RuleContext(Builder& builder, Node& node) : builder_(builder), node_(node), op_(ParseOperator(node)) {}

Node* Forward::SoleReader() const {
  const std::vector<Use>& uses = node().output()->uses();
  return uses.size() == 1 && &uses[0].node->graph() == &node().graph() ? uses[0].node : nullptr;
}

Term Backward::dy(size_t k) const {
  const auto found = state_.gradients.find(node().output(k));
  return found != state_.gradients.end() ? found->second : Term();
}

void Backward::Give(size_t i, Term gradient) const {
  if (!Wants(i)) return;
  Term& sum = state_.gradients[node().input(i)];
  sum = sum ? sum + gradient : gradient;
}

void Backward::GiveSummed(size_t i, Term gradient, const Dims& wide) const {
  if (!Wants(i)) return;
  Dims narrow = input(i).dims();
  const size_t missing = wide.size() - narrow.size();
  narrow.insert(narrow.begin(), missing, 1);
  Ints summed;
  bool only_a_run_can_tell = false;
  for (size_t axis = 0; axis < wide.size(); ++axis) {
    if (narrow[axis] == wide[axis]) continue;
    if (narrow[axis] == 1) summed.push_back(static_cast<int64_t>(axis));
    only_a_run_can_tell = only_a_run_can_tell || !narrow[axis].is_number();
  }
  gradient = Sum(gradient, summed);
  if (only_a_run_can_tell) {
    const Term shape = ShapeOf(input(i));
    gradient = Call("edgeinfer.SumToShape",
                    {gradient, missing > 0 ? Concat({builder().List(Ints(missing, 1)), shape}, 0) : shape});
  }
  Give(i, Squeeze(gradient, AxesFrom(0, static_cast<int64_t>(missing))));
}

// One pass over a value that is kept in any case, for the gradient of the node that reads it, gives this one again.
bool Backward::IsCheap(const Value& value) const {
  const Node* producer = value.producer();
  if (producer == nullptr || !state_.active.contains(&value)) return false;
  if (IsOneOf(*producer, "edgeinfer.ChannelNorm|Gelu|HardSwish|LeakyRelu|Mish|Swish")) return true;
  return IsOneOf(*producer, "edgeinfer.KeyedDropout|Transpose") && IsCheap(*producer->input(0));
}

Term Backward::Saved(Value* value) const {
  if (value == nullptr || !IsCheap(*value)) return builder().Of(value);
  if (const auto found = state_.recomputed.find(value); found != state_.recomputed.end()) return found->second;
  Terms inputs = builder().InputsOf(*value->producer());
  inputs[0] = Saved(inputs[0].value);
  // The mark keeps it from being merged with the original, as a common subexpression.
  return state_.recomputed[value] = builder().AddLike(*value->producer(), inputs, {IntAttribute("__recomputed", 1)})[0];
}

}  // namespace edgeinfer::gradients
