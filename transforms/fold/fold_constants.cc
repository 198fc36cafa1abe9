#include "base/checked.h"
#include "ops/evaluate.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// Leaves out outputs whose size only the data can tell; those are checked once they exist.
int64_t ExpectedBytes(const Node& node) {
  int64_t bytes = 0;
  for (const Value* output : node.outputs()) {
    const std::optional<Shape> shape = output != nullptr ? output->type.StaticShape() : std::nullopt;
    if (shape) bytes = CheckedAdd(bytes, Tensor(output->type.dtype, *shape, nullptr).byte_count());
  }
  return bytes;
}

Outcome Fold(Rewrite& r) {
  const Node& node = r.root();
  if (node.input_count() == 0) return NothingToDo();
  std::vector<const Tensor*> inputs;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && input->constant() == nullptr) return NothingToDo();
    inputs.push_back(input != nullptr ? input->constant() : nullptr);
  }
  const auto& op = r.op<Operator>(node);
  if (op.spec().has(kRandom)) return Decline("it is random");
  if (!node.subgraphs().empty()) return Decline("it has a subgraph");
  if (node.Is("Optional")) return Decline("an optional cannot be an initializer");
  if (node.Is("DequantizeLinear") && r.purpose() != Purpose::kLower)
    return Decline("the weights are to stay quantized");
  std::vector<Tensor> results;
  try {
    if (!r.CanAfford(ExpectedBytes(node))) return Decline("the result would exceed the size budget");
    results = Evaluate(op, Inputs(inputs));
  } catch (const Error&) {
    return Decline("it fails on these constants");
  }
  int64_t bytes = 0;
  for (const Tensor& result : results) {
    if (result.dtype() == DType::kSequence) return Decline("a sequence cannot be an initializer");
    bytes += result.byte_count();
  }
  if (!r.CanAfford(bytes)) return Decline("the result would exceed the size budget");

  Outcome outcome;
  for (size_t k = 0; k < results.size(); ++k) {
    const bool read = node.output(k) != nullptr && !node.output(k)->uses().empty();
    outcome.replacements.push_back(read ? &r.AddConstant(results[k]) : nullptr);
  }
  return outcome;
}

std::vector<Rule> FoldConstantsRules() { return {{Op("*"), Fold}}; }

}  // namespace

const Pass kFoldConstants = {
    .name = "fold-constants",
    .description = "Computes nodes whose inputs are all constant, within the size budget",
    .rules = FoldConstantsRules,
};

}  // namespace edgeinfer
