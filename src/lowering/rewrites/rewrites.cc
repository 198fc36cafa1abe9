#include "lowering/rewrites/rewrites.h"

#include "graph/walk.h"
#include "lowering/rewrites/attention.h"
#include "ops/table.h"
#include "transforms/driver.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

bool IsQuantized(const Graph& graph) {
  bool found = false;
  ForEachNode(graph, [&](const Node& node) {
    const OpSpec* spec = FindOperator(node);
    found = found || (spec != nullptr && spec->has(kQuantizes));
  });
  return found;
}

}  // namespace

void RewriteForKernels(Model& model) {
  Graph& graph = *model.graph;
  FuseTransformerLayers(model);
  PassContext context(model, Purpose::kLower);
  // Room for every weight to go from 8 bits to 32.
  context.spare_bytes = (16 << 20) + 4 * StoredSize(graph);
  const auto sweep = [&](std::initializer_list<const Pass*> passes) { Driver(context, passes).Sweep(graph); };

  if (IsQuantized(graph)) {
    // Until the integer kernels have taken theirs, folding must leave quantized weights alone.
    context.purpose = Purpose::kRun;
    sweep({&kFoldConstants, &kInt8Layers, &kKeepQuantized});
    sweep({&kFoldConstants, &kIntegerSums, &kKeepQuantized});
    context.purpose = Purpose::kLower;
  }
  sweep({&kFoldConstants, &kWidenFloat16, &kSpellOutComposites, &kRecognizeShuffles, &kEliminateNoopTranspose,
         &kFuseEpilogues});
  sweep({&kFoldConstants, &kEliminateNoopTranspose, &kMergeTransposes, &kChannelsLast});
  kEliminateCommonSubexpressions.run(context);
#ifndef NDEBUG
  VerifyGraph(graph);
#endif
}

}  // namespace edgeinfer
