#include "ops/math/reduction.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

constexpr int64_t kLayerNormOpset = 17;

// How many trailing axes the ReduceMean covers while keeping them; 0 if it does anything else.
size_t TrailingAxes(Rewrite& r, const Node& node, size_t rank) {
  const auto& reduce = r.op<Reduce>(node);
  const std::optional<IntList> axes = reduce.axes.Get(Operands(node));
  if (!axes || !reduce.keep_dims) return 0;
  const AxisSet reduced = reduce.Reduced(*axes, rank);
  return (reduced >> (rank - reduced.count())).count() == reduced.count() ? reduced.count() : 0;
}

Outcome FuseCore(Rewrite& r) {
  Value& x = r.value("x");
  if (!x.type.shape || !IsFloat(x.type.dtype)) return Decline("the input's type or rank is unknown");
  const Dims& shape = *x.type.shape;
  const size_t axes = TrailingAxes(r, r.node("mean"), shape.size());
  if (axes == 0 || axes != TrailingAxes(r, r.node("variance"), shape.size()))
    return Decline("the means are not both over the last axes");
  const auto sizes = ToNumbers({shape.end() - static_cast<ptrdiff_t>(axes), shape.end()});
  if (!sizes) return Decline("the normalized size is known only at run time");
  if (x.type.dtype == DType::kFloat64) return Decline("LayerNormalization computes in float32");
  if (!r.Allows(kLayerNormOpset)) return Decline("LayerNormalization needs opset 17");
  if (!r.CanAfford(Tensor(x.type.dtype, Shape(*sizes), nullptr).byte_count()))
    return Decline("its scale would exceed the size budget");
  Tensor ones(x.type.dtype, Shape(*sizes));
  for (int64_t i = 0; i < ones.count(); ++i) ones.SetReal(i, 1);
  return Replace(r.Add("LayerNormalization", {&x, &r.AddConstant(ones, "scale")},
                       {{"axis", -static_cast<int64_t>(axes)}, {"epsilon", static_cast<float>(r.scalar("epsilon"))}}));
}

// A Mul or Add after it becomes its scale or bias.
Outcome FuseAffine(Rewrite& r) {
  const Node& norm = r.node("normalized");
  const Tensor& scale = r.constant("scale");
  const Tensor& operand = r.constant("operand");
  if (norm.input(2) != nullptr || norm.output_count() != 1) return NothingToDo();
  Shape padded(operand.rank() - std::min(operand.rank(), scale.rank()), 1);
  for (const int64_t size : scale.shape()) padded.push_back(size);
  if (operand.shape() != padded || norm.output()->type.rank() < operand.rank())
    return Decline("the constant does not have the normalized shape");
  Tensor merged = operand.Reshaped(scale.shape()).Clone();
  const std::string& label = r.value("operand").name;
  if (r.root().Is("Add"))
    return Replace(*r.AddCopy(norm, {norm.input(0), norm.input(1), &r.AddConstant(merged, label)}).output());
  for (int64_t i = 0; i < merged.count(); ++i) merged.SetReal(i, merged.Real(i) * scale.Real(i));
  return Replace(*r.AddCopy(norm, {norm.input(0), &r.AddConstant(merged, label)}).output());
}

std::vector<Rule> FuseLayerNormRules() {
  const Pattern x = Any("x");
  const Pattern deviation = x - Op("ReduceMean", {x}).As("mean");
  const Pattern square = Either({Op("Pow", {deviation, Scalar(2.0)}), deviation * deviation});
  const Pattern spread = Op("Sqrt", {Op("ReduceMean", {square}).As("variance") + Scalar("epsilon")});
  const Pattern normalized = Op("LayerNormalization", {x, Constant("scale")}).As("normalized");
  return {{deviation / spread, FuseCore},
          {deviation * Op("Reciprocal", {spread}), FuseCore},
          {Op("Mul|Add", {normalized, Constant("operand")}), FuseAffine}};
}

}  // namespace

const Pass kFuseLayerNorm = {
    .name = "fuse-layer-norm",
    .description = "Recognizes a spelled-out LayerNormalization, with its scale and bias",
    .level = EI_LEVEL_ALL,
    .rules = FuseLayerNormRules,
};

}  // namespace edgeinfer
