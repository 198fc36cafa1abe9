#include "transforms/gradients/losses.h"

#include "ops/nn/softmax.h"
#include "ops/table.h"
#include "transforms/gradients/rule.h"

namespace edgeinfer::gradients {
namespace {

// `x` as it would be without a last operator of these types, which only rearrangements may follow. Empty if there is
// none.
Term Without(std::string_view operators, Term x) {
  const Node* producer = x.value->producer();
  if (producer == nullptr) return {};
  Terms inputs = x.builder->InputsOf(*producer);
  if (IsOneOf(*producer, operators)) return inputs[0];
  if (!IsOneOf(*producer, "Flatten|Identity|Reshape|Squeeze|Transpose|Unsqueeze")) return {};
  inputs[0] = Without(operators, inputs[0]);
  return inputs[0] ? x.builder->AddLike(*producer, inputs)[0] : Term();
}

Term MeanOfAll(Term x) { return Call("ReduceMean", {x}, {IntAttribute("keepdims", 0)}); }

LossTerms CrossEntropy(Term output, Term target) {
  Require(output.rank() >= 2, "cross entropy needs scores of shape [batch, classes, ...], but the output is {}",
          output.dims());
  const Term before_softmax = Without("Softmax|LogSoftmax", output);
  LossTerms terms{.scores = before_softmax ? before_softmax : output};
  if (const Node* last = output.value->producer(); last != nullptr && IsOneOf(*last, "Softmax|LogSoftmax"))
    terms.class_axis = output.Axis(ParseOperator(*last)->as<Softmax>().axis);
  Require(!(output.dims()[static_cast<size_t>(terms.class_axis)] == 1),
          "the output {} has one class, whose cross entropy is always 0; choose bce_with_logits or mse", output.dims());
  Ints item_axes = AxesFrom(0, output.rank());
  std::erase(item_axes, terms.class_axis);
  const Term logs = Call("LogSoftmax", {terms.scores}, {IntAttribute("axis", terms.class_axis)});
  terms.loss = NegativeLogLikelihood(logs, terms.class_axis, Reshape(target, SizesOf(logs, item_axes)), {},
                                     kIgnoredLabel, "mean");
  return terms;
}

}  // namespace

LossTerms AddLoss(LossKind kind, Term output, Term target) {
  Require(output.value->type.dtype == DType::kFloat32, "the output '{}' is {}, and only float32 can be trained",
          output.value->name, output.value->type.dtype);
  if (kind == LossKind::kModelOutput) return {MeanOfAll(output), output};
  if (kind == LossKind::kCrossEntropy) return CrossEntropy(output, target);
  const Term before_sigmoid = kind == LossKind::kBceWithLogits ? Without("Sigmoid", output) : Term();
  const Term scores = before_sigmoid ? before_sigmoid : output;
  target = Reshape(target, ShapeOf(scores));
  if (kind == LossKind::kBceWithLogits) return {MeanOfAll(Call("Softplus", {scores}) - scores * target), scores};
  const Term error = scores - target;
  return {MeanOfAll(kind == LossKind::kL1 ? Abs(error) : Power(error, 2)), scores};
}

}  // namespace edgeinfer::gradients
