#pragma once

#include <vector>

#include "ops/operator.h"

namespace edgeinfer {

// The outputs' types, for inputs whose values are all there. Throws if a size overflows, which Dim leaves unknown.
std::vector<TensorType> InferFromValues(const Operator& op, Inputs inputs);

// Runs the reference kernel into fresh tensors.
std::vector<Tensor> Evaluate(const Operator& op, Inputs inputs);

// Tensors without data, if every shape is known.
std::optional<std::vector<Tensor>> StaticLayouts(const std::vector<TensorType>& types);

// Whether a kernel has anything to write. An output whose shape is still open has no memory yet.
bool HasWork(Outputs outputs);

}  // namespace edgeinfer
