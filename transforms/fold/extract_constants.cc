#include "ops/evaluate.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome Extract(Rewrite& r) {
  // The usual form is shared, not copied.
  const auto* stored = std::get_if<Tensor>(r.root().FindAttribute("value"));
  return Replace(r.AddConstant(stored != nullptr ? *stored : Evaluate(r.op<Operator>(r.root()), Inputs({}))[0]));
}

std::vector<Rule> ExtractConstantsRules() { return {{Op("Constant"), Extract}}; }

}  // namespace

const Pass kExtractConstants = {
    .name = "extract-constants",
    .description = "Turns Constant nodes into initializers",
    .rules = ExtractConstantsRules,
};

}  // namespace edgeinfer
