// What every operator provides: attributes as named fields, a shape rule and a plain reference kernel.
#pragma once

#include <any>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/tensor.h"
#include "graph/dim.h"
#include "ops/node_view.h"

namespace edgeinfer {

// An input as a shape rule sees it: symbolic while a graph is transformed, concrete while a run is planned.
struct Operand {
  Operand() = default;  // An omitted input.
  explicit Operand(const Tensor& tensor);

  DType dtype() const { return type.dtype; }
  const Dims& shape() const;
  size_t rank() const { return shape().size(); }
  const Dim& dim(size_t axis) const { return shape().at(axis); }
  Dim count() const { return Product(shape()); }

  // The elements of a short integer tensor, if they are all known.
  std::optional<IntList> Ints() const;
  // The same with symbols and unknowns, if at least their number is known.
  std::optional<Dims> Elements() const;

  bool present = false;
  TensorType type;
  const Tensor* value = nullptr;
  const Dims* elements = nullptr;
};

class Operands {
 public:
  explicit Operands(std::vector<Operand> operands) : operands_(std::move(operands)) {}
  explicit Operands(Inputs inputs);
  explicit Operands(const Node& node);

  size_t size() const { return operands_.size(); }
  bool has(size_t i) const { return i < operands_.size() && operands_[i].present; }
  const Operand& operator[](size_t i) const { return operands_.at(i); }

  // Each fails if input `i` is present and provably otherwise. `role` is the input's name in the ONNX documents.
  void RequireScalar(size_t i, std::string_view role) const;
  void RequireShape(size_t i, std::string_view role, const Dims& expected) const;
  void RequireBroadcastsTo(size_t i, std::string_view role, const Dims& target) const;
  void RequireRank(size_t i, std::string_view role, size_t least, size_t most) const;

 private:
  std::vector<Operand> operands_;
};

using Results = std::span<TensorType>;

class Operator;

enum Trait : uint16_t {
  kRandom = 1,         // Never folded or merged.
  kShapeOnly = 2,      // Does not read its input's elements.
  kAnyRank = 4,        // Infer() copes with inputs of unknown rank; otherwise it is not called for them.
  kMapsAxes = 8,       // Names axes only through Axis(), so it works unchanged on channels-last data.
  kPointwise = 16,     // Each output element depends on the same position of the inputs, after broadcasting.
  kSizesOutputs = 32,  // Infer() cannot know its outputs' sizes, so Run() allocates them.
  // For lowering:
  kWantsChannelsLast = 64,  // Its fast kernels take only channels-last data.
  kTypeMatters = 128,       // Its input's float type decides the result's type or rounding, so it cannot be widened.
  kQuantizes = 256,         // Converts to or from quantized data, by a scale.
  kCopiesView = 512,        // A StridedOperator.
  kReshapes = 1024,         // A ViewOperator.
  kReduces = 2048,          // A Reduce.
};

// A row of the operator table.
//
// `signature` is a letter per input, '>', and a letter per output. Lower case is optional; '*' repeats the last.
//   T  one of `types`, the same for every T      U  likewise, of `other_types`
//   I  int32 or int64     L  int64     B  bool     F  float32     R  any float     A  any tensor
//   S  a sequence         Y  int8 or uint8
//   X  for an input, anything; for an output, what OutputType() says
struct OpSpec {
  std::string_view name;  // With its domain, unless that is the standard one.
  int since;              // The first opset that has it.
  std::string_view signature;
  DTypeSet types;
  std::unique_ptr<Operator> (*parse)(NodeView&);
  unsigned traits = 0;
  DTypeSet other_types = {};

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  // Checks the inputs' shapes and gives the outputs', as far as they can be proved. `out` arrives with its element
  // types set and has an entry for every optional output too. Run() relies on these checks.
  virtual void Infer(const Operands& in, Results out) const = 0;

  // The reference kernel: the obvious loop, for every type. It is not called when all outputs are empty. It allocates
  // sequences, and with kSizesOutputs tensors too.
  virtual void Run(Inputs in, Outputs out) const = 0;
  // The same, in a session. `kept` starts empty, and is that session's own for this node: see OperatorWith.
  virtual void RunKeeping(Inputs in, Outputs out, std::any& /*kept*/) const { Run(in, out); }

  virtual DType OutputType(size_t output, const Operands& in) const;

  // Whether the only output has the same bytes as the first input, so that both can share memory.
  virtual bool IsView(Inputs /*in*/, Outputs /*out*/) const { return false; }

  // With kMapsAxes: whether these attributes rule out channels-last data after all.
  virtual bool DependsOnAxisOrder() const { return false; }

  // The operator whose attributes describe this one: itself, unless it only changes how the data is stored.
  virtual const Operator& wrapped() const { return *this; }

  const OpSpec& spec() const { return *spec_; }
  bool channels_last() const { return channels_last_; }

  // Checks element types against the signature, then applies Infer().
  std::vector<TensorType> InferOutputs(const Operands& in) const;

  // Where an axis, as the model names it, lies in the data.
  size_t Axis(int64_t axis, size_t rank) const;

  template <typename Derived>
  const Derived& as() const {
    return dynamic_cast<const Derived&>(*this);
  }

 private:
  friend std::unique_ptr<Operator> ParseOperator(const Node& node, const OpSpec& spec);

  const OpSpec* spec_ = nullptr;
  size_t output_count_ = 0;
  bool channels_last_ = false;
};

// Sessions on many threads share an operator, so it never changes. One that needs scratch memory or a random generator
// names its type here, and each session keeps one from run to run.
template <typename Kept>
class OperatorWith : public Operator {
 public:
  virtual void RunWith(Inputs in, Outputs out, Kept& kept) const = 0;

  void Run(Inputs in, Outputs out) const final {
    Kept kept;
    RunWith(in, out, kept);
  }
  void RunKeeping(Inputs in, Outputs out, std::any& kept) const final {
    RunWith(in, out, kept.has_value() ? *std::any_cast<Kept>(&kept) : kept.emplace<Kept>());
  }
};

// Checks the node's arity and attributes against `spec`.
std::unique_ptr<Operator> ParseOperator(const Node& node, const OpSpec& spec);

template <typename Op, auto... kArguments>
std::unique_ptr<Operator> Parse(NodeView& node) {
  return std::make_unique<Op>(node, kArguments...);
}

}  // namespace edgeinfer
