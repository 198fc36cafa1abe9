// A lowered graph: a flat list of steps over numbered slots, each with its kernel chosen and its weights packed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/clamp.h"
#include "kernels/kernel.h"
#include "ops/operator.h"

namespace edgeinfer {

using Slot = size_t;
inline constexpr Slot kNoSlot = ~Slot{0};  // An omitted input or output.

struct Program;

struct Step {
  std::string description;  // For errors.
  std::string name;         // For the profile.
  std::string op_type;
  std::unique_ptr<Operator> op;
  KernelPtr kernel;      // Only ever cloned. Null to use the operator's reference kernel, followed by `clamp`.
  std::string refusals;  // Why faster kernels declined it.
  Clamp clamp;
  // After the node's own inputs come the values that its bodies capture, body by body.
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Program> bodies;
};

struct Program {
  std::string name;  // For a body, its attribute.
  // Per slot: undefined, unless it is a constant. One that a kernel has packed keeps only its type and shape.
  std::vector<Tensor> constants;
  std::vector<Slot> inputs;  // For a body, its captures follow its own inputs.
  size_t capture_count = 0;
  std::vector<Slot> outputs;
  // What inference has proved of the inputs and outputs, with unknown sizes of an output taken from its declaration.
  std::vector<TensorType> input_types;
  std::vector<TensorType> output_types;
  std::vector<Step> steps;
};

}  // namespace edgeinfer
