#include "transforms/gradients/builder.h"

#include <algorithm>
#include <numeric>

#include "graph/model.h"
#include "ops/inference.h"

namespace edgeinfer::gradients {
namespace {

Ints LayoutOrder(int64_t rank, bool to_last) {
  Ints perm = AxesFrom(0, rank);
  std::rotate(perm.begin() + 1, to_last ? perm.begin() + 2 : perm.end() - 1, perm.end());
  return perm;
}

Term ToLayout(Term x, bool to_last) {
  if (x.rank() < 3) return x;
  const Node* transpose = x.MadeBy("Transpose");
  const AttributeValue* perm = transpose != nullptr ? transpose->FindAttribute("perm") : nullptr;
  if (perm != nullptr && *perm == AttributeValue(LayoutOrder(x.rank(), !to_last)))
    return x.builder->Of(transpose->input(0));
  return Transpose(x, LayoutOrder(x.rank(), to_last));
}

// The fast kernel takes axes that are neighbours in memory. The channels have other neighbours in each layout, so in a
// feature map they go by themselves.
Term Reduced(const char* type, Term x, const Ints& axes) {
  const bool takes_all = std::ssize(axes) == x.rank();
  for (size_t end = axes.size(), first = 0; end > 0; end = first) {
    const auto continues = [&](size_t i) {
      return axes[i - 1] + 1 == axes[i] && (takes_all || x.rank() != 4 || axes[i] > 2);
    };
    for (first = end - 1; first > 0 && continues(first);) --first;
    x = Call(type, {x, x.builder->List(AxesFrom(axes[first], axes[end - 1] + 1))});
  }
  return x;
}

}  // namespace

const Dims& Term::dims() const {
  if (!value->type.shape) Fail("the rank of '{}' is not known before a run", value->name);
  return *value->type.shape;
}

Node* Term::MadeBy(std::string_view type) const {
  return value->producer() != nullptr && value->producer()->Is(type) ? value->producer() : nullptr;
}

void Builder::MoveTo(Node* before, std::string name) {
  before_ = before;
  name_ = std::move(name);
  first_added_ = nullptr;
}

Terms Builder::Add(std::string_view type, const Terms& inputs, Attributes attributes, size_t outputs, int64_t opset) {
  Node& node = graph_.AddNode(before_);
  if (first_added_ == nullptr) first_added_ = &node;
  const size_t dot = type.rfind('.');
  node.name = name_;
  node.domain = dot == std::string_view::npos ? "" : type.substr(0, dot);
  node.op_type = type.substr(dot + 1);
  node.opset = opset > 0 ? opset : kNewestOpset;
  node.attributes = std::move(attributes);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) node.SetInput(i, inputs[i].value);
  }
  Terms results;
  for (size_t k = 0; k < outputs; ++k) results.push_back(Of(&node.AddOutput(name_ + "/" + node.op_type)));
  InferNode(node);
  return results;
}

Terms Builder::AddLike(const Node& node, const Terms& inputs, const Attributes& more) {
  Attributes attributes = node.attributes;
  attributes.insert(attributes.end(), more.begin(), more.end());
  return Add(QualifiedType(node), inputs, std::move(attributes), node.output_count(), node.opset);
}

Terms Builder::InputsOf(const Node& node) {
  Terms inputs;
  for (Value* input : node.inputs()) inputs.push_back(Of(input));
  return inputs;
}

Term Builder::ShapeOf(Term x) {
  if (const auto sizes = ToNumbers(x.dims())) return List(*sizes);
  Builder early(graph_);
  early.MoveTo(x.value->producer() != nullptr ? x.value->producer()->next() : &graph_.nodes().front(), name_);
  return Of(early.Add("Shape", {x}, {}, 1)[0].value);
}

Term Call(std::string_view type, const Terms& inputs, Attributes attributes) {
  return inputs[0].builder->Add(type, inputs, std::move(attributes), 1)[0];
}

Attribute IntAttribute(std::string name, int64_t value) { return {std::move(name), value}; }

Term AsReal(Term x) { return Call("Cast", {x}, {IntAttribute("to", static_cast<int64_t>(DType::kFloat32))}); }

Term Sign(Term x) { return AsReal(x > 0) - AsReal(x < 0); }

Term Power(Term x, double exponent) { return exponent == 1 ? x : Call("Pow", {x, x.builder->Real(exponent)}); }

Term SizesOf(Term x, const Ints& axes) { return Call("Gather", {ShapeOf(x), x.builder->List(axes)}); }

Term CountOf(Term x, const Ints& axes) {
  return AsReal(Call("ReduceProd", {SizesOf(x, axes)}, {IntAttribute("keepdims", 0)}));
}

Ints AxesFrom(int64_t first, int64_t end) {
  Ints axes(static_cast<size_t>(end - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Term Reshape(Term x, Term shape) { return Call("Reshape", {x, shape}); }
Term Unsqueeze(Term x, const Ints& axes) { return axes.empty() ? x : Call("Unsqueeze", {x, x.builder->List(axes)}); }
Term Squeeze(Term x, const Ints& axes) { return axes.empty() ? x : Call("Squeeze", {x, x.builder->List(axes)}); }
Term Transpose(Term x, const Ints& perm) { return Call("Transpose", {x}, {{"perm", perm}}); }

Term Slice(Term x, int64_t axis, int64_t first, int64_t end, int64_t step) {
  Builder& b = *x.builder;
  return Call("Slice", {x, b.List({first}), b.List({end}), b.List({axis}), b.List({step})});
}

Term Concat(const Terms& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : Call("Concat", parts, {IntAttribute("axis", axis)});
}

Term Rows(Term x) { return x.rank() == 2 ? x : Call("Flatten", {x}, {IntAttribute("axis", x.rank() - 1)}); }
Term Sum(Term x, const Ints& axes) { return Reduced("ReduceSum", x, axes); }
Term Mean(Term x, const Ints& axes) { return Reduced("ReduceMean", x, axes); }
Term ColumnSums(Term x) { return Squeeze(Sum(Rows(x), {0}), {0}); }

Term Product(Term a, Term b, bool transpose_a, bool transpose_b, Term bias) {
  return Call("edgeinfer.Product", {a, b, bias},
              {IntAttribute("transA", transpose_a ? 1 : 0), IntAttribute("transB", transpose_b ? 1 : 0)});
}

Term ToChannelsLast(Term x) { return ToLayout(x, /*to_last=*/true); }
Term ToChannelsFirst(Term x) { return ToLayout(x, /*to_last=*/false); }
Term ChannelsLastShapeOf(Term x) { return SizesOf(x, LayoutOrder(x.rank(), /*to_last=*/true)); }

}  // namespace edgeinfer::gradients
