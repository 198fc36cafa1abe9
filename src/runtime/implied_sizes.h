// Finds the sizes that a model's weights imply for its free dimensions. Whisper's encoder, for one, declares
// [batch, features, length], while its first convolution takes 80 features and its positions need a length of 3000.
#pragma once

#include <optional>
#include <vector>

#include "graph/model.h"
#include "runtime/loaded_model.h"

namespace edgeinfer {

class ImpliedSizes {
 public:
  explicit ImpliedSizes(const LoadedModel& model) : model_(model) {}

  // Changes free sizes in `shapes`, which has an entry per input, until inference finds no fault. Returns whether it
  // changed any, and succeeded. All calls together have a fixed budget of work.
  bool Correct(std::vector<Shape>& shapes);

 private:
  struct Axis {
    size_t input;
    size_t axis;
  };
  // Free axes that change together.
  using Variable = std::vector<Axis>;
  // One size of one of a node's operands; without an axis, its number of elements.
  struct OperandSize {
    size_t operand;
    std::optional<size_t> axis;
  };

  void ReadGraph();
  std::vector<Variable> Variables(const std::vector<Shape>& shapes) const;
  size_t FirstFault(const std::vector<Shape>& shapes, size_t end);
  std::optional<int64_t> Measure(const std::vector<Shape>& shapes, size_t node, const OperandSize& size);
  bool CorrectAt(size_t node, const std::vector<Variable>& variables, std::vector<Shape>& shapes);
  std::vector<Variable> MovesFor(size_t node, const OperandSize& size, const std::vector<Variable>& variables,
                                 const std::vector<Shape>& shapes);
  bool Reach(int64_t wanted, size_t node, const OperandSize& size, const Variable& move, std::vector<Shape>& shapes);
  static std::vector<Shape> With(std::vector<Shape> shapes, const Variable& variable, int64_t size);

  const LoadedModel& model_;
  std::optional<Model> graph_;  // Without its weights. Read when it is first needed.
  std::vector<Node*> nodes_;
  std::vector<Value*> inputs_;  // Per input of the model; null for one with a default.
  int64_t work_done_ = 0;
};

}  // namespace edgeinfer
