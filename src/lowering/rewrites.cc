#include "lowering/rewrites.h"

#include "graph/walk.h"
#include "transforms/driver.h"
#include "transforms/passes/passes.h"

namespace edgeinfer {

void RewriteForKernels(Model& model) {
  Graph& graph = *model.graph;
  PassContext context(model, Purpose::kLower);
  // Room for every weight to go from 8 bits to 32.
  context.spare_bytes = (16 << 20) + 4 * StoredSize(graph);
  const auto sweep = [&](std::initializer_list<const Pass*> passes) { Driver(context, passes).Sweep(graph); };

  sweep({&kFoldConstants, &kWidenFloat16, &kFuseEpilogues});
  sweep({&kFoldConstants, &kEliminateNoopTranspose, &kMergeTransposes, &kChannelsLast});
  kEliminateCommonSubexpressions.run(context);
#ifndef NDEBUG
  VerifyGraph(graph);
#endif
}

}  // namespace edgeinfer
