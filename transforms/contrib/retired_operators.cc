// Operators that left the standard with opset 10. Converters from Core ML and Caffe wrote them, and ONNX Runtime still
// runs them.
#include <limits>

#include "base/checked.h"
#include "ops/node_view.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

// Before opset 7, the second operand is broadcast only on request.
Value& Broadcasting(Rewrite& r, const char* type, Value& x, Tensor operand) {
  Value& result = r.Add(type, {&x, &r.AddConstant(std::move(operand))});
  if (result.producer()->opset < 7) result.producer()->SetAttribute("broadcast", int64_t{1});
  return result;
}

}  // namespace

Value& AddScaledActivation(Rewrite& r, Value& x, DType dtype, const char* type, float alpha, float beta) {
  Value& activated = r.Add(type, {&Broadcasting(r, "Mul", x, Tensor::Scalar(dtype, beta))});
  return Broadcasting(r, "Mul", activated, Tensor::Scalar(dtype, alpha));
}

// ScaledTanh and ParametricSoftplus.
Outcome ExpandScaledActivation(Rewrite& r) {
  Value& x = *r.root().input(0);
  NodeView view(r.root());
  const float alpha = view.Float("alpha");
  const float beta = view.Float("beta");
  if (!IsFloat(x.type.dtype)) return Decline(kNeedsTypes);
  return Replace(AddScaledActivation(r, x, x.type.dtype, r.root().Is("ScaledTanh") ? "Tanh" : "Softplus", alpha, beta));
}

// Affine, Scale, and ImageScaler, which has a bias per channel.
Outcome ExpandAffine(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const DType dtype = node.input(0)->type.dtype;
  const float factor = view.Float(node.Is("Affine") ? "alpha" : "scale", 1.0F);
  Tensor bias = Tensor::FromFloats(view.Floats("bias"));
  bias = node.Is("Affine") ? Tensor::Scalar(DType::kFloat32, view.Float("beta", 0.0F))
                           : bias.Reshaped({bias.count(), 1, 1});
  if (!IsFloat(dtype)) return Decline(kNeedsTypes);
  Value& scaled = Broadcasting(r, "Mul", *node.input(0), Tensor::Scalar(dtype, factor));
  return Replace(bias.count() > 0 ? Broadcasting(r, "Add", scaled, bias.ConvertedTo(dtype)) : scaled);
}

// The border is left, top, right, bottom. With `scale`, a height and a width take the place of the last two.
Outcome ExpandCrop(Rewrite& r) {
  NodeView view(r.root());
  const std::vector<int64_t> border = view.Ints("border");
  const std::vector<int64_t> size = view.Ints("scale");
  Require(border.size() == 4 && (size.empty() || size.size() == 2), "'border' needs four numbers, and 'scale' two");
  const auto end = [&](size_t axis) {
    const int64_t margin = border[3 - axis];
    Require(border[1 - axis] >= 0 && margin >= 0, "a border is negative");
    return !size.empty() ? CheckedAdd(border[1 - axis], size[axis])
           : margin > 0  ? -margin
                         : std::numeric_limits<int64_t>::max();
  };
  const Shape ends = {end(0), end(1)};
  Node& slice = r.AddNode("Slice", {r.root().input(0)});
  r.SetIntsArgument(slice, "starts", Shape{border[1], border[0]}, 10);
  r.SetIntsArgument(slice, "ends", ends, 10);
  r.SetIntsArgument(slice, "axes", Shape{2, 3}, 10);
  return Replace(*slice.output());
}

Outcome ExpandDynamicSlice(Rewrite& r) {
  if (!r.Allows(10)) return Decline(kOpsetTooOld);
  Value& sliced = r.Add("Slice", r.root().inputs());
  sliced.producer()->opset = std::max<int64_t>(r.opset(), 10);
  return Replace(sliced);
}

}  // namespace edgeinfer
