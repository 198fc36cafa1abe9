// Builds nodes from expressions that read like algebra: dy * (1 - y * y). Every new node is inferred at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace edgeinfer::gradients {

class Builder;

using Ints = std::vector<int64_t>;
using Attributes = std::vector<Attribute>;

// A value of the graph that is being built. An empty one stands for an omitted input, or for a gradient of zero.
struct Term {
  Builder* builder = nullptr;
  Value* value = nullptr;

  explicit operator bool() const { return value != nullptr; }
  // These fail if the rank is not known.
  const Dims& dims() const;
  int64_t rank() const { return std::ssize(dims()); }
  int64_t Axis(int64_t axis) const { return static_cast<int64_t>(NormalizeAxis(axis, dims().size())); }
  // Null unless a standard node of this type makes it.
  Node* MadeBy(std::string_view type) const;
};

using Terms = std::vector<Term>;

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }
  // New nodes take this name, and go in front of `before`, or to the end for null.
  void MoveTo(Node* before, std::string name);
  // Since then.
  Node* first_added() const { return first_added_; }

  Term Of(Value* value) { return {this, value}; }
  Term Constant(Tensor tensor) { return Of(&graph_.AddConstant("constant", std::move(tensor))); }
  Term Real(double value) { return Constant(Tensor::Scalar(DType::kFloat32, value)); }
  Term Integer(int64_t value) { return Constant(Tensor::FromInts({&value, 1}).Reshaped({})); }
  Term List(const Ints& values) { return Constant(Tensor::FromInts(values)); }

  // In the newest opset, unless another is given.
  Terms Add(std::string_view type, const Terms& inputs, Attributes attributes, size_t outputs, int64_t opset = 0);
  // The same operator as `node`, with other inputs.
  Terms AddLike(const Node& node, const Terms& inputs, const Attributes& more = {});
  Terms InputsOf(const Node& node);
  // It is taken as soon as `x` exists, so that it does not keep x's memory from being used again.
  Term ShapeOf(Term x);

 private:
  Graph& graph_;
  Node* before_ = nullptr;
  Node* first_added_ = nullptr;
  std::string name_;
};

// A node with one output. Its first input says which graph it is for.
Term Call(std::string_view type, const Terms& inputs, Attributes attributes = {});
Attribute IntAttribute(std::string name, int64_t value);

inline Term operator+(Term a, Term b) { return Call("Add", {a, b}); }
inline Term operator-(Term a, Term b) { return Call("Sub", {a, b}); }
inline Term operator*(Term a, Term b) { return Call("Mul", {a, b}); }
inline Term operator/(Term a, Term b) { return Call("Div", {a, b}); }
inline Term operator-(Term a) { return Call("Neg", {a}); }
inline Term operator+(Term a, double b) { return a + a.builder->Real(b); }
inline Term operator-(Term a, double b) { return a + -b; }
inline Term operator*(Term a, double b) { return b == 1 ? a : a * a.builder->Real(b); }
inline Term operator-(double a, Term b) { return b.builder->Real(a) - b; }
inline Term operator/(double a, Term b) { return b.builder->Real(a) / b; }
inline Term operator>(Term a, double b) { return Call("Greater", {a, a.builder->Real(b)}); }
inline Term operator<(Term a, double b) { return Call("Less", {a, a.builder->Real(b)}); }

inline Term Sqrt(Term x) { return Call("Sqrt", {x}); }
inline Term Exp(Term x) { return Call("Exp", {x}); }
inline Term Log(Term x) { return Call("Log", {x}); }
inline Term Abs(Term x) { return Call("Abs", {x}); }
inline Term Equal(Term a, Term b) { return Call("Equal", {a, b}); }
inline Term Where(Term condition, Term a, Term b) { return Call("Where", {condition, a, b}); }
inline Term OnlyWhere(Term condition, Term x) { return Where(condition, x, x.builder->Real(0)); }
inline Term ExceptWhere(Term condition, Term x) { return Where(condition, x.builder->Real(0), x); }
Term AsReal(Term x);
Term Sign(Term x);
Term Power(Term x, double exponent);

inline Term ShapeOf(Term x) { return x.builder->ShapeOf(x); }
// The sizes of some axes as a list, and their product as a real.
Term SizesOf(Term x, const Ints& axes);
Term CountOf(Term x, const Ints& axes);
Ints AxesFrom(int64_t first, int64_t end);

Term Reshape(Term x, Term shape);
Term Unsqueeze(Term x, const Ints& axes);
Term Squeeze(Term x, const Ints& axes);
Term Transpose(Term x, const Ints& perm);
Term Slice(Term x, int64_t axis, int64_t first, int64_t end, int64_t step = 1);
Term Concat(const Terms& parts, int64_t axis);
// As a matrix with the same last axis.
Term Rows(Term x);
// These keep the axes, which are in ascending order.
Term Sum(Term x, const Ints& axes);
Term Mean(Term x, const Ints& axes);
// Sums all axes but the last away.
Term ColumnSums(Term x);
Term Product(Term a, Term b, bool transpose_a, bool transpose_b, Term bias = {});

// Lowering cancels these in pairs, and moves what lies between them to channels-last too.
Term ToChannelsLast(Term x);
Term ToChannelsFirst(Term x);
Term ChannelsLastShapeOf(Term x);

}  // namespace edgeinfer::gradients
