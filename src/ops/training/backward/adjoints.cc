// The gradients of operators that copy or mix elements.
#include <algorithm>
#include <limits>
#include <numeric>

#include "base/checked.h"
#include "ops/element_walk.h"
#include "ops/training/backward/operators.h"

namespace edgeinfer {
namespace {

// A shape that is stated in the model's order of axes, in the order of the data.
Dims InDataOrder(const Operator& op, const Dims& stated) {
  Dims shape(stated.size());
  for (size_t axis = 0; axis < stated.size(); ++axis)
    shape[op.Axis(static_cast<int64_t>(axis), stated.size())] = stated[axis];
  return shape;
}

// Turns "each output sums these inputs" into "each input sums these outputs".
AxisResampling Reversed(const AxisResampling& forward, size_t inputs) {
  if (forward.identity) return forward;
  std::vector<std::vector<size_t>> readers(inputs);
  // A single tap would stand for a plain copy.
  AxisResampling back{.taps = 2, .identity = false};
  for (size_t k = 0; k < forward.positions.size(); ++k) {
    if (forward.weights[k] == 0) continue;
    std::vector<size_t>& list = readers[ToSize(forward.positions[k])];
    list.push_back(k);
    back.taps = std::max(back.taps, list.size());
  }
  for (const std::vector<size_t>& list : readers) {
    for (size_t k = 0; k < back.taps; ++k) {
      back.positions.push_back(k < list.size() ? static_cast<int64_t>(list[k] / forward.taps) : 0);
      back.weights.push_back(k < list.size() ? forward.weights[list[k]] : 0);
    }
  }
  return back;
}

}  // namespace

void ResizeGradient::Infer(const Operands& in, Results out) const {
  if (const std::optional<Dims> shape = in[kShape].Elements()) out[0].shape = InDataOrder(*this, *shape);
}

std::vector<AxisResampling> ResizeGradient::Adjoints(Inputs in) const {
  const Shape shape(ToNumbers(InDataOrder(*this, ToDims(in[kShape].Ints()))).value_or(std::vector<int64_t>()));
  const Tensor data(DType::kFloat32, shape, nullptr);
  std::vector<const Tensor*> inputs(in.pointers().begin(), in.pointers().begin() + kShape);
  inputs[0] = &data;
  std::vector<AxisResampling> resamplings = Resamplings(Inputs(inputs));
  for (size_t axis = 0; axis < shape.size(); ++axis)
    resamplings[axis] = Reversed(resamplings[axis], ToSize(shape[axis]));
  return resamplings;
}

void ResizeGradient::Run(Inputs in, Outputs out) const {
  const std::vector<AxisResampling> adjoints = Adjoints(in);
  Tensor x = in[0];
  for (size_t axis = 0; axis < adjoints.size(); ++axis) {
    const AxisResampling& a = adjoints[axis];
    if (a.identity) continue;
    const AxisSplit from = SplitAround(x.shape(), axis, axis + 1);
    Shape shape = x.shape();
    shape[axis] = out[0].dim(axis);
    Tensor y(DType::kFloat32, shape);
    for (int64_t i = 0; i < y.count(); ++i) {
      const size_t first = ToSize(i / from.inner % shape[axis]) * a.taps;
      const int64_t line = i / from.inner / shape[axis] * from.extent;
      double sum = 0;
      for (size_t k = first; k < first + a.taps; ++k)
        sum += a.weights[k] * x.Real((line + a.positions[k]) * from.inner + i % from.inner);
      y.SetReal(i, sum);
    }
    x = y;
  }
  out[0].CopyFrom(x);
}

void Positions::Infer(const Operands& in, Results out) const {
  out[0] = {DType::kInt32, in[0].Elements()};
  const std::optional<Shape> shape = out[0].StaticShape();
  Require(!shape || ElementCount(*shape) < std::numeric_limits<int32_t>::max(), "its input has too many elements");
}

void Positions::Run(Inputs /*in*/, Outputs out) const {
  std::iota(out[0].data<int32_t>(), out[0].data<int32_t>() + out[0].count(), 1);
}

void ScatterAdd::Infer(const Operands& in, Results out) const { out[0].shape = in[2].Elements(); }

void ScatterAdd::Run(Inputs in, Outputs out) const {
  const size_t first = axis ? NormalizeAxis(*axis, out[0].rank()) : 0;
  const AxisSplit split = SplitAround(out[0].shape(), first, axis ? first + 1 : out[0].rank());
  std::fill_n(out[0].data<float>(), out[0].count(), 0.0F);
  for (int64_t i = 0; i < in[0].count(); ++i) {
    const int64_t index = in[1].Integer(i / split.inner % in[1].count());
    if (!axis && index == 0) continue;
    const int64_t row =
        i / split.inner / in[1].count() * split.extent + CheckedIndex(index - (axis ? 0 : 1), split.extent);
    out[0].data<float>()[row * split.inner + i % split.inner] += in[0].data<float>()[i];
  }
}

void SumToShape::Infer(const Operands& in, Results out) const {
  if (const std::optional<Dims> shape = in[1].Elements()) out[0].shape = InDataOrder(*this, *shape);
}

void SumToShape::Run(Inputs in, Outputs out) const {
  const BroadcastIndex target(out[0].shape(), out[0].rank());
  std::fill_n(out[0].data<float>(), out[0].count(), 0.0F);
  ForEachIndex(in[0].shape(),
               [&](const Shape& index, int64_t i) { out[0].data<float>()[target(index)] += in[0].data<float>()[i]; });
}

}  // namespace edgeinfer
