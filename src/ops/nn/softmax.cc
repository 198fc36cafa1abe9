#include "ops/nn/softmax.h"

#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct LogCumSumExp : Operator {
  explicit LogCumSumExp(NodeView& node) : axis(node.Int("axis", 0)) {}

  void Infer(const Operands& in, Results out) const override {
    NormalizeAxis(axis, in[0].rank());
    out[0].shape = in[0].shape();
  }
  void Run(Inputs in, Outputs out) const override {
    const size_t along = NormalizeAxis(axis, in[0].rank());
    ForEachLine(SplitAround(in[0].shape(), along, along + 1), [&](int64_t first, int64_t step) {
      double total = -HUGE_VAL;
      for (int64_t k = 0; k < in[0].dim(along); ++k) {
        const double x = in[0].Real(first + k * step);
        // Equal infinities have no difference.
        total = std::max(total, x) + std::log1p(x == total ? 1 : std::exp(-std::abs(x - total)));
        out[0].SetReal(first + k * step, total);
      }
    });
  }

  int64_t axis;
};

constexpr OpSpec kSoftmaxRows[] = {
    {"Hardmax", 1, "T>T", kFloats, Parse<Softmax, Softmax::kHardmax>, kMapsAxes},
    {"LogCumSumExp", 29, "T>T", kFloats, Parse<LogCumSumExp>},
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
  if (kind == kHardmax) std::memset(out[0].bytes(), 0, out[0].byte_span().size());
  ForEachLine(lines, [&](int64_t first, int64_t step) {
    const int64_t end = first + lines.extent * step;
    int64_t top = first;
    // The first NaN wins, as in ArgMax.
    for (int64_t i = first; i < end && !std::isnan(x[top]); i += step) top = x[i] <= x[top] ? top : i;
    if (kind == kHardmax) return StoreReal(out[0], top, 1);
    // Without the largest term, which is 1, so that a tiny rest keeps its digits.
    double rest = 0;
    for (int64_t i = first; i < end; i += step) rest += i == top ? std::expm1(x[i] - x[top]) : std::exp(x[i] - x[top]);
    for (int64_t i = first; i < end; i += step) {
      const double log_share = x[i] - x[top] - std::log1p(rest);
      out[0].SetReal(i, kind == kSoftmax ? std::exp(log_share) : log_share);
    }
  });
}

OpGroup SoftmaxOps() { return kSoftmaxRows; }

}  // namespace edgeinfer
