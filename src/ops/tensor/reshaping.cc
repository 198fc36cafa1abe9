#include "ops/tensor/reshaping.h"

#include <algorithm>

#include "ops/table.h"

namespace edgeinfer {
namespace {

int64_t ClampAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  return std::clamp<int64_t>(axis < 0 ? axis + count : axis, 0, count);
}

// The size that a -1 stands for. Equal sizes cancel first, which keeps it known where products have no form, and
// for an empty batch.
Dim RemainingSize(Dims input, const Dims& others) {
  Dims divisors;
  for (const Dim& dim : others) {
    const auto twin = std::find(input.begin(), input.end(), dim);
    twin == input.end() ? divisors.push_back(dim) : void(input.erase(twin));
  }
  return ExactQuotient(Product(input), Product(divisors));
}

struct Identity : ViewOperator {
  explicit Identity(NodeView& /*node*/) {}
  DType OutputType(size_t /*output*/, const Operands& in) const override { return in[0].dtype(); }
  void Infer(const Operands& in, Results out) const override { out[0] = in[0].type; }
  void Run(Inputs in, Outputs out) const override {
    kContainers.contains(in[0].dtype()) ? void(out[0] = in[0]) : out[0].CopyFrom(in[0]);
  }
};

struct Flatten : ViewOperator {
  explicit Flatten(NodeView& node) : axis(node.Int("axis", 1)) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = Dims(2);
    if (!in[0].type.shape) return;
    const std::span<const Dim> shape = in[0].shape();
    const size_t split = axis == std::ssize(shape) ? shape.size() : NormalizeAxis(axis, shape.size());
    out[0].shape = Dims{Product(shape.first(split)), Product(shape.subspan(split))};
  }

  int64_t axis;
};

struct Size : Operator {
  explicit Size(NodeView& /*node*/) {}
  void Infer(const Operands& /*in*/, Results out) const override { out[0].shape = Dims(); }
  void Run(Inputs in, Outputs out) const override { out[0].SetInteger(0, in[0].count()); }
};

constexpr OpSpec kReshapingRows[] = {
    {"Flatten", 1, "T>T", kAnyType, Parse<Flatten>, kAnyRank | kReshapes},
    {"Identity", 1, "X>X", kAnyType, Parse<Identity>, kAnyRank | kPointwise | kReshapes},
    {"Reshape", 5, "TL>T", kAnyType, Parse<Reshape>, kAnyRank | kReshapes},
    {"Shape", 1, "T>L", kAnyType, Parse<ShapeOf>, kAnyRank | kShapeOnly},
    {"Size", 1, "T>L", kAnyType, Parse<Size>, kAnyRank | kShapeOnly},
    {"Squeeze", 1, "Tl>T", kAnyType, Parse<Squeeze>, kReshapes},
    {"Unsqueeze", 1, "Tl>T", kAnyType, Parse<Unsqueeze>, kReshapes},
};

}  // namespace

void Reshape::Infer(const Operands& in, Results out) const {
  const std::optional<Dims> target = in[1].Elements();
  if (!target) return;
  const std::optional<Dims>& input = in[0].type.shape;
  Dims shape;
  std::optional<size_t> open;
  for (size_t axis = 0; axis < target->size(); ++axis) {
    const Dim& size = (*target)[axis];
    if (size == -1) {
      Require(!open, "the new shape {} has more than one -1", *target);
      open = axis;
    } else if (size == 0 && !allow_zero) {
      Require(!input || axis < input->size(), "the new shape {} copies an axis that the input lacks", *target);
      shape.push_back(input ? (*input)[axis] : Dim());
    } else {
      shape.push_back(size.is_number() || size.IsAtLeast(0) ? size : Dim());
    }
  }
  if (open) {
    const Dim remaining = input ? RemainingSize(*input, shape) : Dim();
    const bool decidable = input && ToNumbers(*input) && ToNumbers(shape);
    if (decidable && !remaining.is_number()) Fail("cannot reshape {} to {}", *input, *target);
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(*open), remaining);
  }
  if (input && ToNumbers(*input) && ToNumbers(shape) && !(Product(*input) == Product(shape))) {
    Fail("cannot reshape {} to {}", *input, *target);
  }
  out[0].shape = std::move(shape);
}

void Squeeze::Infer(const Operands& in, Results out) const {
  const std::optional<IntList> listed = axes.Get(in);
  if (!listed) return;
  const AxisSet removed = ToAxisSet(*this, *listed, in[0].rank());
  Dims shape;
  for (size_t axis = 0; axis < in[0].rank(); ++axis) {
    const Dim& size = in[0].dim(axis);
    if (listed->empty() && !size.is_number()) return;  // It may turn out to be 1.
    Require(!removed[axis] || !size.DiffersFrom(1), "cannot squeeze axis {} of {}", axis, in[0].shape());
    if (listed->empty() ? size.DiffersFrom(1) : !removed[axis]) shape.push_back(size);
  }
  out[0].shape = std::move(shape);
}

Unsqueeze::Unsqueeze(NodeView& node) : axes(node, "axes", 1, 13) { Require(axes.given(), "'axes' is missing"); }

void Unsqueeze::Infer(const Operands& in, Results out) const {
  const std::optional<IntList> listed = axes.Get(in);
  if (!listed) return;
  const size_t rank = in[0].rank() + listed->size();
  const AxisSet added = ToAxisSet(*this, *listed, rank);
  Dims& shape = out[0].shape.emplace();
  for (size_t axis = 0, next = 0; axis < rank; ++axis) shape.push_back(added[axis] ? 1 : in[0].dim(next++));
}

Dims ShapeOf::Select(const Dims& shape) const {
  Dims selected;
  for (int64_t axis = ClampAxis(start, shape.size()); axis < ClampAxis(end, shape.size()); ++axis) {
    selected.push_back(shape[Axis(axis, shape.size())]);
  }
  return selected;
}

void ShapeOf::Infer(const Operands& in, Results out) const {
  out[0].shape = Dims{in[0].type.shape ? Dim(std::ssize(Select(in[0].shape()))) : Dim()};
}

void ShapeOf::Run(Inputs in, Outputs out) const {
  const size_t rank = in[0].rank();
  for (int64_t i = 0; i < out[0].count(); ++i) out[0].SetInteger(i, in[0].dim(Axis(ClampAxis(start, rank) + i, rank)));
}

OpGroup ReshapingOps() { return kReshapingRows; }

}  // namespace edgeinfer
