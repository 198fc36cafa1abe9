#include "ops/math/matmul.h"
#include "ops/tensor/movement.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseTransposeIntoGemm(Rewrite& r) {
  if (r.op<Transpose>(r.node("transposed")).Permutation(2) != Shape{1, 0}) return NothingToDo();
  const bool is_first = !r.has("a");
  const auto& gemm = r.op<Gemm>(r.root());
  Node& fused = r.AddCopy(r.root(), r.root().inputs());
  fused.SetInput(is_first ? 0 : 1, r.node("transposed").input(0));
  fused.SetAttribute(is_first ? "transA" : "transB", int64_t{(is_first ? gemm.transpose_a : gemm.transpose_b) ? 0 : 1});
  return Replace(*fused.output());
}

std::vector<Rule> FuseTransposeIntoGemmRules() {
  const Pattern transposed = Op("Transpose").As("transposed");
  return {{Op("Gemm", {transposed}), FuseTransposeIntoGemm},
          {Op("Gemm", {Any("a"), transposed}), FuseTransposeIntoGemm}};
}

}  // namespace

const Pass kFuseTransposeIntoGemm = {
    .name = "fuse-transpose-into-gemm",
    .description = "Makes a Transpose in front of a Gemm its transA or transB",
    .level = EI_LEVEL_ALL,
    .rules = FuseTransposeIntoGemmRules,
};

}  // namespace edgeinfer
