// No Pi before the 5 has half-precision arithmetic. So each float16 operator gets casts around it, and a cast back to
// float32 skips the one that this pass put before it. Casts that the model itself asks for still round.
#include <algorithm>

#include "lowering/rewrites/rewrites.h"
#include "ops/language/compact_weights.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kAddedCast = "__widened";  // An attribute, which operators ignore by its name.

bool IsHalf(const Value* value) { return value != nullptr && value->type.dtype == DType::kFloat16; }

// Weights that a kernel reads as they are stored.
bool StaysHalf(const Node& node, size_t input) {
  if (node.Is("Gather")) return node.constant_input(input) != nullptr;
  return node.op_type == "CompactMatMul" && input >= CompactMatMul::kCodes && input <= CompactMatMul::kZeros;
}

Value& AddCast(Rewrite& r, Value& x, DType to) { return r.Add("Cast", {&x}, {{"to", int64_t{static_cast<int>(to)}}}); }

Outcome Widen(Rewrite& r) {
  const Node& node = r.root();
  const auto widens = [&](size_t i) { return IsHalf(node.input(i)) && !StaysHalf(node, i); };
  size_t first = 0;
  while (first < node.input_count() && !widens(first)) ++first;
  if (first == node.input_count()) return NothingToDo();
  const std::vector<Value*> outputs = node.outputs();
  const auto is_sequence = [](const Value* value) { return value != nullptr && value->type.dtype == DType::kSequence; };
  if (r.op<Operator>(node).spec().has(kTypeMatters)) return Decline("its input's type decides its result");
  if (!node.subgraphs().empty() || std::any_of(outputs.begin(), outputs.end(), is_sequence))
    return Decline("a body or a sequence would change its type");
  std::vector<Value*> inputs = node.inputs();
  for (size_t i = first; i < inputs.size(); ++i) {
    if (!widens(i)) continue;
    Value*& input = inputs[i];
    const Node* producer = input->producer();
    const bool was_wide = producer != nullptr && producer->FindAttribute(kAddedCast) != nullptr && producer->Is("Cast");
    input = was_wide ? producer->input(0) : &AddCast(r, *input, DType::kFloat32);
  }
  Outcome outcome{r.AddCopy(node, inputs).outputs(), ""};
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (!IsHalf(outputs[k])) continue;
    outcome.replacements[k] = &AddCast(r, *outcome.replacements[k], DType::kFloat16);
    outcome.replacements[k]->producer()->SetAttribute(kAddedCast, int64_t{1});
  }
  return outcome;
}

}  // namespace

const Pass kWidenFloat16 = {.name = "widen-float16", .rules = [] { return std::vector<Rule>{{Op("*"), Widen}}; }};

}  // namespace edgeinfer
