#include "graph/walk.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

void EliminateUnusedInitializers(PassContext& context) {
  ForEachGraph(*context.model.graph, [&](Graph& graph) {
    if (context.purpose == Purpose::kSave) graph.FreezeInputs([](const Value& input) { return input.uses().empty(); });
    for (auto next = graph.leaves().begin(); next != graph.leaves().end();) {
      Value& value = *next++;
      if (value.constant() == nullptr || !value.uses().empty()) continue;
      context.NoteApplied(kEliminateUnusedInitializers.name, value.name);
      graph.EraseConstant(value);
    }
  });
}

}  // namespace

const Pass kEliminateUnusedInitializers = {
    .name = "eliminate-unused-initializers",
    .description = "Removes initializers that nothing reads, also from the inputs",
    .run = EliminateUnusedInitializers,
};

}  // namespace edgeinfer
