#include "ops/evaluate.h"

namespace edgeinfer {

std::vector<TensorType> InferFromValues(const Operator& op, Inputs inputs) {
  std::vector<TensorType> types = op.InferOutputs(Operands(inputs));
  for (const TensorType& type : types) {
    if (!type.shape || op.spec().has(kSizesOutputs)) continue;
    Require(type.StaticShape().has_value(), "a size of the output {} is too large for 64 bits; check its inputs",
            *type.shape);
  }
  return types;
}

std::vector<Tensor> Evaluate(const Operator& op, Inputs inputs) {
  const std::vector<TensorType> types = InferFromValues(op, inputs);
  std::vector<Tensor> results(types.size());
  std::vector<Tensor*> pointers;
  for (size_t k = 0; k < types.size(); ++k) {
    const std::optional<Shape> shape = types[k].StaticShape();
    results[k] = shape ? Tensor(types[k].dtype, *shape) : Tensor(types[k].dtype, {}, nullptr);
    pointers.push_back(&results[k]);
  }
  if (HasWork(Outputs(pointers))) op.Run(inputs, Outputs(pointers));
  for (Tensor& result : results) result.HoldStrings();
  return results;
}

std::optional<std::vector<Tensor>> StaticLayouts(const std::vector<TensorType>& types) {
  std::vector<Tensor> layouts;
  for (const TensorType& type : types) {
    const std::optional<Shape> shape = type.StaticShape();
    if (!shape || kContainers.contains(type.dtype)) return std::nullopt;
    layouts.emplace_back(type.dtype, *shape, nullptr);
  }
  return layouts;
}

bool HasWork(Outputs outputs) {
  for (size_t k = 0; k < outputs.size(); ++k) {
    if (outputs.has(k) && outputs[k].count() > 0) return true;
  }
  return false;
}

}  // namespace edgeinfer
