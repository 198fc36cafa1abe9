#include "transforms/pass.h"

#include "base/text.h"
#include "transforms/passes.h"

namespace edgeinfer {

std::span<const Pass* const> AllPasses() {
  static constexpr const Pass* kPasses[] = {
      &kInlineFunctions,
      &kExtractConstants,
      &kInlineConstantIf,
      &kEliminateIdentity,
      &kEliminateDropout,
      &kFoldConstants,
      &kFoldShapes,
      &kEliminateNoopCast,
      &kEliminateNoopReshape,
      &kEliminateNoopTranspose,
      &kEliminateNoopPad,
      &kEliminateNoopSlice,
      &kEliminateNoopExpand,
      &kEliminateNoopArithmetic,
      &kMergeReshapes,
      &kMergeTransposes,
      &kMergeSlices,
      &kMergeConcats,
      &kFuseBatchNorm,
      &kFuseScale,
      &kFuseBias,
      &kFusePadIntoConv,
      &kFuseMatMulAdd,
      &kFuseTransposeIntoGemm,
      &kFuseClips,
      &kFuseHardSigmoid,
      &kFuseHardSwish,
      &kFuseSwish,
      &kFuseLayerNorm,
      &kFuseGelu,
      &kEliminateDeadNodes,
      &kEliminateUnusedInitializers,
      &kMergeDuplicateInitializers,
      &kEliminateCommonSubexpressions,
  };
  static_assert(std::size(kPasses) <= EI_MAX_PASS_NAMES);
  return kPasses;
}

const Pass& FindPass(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass* pass : AllPasses()) {
    if (pass->name == name) return *pass;
    names.push_back(pass->name);
  }
  Fail("there is no pass '{}'; the passes are: {}", name, Join(names, ", "));
}

}  // namespace edgeinfer
