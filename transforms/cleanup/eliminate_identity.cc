#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome BypassIdentity(Rewrite& r) {
  const Node& node = r.root();
  const size_t parts = node.Is("Split") ? node.output_count() : node.input_count();
  return parts == 1 ? Replace(*node.input(0)) : NothingToDo();
}

std::vector<Rule> EliminateIdentityRules() { return {{Op("Identity|Concat|Split|Sum|Min|Max|Mean"), BypassIdentity}}; }

}  // namespace

const Pass kEliminateIdentity = {
    .name = "eliminate-identity",
    .description = "Removes Identity, and Concat, Split, Sum, Min, Max and Mean of one tensor",
    .rules = EliminateIdentityRules,
};

}  // namespace edgeinfer
