#include "ops/nn/softmax.h"

#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr OpSpec kSoftmaxRows[] = {
    {"Hardmax", 1, "T>T", kFloats, Parse<Softmax, Softmax::kHardmax>, kMapsAxes},
    {"LogSoftmax", 1, "T>T", kFloats, Parse<Softmax, Softmax::kLogSoftmax>, kMapsAxes},
    {"Softmax", 1, "T>T", kFloats, Parse<Softmax, Softmax::kSoftmax>, kMapsAxes},
};

}  // namespace

Softmax::Softmax(NodeView& node, Kind variant)
    : kind(variant), flattens(node.opset() < 13), axis(node.Int("axis", flattens ? 1 : -1)) {}

AxisSplit Softmax::Lines(const Shape& shape) const {
  const size_t first = Axis(axis, shape.size());
  return SplitAround(shape, first, flattens ? shape.size() : first + 1);
}

void Softmax::Infer(const Operands& in, Results out) const {
  Axis(axis, in[0].rank());
  out[0].shape = in[0].shape();
}

void Softmax::Run(Inputs in, Outputs out) const {
  const Reals x(in[0]);
  const AxisSplit lines = Lines(in[0].shape());
  ForEachLine(lines, [&](int64_t first, int64_t step) {
    const int64_t end = first + lines.extent * step;
    int64_t top = first;
    for (int64_t i = first; i < end; i += step) top = x[i] > x[top] ? i : top;
    double sum = 0;
    for (int64_t i = first; i < end; i += step) sum += std::exp(x[i] - x[top]);
    for (int64_t i = first; i < end; i += step) {
      const double log_share = x[i] - x[top] - std::log(sum);
      out[0].SetReal(i, kind == kHardmax ? (i == top ? 1 : 0) : kind == kSoftmax ? std::exp(log_share) : log_share);
    }
  });
}

OpGroup SoftmaxOps() { return kSoftmaxRows; }

}  // namespace edgeinfer
