#include "ops/tensor/movement.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

// Merging a long chain pair by pair would take quadratic time.
constexpr size_t kMostInputs = 64;

Outcome MergeConcats(Rewrite& r) {
  const Node& root = r.root();
  const int64_t axis = r.op<Concat>(root).axis;
  std::vector<Value*> parts;
  bool merged = false;
  for (Value* input : root.inputs()) {
    const Node* inner = input->producer();
    const bool absorbs = inner != nullptr && inner->inferred && inner->Is("Concat") &&
                         &inner->graph() == &root.graph() && input->uses().size() == 1 &&
                         inner->input_count() < kMostInputs && r.op<Concat>(*inner).axis == axis;
    absorbs ? void(parts.insert(parts.end(), inner->inputs().begin(), inner->inputs().end())) : parts.push_back(input);
    merged = merged || absorbs;
  }
  return merged ? Replace(*r.AddCopy(root, parts).output()) : NothingToDo();
}

std::vector<Rule> MergeConcatsRules() { return {{Op("Concat"), MergeConcats}}; }

}  // namespace

const Pass kMergeConcats = {
    .name = "merge-concats",
    .description = "Merges a Concat into the Concat along the same axis that reads it",
    .rules = MergeConcatsRules,
};

}  // namespace edgeinfer
