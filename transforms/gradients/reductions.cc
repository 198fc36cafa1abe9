// Gradients of the operators that combine many elements: reductions, pools, softmax, normalizations and Einsum.
#include <algorithm>

#include "ops/math/einsum.h"
#include "ops/math/reduction.h"
#include "ops/nn/normalization.h"
#include "ops/nn/pooling.h"
#include "ops/nn/softmax.h"
#include "ops/node_view.h"
#include "transforms/gradients/rule.h"

namespace edgeinfer::gradients {
namespace {

Term SpreadOver(Term gradient, Term x, const Ints& axes) {
  // The spatial axes of a feature map, which is best made in the layout of its neighbours.
  if (x.rank() == 4 && axes == Ints{2, 3})
    return ToChannelsFirst(Call("Expand", {ToChannelsLast(gradient), ChannelsLastShapeOf(x)}));
  return Call("Expand", {gradient, ShapeOf(x)});
}

// The product of the other elements, also where some are zero.
Term ProductOfOthers(Term x, const Ints& axes) {
  const Term is_zero = Equal(x, x.builder->Real(0));
  const Term nonzero = Where(is_zero, x.builder->Real(1), x);
  const Term other_zeros = Sum(AsReal(is_zero), axes) - AsReal(is_zero);
  return ExceptWhere(other_zeros > 0, Call("ReduceProd", {nonzero, x.builder->List(axes)}) / nonzero);
}

void DifferentiateReduce(Backward& b) {
  const auto& op = b.op<Reduce>();
  const std::optional<IntList> listed = op.axes.Get(Operands(b.node()));
  if (!listed) Fail("its axes are not known before a run");
  const AxisSet reduced = op.Reduced(*listed, b.input(0).dims().size());
  Ints axes = AxesFrom(0, b.input(0).rank());
  std::erase_if(axes, [&](int64_t axis) { return !reduced[static_cast<size_t>(axis)]; });
  const auto kept = [&](Term t) { return op.keep_dims ? t : Unsqueeze(t, axes); };
  const Term dy = kept(b.dy());
  switch (op.kind) {
    case Reduce::kSum:
      return b.Give(0, SpreadOver(dy, b.input(0), axes));
    case Reduce::kMean:
      return b.Give(0, SpreadOver(dy / CountOf(b.input(0), axes), b.input(0), axes));
    case Reduce::kLogSum:
      return b.Give(0, SpreadOver(dy / Sum(b.x(), axes), b.input(0), axes));
    case Reduce::kMax:
    case Reduce::kMin: {
      const Term chosen = AsReal(Equal(b.x(), kept(b.y())));
      return b.Give(0, chosen * (dy / Sum(chosen, axes)));
    }
    case Reduce::kProd:
      return b.Give(0, axes.empty() ? dy : dy * ProductOfOthers(b.x(), axes));
    case Reduce::kL1:
      return b.Give(0, dy * Sign(b.x()));
    case Reduce::kLp: {
      const Term y = kept(b.y());
      const Term slope = op.power == 2 ? b.x() : Sign(b.x()) * Power(Abs(b.x()), op.power - 1);
      return b.Give(0, slope * OnlyWhere(y > 0, dy / Power(y, op.power - 1)));
    }
    case Reduce::kSumSquare:
      return b.Give(0, b.x() * (dy * 2));
    case Reduce::kLogSumExp:
      return b.Give(0, Exp(b.x() - kept(b.y())) * dy);
  }
}

void DifferentiateCumSum(Backward& b) {
  NodeView node(b.node());
  b.Give(0, Call("CumSum", {b.dy(), b.input(1)},
                 {IntAttribute("exclusive", node.Int("exclusive", 0)),
                  IntAttribute("reverse", node.Flag("reverse") ? 0 : 1)}));
}

void DifferentiatePool(Backward& b) {
  Require(b.op<Pool>().window.rank() <= 2, "only windows of one or two axes have a gradient");
  Terms inputs = {ToChannelsLast(b.dy()), ChannelsLastShapeOf(b.input(0))};
  if (b.op<Pool>().kind == Pool::kMax) inputs.insert(inputs.end(), {ToChannelsLast(b.x()), ToChannelsLast(b.y())});
  b.Give(0, ToChannelsFirst(Call("edgeinfer.PoolGradient", inputs, b.node().attributes)));
}

void DifferentiateSoftmax(Backward& b) {
  const auto& op = b.op<Softmax>();
  const int64_t first = b.input(0).Axis(op.axis);
  const Ints axes = AxesFrom(first, op.flattens ? b.input(0).rank() : first + 1);
  const Term dy = b.dy();
  b.Give(0, op.kind == Softmax::kSoftmax ? (dy - Sum(dy * b.y(), axes)) * b.y() : dy - Exp(b.y()) * Sum(dy, axes));
}

// Data that has been normalized along some axes, computed again.
struct Normalized {
  Normalized(Term x, Ints over, double epsilon, bool subtracts_mean) : axes(std::move(over)), centered(subtracts_mean) {
    const Term deviations = centered ? x - Mean(x, axes) : x;
    gain = 1 / Sqrt(Mean(deviations * deviations, axes) + epsilon);
    values = deviations * gain;
  }

  Term InputGradient(Term of_values) const {
    const Term along = values * Mean(of_values * values, axes);
    return ((centered ? of_values - Mean(of_values, axes) : of_values) - along) * gain;
  }

  Ints axes;
  bool centered;
  Term gain;
  Term values;
};

void DifferentiateLayerNorm(Backward& b) {
  const auto& op = b.op<LayerNormalization>();
  Require(!b.dy(1) && !b.dy(2), "its statistics have no gradient");
  const Normalized normal(b.x(), AxesFrom(b.input(0).Axis(op.axis), b.input(0).rank()), op.epsilon, op.centered);
  b.GiveSummed(1, b.dy() * normal.values);
  b.GiveSummed(2, b.dy());
  b.Give(0, normal.InputGradient(b.dy() * b.x(1)));
}

void DifferentiateGroupNorm(Backward& b) {
  const auto& op = b.op<GroupNormalization>();
  Builder& builder = b.builder();
  const auto grouped = [&](Term x) { return op.groups ? Reshape(x, builder.List({0, *op.groups, -1})) : x; };
  const auto ungrouped = [&](Term x) { return op.groups ? Reshape(x, ShapeOf(b.input(0))) : x; };
  const Term x = grouped(b.x());
  const Normalized normal(x, AxesFrom(2, x.rank()), op.epsilon, true);
  // In either form of the parameters, they lie along axis 1 of these.
  const Term dy = op.scale_per_group ? grouped(b.dy()) : b.dy();
  const Term values = op.scale_per_group ? normal.values : ungrouped(normal.values);
  Ints others = AxesFrom(0, dy.rank());
  others.erase(others.begin() + 1);
  b.Give(1, Squeeze(Sum(dy * values, others), others));
  b.Give(2, Squeeze(Sum(dy, others), others));
  const Term scaled = dy * Unsqueeze(b.x(1), others);
  b.Give(0, ungrouped(normal.InputGradient(op.scale_per_group ? scaled : grouped(scaled))));
}

// An operand's gradient is an Einsum too, with that operand and the result in each other's place.
void DifferentiateEinsum(Backward& b) {
  Einsum::Labels labels = b.op<Einsum>().LabelAxes(Operands(b.node()));
  std::string all = labels.output;
  for (const std::string& term : labels.inputs) all += term;
  const auto in_letters = [&](std::string text) {
    std::string distinct = all;
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (char& label : text) {
      const size_t index = distinct.find(label);
      if (index != std::string::npos) label = static_cast<char>(index < 26 ? 'a' + index : 'A' + index - 26);
    }
    return text;
  };
  for (size_t i = 0; i < labels.inputs.size(); ++i) {
    if (!b.Wants(i)) continue;
    Terms operands = {b.dy()};
    std::string equation = labels.output;
    for (size_t k = 0; k < labels.inputs.size(); ++k) {
      if (k == i) continue;
      operands.push_back(b.x(k));
      equation += "," + labels.inputs[k];
    }
    std::string result;
    Ints summed_alone;
    for (size_t axis = 0; axis < labels.inputs[i].size(); ++axis) {
      const char label = labels.inputs[i][axis];
      Require(std::ranges::count(labels.inputs[i], label) == 1, "a diagonal has no gradient");
      equation.find(label) != std::string::npos ? result.push_back(label)
                                                : summed_alone.push_back(static_cast<int64_t>(axis));
    }
    const Term product = Call("Einsum", operands, {{"equation", in_letters(equation.append("->").append(result))}});
    const Term gradient = Call("Expand", {Unsqueeze(product, summed_alone), ShapeOf(b.input(i))});
    b.GiveSummed(i, gradient, gradient.dims());
  }
}

constexpr GradientRule kReductionRules[] = {
    {"GlobalAveragePool|GlobalLpPool|GlobalMaxPool|ReduceL1|ReduceL2|ReduceLogSum|ReduceLogSumExp|ReduceMax|ReduceMean|"
     "ReduceMin|ReduceProd|ReduceSum|ReduceSumSquare",
     DifferentiateReduce},
    {"AveragePool|MaxPool", DifferentiatePool},
    {"CumSum", DifferentiateCumSum},
    {"Einsum", DifferentiateEinsum},
    {"GroupNormalization|InstanceNormalization", DifferentiateGroupNorm},
    {"LayerNormalization|RMSNormalization", DifferentiateLayerNorm},
    {"LogSoftmax|Softmax", DifferentiateSoftmax},
};

}  // namespace

std::span<const GradientRule> ReductionRules() { return kReductionRules; }

}  // namespace edgeinfer::gradients
