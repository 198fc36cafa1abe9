#include "ops/tensor/pad.h"

#include <cstring>

#include "base/checked.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// `y` shows `x` through `axes`; `fill` stores the constant at a position.
template <typename Fill>
void CopyPadded(const Tensor& x, const std::array<PadAxis, kMaxRank>& axes, PadMode mode, Tensor& y, const Fill& fill) {
  const Shape strides = DenseStrides(x.shape());
  ForEachIndex(y.shape(), [&](const Shape& index, int64_t i) {
    int64_t from = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const int64_t read = axes[axis].InputPosition(index[axis], mode);
      if (read < 0) return fill(i);
      from += read * strides[axis];
    }
    y.SetElement(i, x, from);
  });
}

void Clear(Tensor& y, int64_t i) {
  std::memset(y.bytes() + static_cast<size_t>(i) * y.element_size(), 0, y.element_size());
}

struct CenterCropPad : Operator {
  explicit CenterCropPad(NodeView& node) : axes(node.Ints("axes")) {}

  void Infer(const Operands& in, Results out) const override {
    const Shape changed = ResolveAxes(*this, axes, in[0].rank());
    const Dims sizes = in[1].Elements().value_or(Dims(changed.size()));
    Require(sizes.size() == changed.size(), "shape {} should have {} entries", sizes, changed.size());
    Dims& shape = out[0].shape.emplace(in[0].shape());
    for (size_t i = 0; i < changed.size(); ++i) shape[static_cast<size_t>(changed[i])] = sizes[i];
  }

  void Run(Inputs in, Outputs out) const override {
    std::array<PadAxis, kMaxRank> padding;
    for (size_t axis = 0; axis < in[0].rank(); ++axis) {
      const int64_t growth = out[0].dim(axis) - in[0].dim(axis);
      padding[axis] = {in[0].dim(axis), growth / 2, growth - growth / 2};
    }
    CopyPadded(in[0], padding, PadMode::kConstant, out[0], [&](int64_t i) { Clear(out[0], i); });
  }

  IntList axes;
};

constexpr OpSpec kPadRows[] = {
    {"CenterCropPad", 18, "TI>T", kAnyType, Parse<CenterCropPad>},
    {"Pad", 2, "Tlti>T", kAnyType, Parse<Pad>, kMapsAxes},
};

}  // namespace

Pad::Pad(NodeView& node)
    : mode(node.Choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"})),
      pads(node, "pads", 1, 11),
      legacy_value(node.opset() < 11 ? node.Float("value", 0.0F) : 0) {
  Require(pads.given(), "'pads' is missing");
}

IntList Pad::Spread(const IntList& listed, const IntList& axes, size_t rank) const {
  const Shape padded = ResolveAxes(*this, axes, rank);
  Require(listed.size() == 2 * padded.size(), "pads {} should have {} entries", listed, 2 * padded.size());
  IntList amounts(2 * rank, 0);
  for (size_t i = 0; i < padded.size(); ++i) {
    amounts[static_cast<size_t>(padded[i])] = listed[i];
    amounts[static_cast<size_t>(padded[i]) + rank] = listed[i + padded.size()];
  }
  return amounts;
}

std::optional<IntList> Pad::Amounts(const Operands& in) const {
  const std::optional<IntList> listed = pads.Get(in);
  const std::optional<IntList> axes = in.has(3) ? in[3].Ints() : IntList();
  if (!listed || !axes || !in[0].type.shape) return std::nullopt;
  return Spread(*listed, *axes, in[0].rank());
}

std::array<PadAxis, kMaxRank> Pad::Axes(Inputs in) const {
  const size_t rank = in[0].rank();
  const IntList amounts = Spread(pads.Get(in), in.has(3) ? in[3].Ints() : IntList(), rank);
  std::array<PadAxis, kMaxRank> axes;
  for (size_t axis = 0; axis < rank; ++axis) axes[axis] = {in[0].dim(axis), amounts[axis], amounts[axis + rank]};
  return axes;
}

void Pad::Infer(const Operands& in, Results out) const {
  if (in.has(2) && !(in[2].count() == 0)) in.RequireScalar(2, "constant_value");
  const size_t rank = in[0].rank();
  const std::optional<IntList> amounts = Amounts(in);
  if (!amounts && rank == 0) return;  // A scalar's shape would count as settled, before the pads are checked.
  Dims& shape = out[0].shape.emplace(rank);
  if (!amounts) return;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t before = (*amounts)[axis];
    const int64_t after = (*amounts)[axis + rank];
    const Dim& size = in[0].dim(axis);
    shape[axis] = size + CheckedAdd(before, after);
    if (!size.is_number()) continue;
    Require(before >= -size.number() && after >= -size.number(), "pads {} crop more than {} has", *amounts,
            in[0].shape());
    Require(mode == PadMode::kConstant || shape[axis] == 0 || PadAxis{size.number(), before, after}.kept() > 0,
            "axis {} has no elements to repeat", axis);
  }
}

void Pad::Run(Inputs in, Outputs out) const {
  Tensor& y = out[0];
  CopyPadded(in[0], Axes(in), mode, y, [&](int64_t i) {
    if (in.has(2) && in[2].count() > 0) return y.SetElement(i, in[2], 0);
    legacy_value == 0 ? Clear(y, i) : y.SetReal(i, legacy_value);
  });
}

OpGroup PadOps() { return kPadRows; }

}  // namespace edgeinfer
