#include <algorithm>

#include "transforms/passes.h"

namespace edgeinfer {
namespace {

Outcome FuseMatmulAdd(Rewrite& r) {
  Value& bias = r.value("bias");
  if (bias.initializer() == nullptr) return NothingToDo();
  const TensorType& product = r.value("product").type;
  if (r.value("a").type.rank() != 2 || r.value("b").type.rank() != 2)
    return Decline("the factors are not both matrices");
  if (!IsFloat(product.dtype)) return Decline("other runtimes have Gemm only for floats");
  const Dims addend = bias.type.shape.value_or(Dims(kMaxRank));
  const auto fits = [](const Dim& size, const Dim& target) { return size == 1 || size == target; };
  if (!product.shape || addend.size() > 2 ||
      !std::equal(addend.rbegin(), addend.rend(), product.shape->rbegin(), fits)) {
    return Decline("the addend may enlarge the product");
  }
  Value& gemm = r.Add("Gemm", {&r.value("a"), &r.value("b"), &bias});
  gemm.producer()->name = r.node("product").name;
  return Replace(gemm);
}

std::vector<Rule> FuseMatmulAddRules() {
  return {{Op("MatMul", {Any("a"), Any("b")}).As("product") + Any("bias"), FuseMatmulAdd}};
}

}  // namespace

const Pass kFuseMatMulAdd = {
    .name = "fuse-matmul-add",
    .description = "Makes a MatMul of two matrices plus a bias one Gemm",
    .level = EI_LEVEL_ALL,
    .rules = FuseMatmulAddRules,
};

}  // namespace edgeinfer
