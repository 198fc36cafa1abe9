// Matrix products, convolutions and pools.
#include <algorithm>
#include <cstring>
#include <vector>

#include "ops/element_walk.h"
#include "ops/math/matmul.h"
#include "ops/nn/windowed.h"
#include "ops/node_view.h"
#include "ops/training/backward/operators.h"

namespace edgeinfer {
namespace {

Dims LastTwoSwapped(Dims shape, bool swap) {
  if (swap) std::swap(shape[shape.size() - 2], shape.back());
  return shape;
}

Tensor LastTwoSwapped(const Tensor& x, bool swap) {
  if (!swap) return x;
  Shape shape = x.shape();
  std::swap(shape[x.rank() - 2], shape.back());
  Tensor y(x.dtype(), shape);
  const int64_t rows = shape[x.rank() - 2];
  const int64_t size = rows * shape.back();
  for (int64_t i = 0; i < x.count(); ++i)
    y.SetElement(i, x, i / size * size + i % shape.back() * rows + i % size / shape.back());
  return y;
}

// The rows and the columns of a window over channels-last maps. One spatial axis counts as a single row.
std::array<WindowAxis, 2> WideToNarrow(const Window& window, bool transposed, const Shape& wide, const Shape& narrow) {
  std::array<WindowAxis, 2> axes;
  for (size_t i = 0; i < window.rank(); ++i) {
    WindowAxis& axis = axes[2 - window.rank() + i];
    axis = transposed ? window.ResolveTransposed(i, narrow[i + 1]) : window.Resolve(i, wide[i + 1]);
    if (transposed) std::swap(axis.input, axis.output);
  }
  return axes;
}

// Calls visit(tap, wide pixel) for each tap of the window of a narrow pixel that does not lie on padding.
template <typename Visit>
void ForEachTapOf(const std::array<WindowAxis, 2>& axes, int64_t pixel, const Visit& visit) {
  const auto& [rows, columns] = axes;
  const int64_t line = pixel / columns.output;
  for (int64_t tap = 0; tap < rows.kernel * columns.kernel; ++tap) {
    const int64_t y = rows.InputPosition(line % rows.output, tap / columns.kernel);
    const int64_t x = columns.InputPosition(pixel % columns.output, tap % columns.kernel);
    if (y >= 0 && y < rows.input && x >= 0 && x < columns.input)
      visit(tap, (line / rows.output * rows.input + y) * columns.input + x);
  }
}

}  // namespace

void MatrixProduct::Infer(const Operands& in, Results out) const {
  for (const size_t i : {0, 1}) in.RequireRank(i, "a factor", 2, kMaxRank);
  out[0].shape = MatMulShape(LastTwoSwapped(in[0].shape(), transpose_a), LastTwoSwapped(in[1].shape(), transpose_b));
  in.RequireShape(2, "the bias", {out[0].shape->back()});
}

void MatrixProduct::Run(Inputs in, Outputs out) const {
  const Tensor a = LastTwoSwapped(in[0], transpose_a);
  const Tensor b = LastTwoSwapped(in[1], transpose_b);
  const int64_t columns = b.shape().back();
  ForEachDot(a.shape(), b.shape(), [&](int64_t i, int64_t a_first, int64_t b_first) {
    double sum = in.has(2) ? in[2].Real(i % columns) : 0;
    for (int64_t k = 0; k < a.shape().back(); ++k) sum += a.Real(a_first + k) * b.Real(b_first + k * columns);
    out[0].SetReal(i, sum);
  });
}

ConvProduct::ConvProduct(NodeView& node, Result computed)
    : result(computed),
      transposed(node.Flag("transposed")),
      group(node.Positive("group", 1)),
      window(ReadWindow(node)) {
  window.output_padding = Shape(node.Ints("output_padding"));
  window.output_shape = Shape(node.Ints("output_shape"));
  window = window.WithKernel(window.kernel);
}

void ConvProduct::Infer(const Operands& in, Results out) const {
  if (in.has(3)) return void(out[0].shape = in[3].Elements());
  const Dim wide = in[1].shape().back() * group;
  const Dim& narrow = in[1].dim(0);
  Dims shape = in[0].shape();
  in.RequireRank(0, "the input", window.rank() + 2, window.rank() + 2);
  Require(!shape.back().DiffersFrom(transposed ? narrow : wide), "the weights expect {} channels, but the input has {}",
          transposed ? narrow : wide, shape.back());
  std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  shape = WindowedShape(*this, window, shape, transposed ? wide : narrow, transposed);
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  out[0].shape = shape;
}

void ConvProduct::Run(Inputs in, Outputs out) const {
  const Shape& wide = (result == kWide ? out[0] : in[0]).shape();
  const Shape& narrow = (result == kNarrow ? out[0] : in[result == kWide ? 0 : 1]).shape();
  const std::array<WindowAxis, 2> axes = WideToNarrow(window, transposed, wide, narrow);
  const int64_t inputs = wide.back() / group;
  const int64_t taps = ElementCount(window.kernel);
  const Reals a(in[0]);
  const Reals b(in[1]);
  std::vector<double> sums(ToSize(out[0].count()));
  for (int64_t y = 0; y < ElementCount(narrow); ++y) {
    const int64_t m = y % narrow.back();
    ForEachTapOf(axes, y / narrow.back(), [&](int64_t tap, int64_t pixel) {
      for (int64_t c = 0; c < inputs; ++c) {
        const int64_t x = pixel * wide.back() + m / (narrow.back() / group) * inputs + c;
        const int64_t w = (m * taps + tap) * inputs + c;
        if (result == kNarrow) sums[ToSize(y)] += a[x] * b[w];
        if (result == kWide) sums[ToSize(x)] += a[y] * b[w];
        if (result == kWeights) sums[ToSize(w)] += a[x] * b[y];
      }
    });
  }
  for (int64_t i = 0; i < out[0].count(); ++i)
    out[0].SetReal(i, sums[ToSize(i)] + (in.has(2) ? in[2].Real(i % in[2].count()) : 0));
}

PoolGradient::PoolGradient(NodeView& node) : window(ReadWindow(node)), count_padding(node.Flag("count_include_pad")) {
  node.Ignore({"storage_order"});
  window.ceil_mode = node.Flag("ceil_mode");
  window = window.WithKernel(window.kernel);
}

void PoolGradient::Infer(const Operands& in, Results out) const { out[0].shape = in[1].Elements(); }

void PoolGradient::Run(Inputs in, Outputs out) const {
  const std::array<WindowAxis, 2> axes = WideToNarrow(window, false, out[0].shape(), in[0].shape());
  const int64_t channels = in[0].shape().back();
  std::fill_n(out[0].data<float>(), out[0].count(), 0.0F);
  for (int64_t i = 0; i < in[0].count(); ++i) {
    const int64_t pixel = i / channels;
    std::vector<int64_t> sources;
    ForEachTapOf(axes, pixel, [&](int64_t /*tap*/, int64_t source) {
      const int64_t x = source * channels + i % channels;
      // Of equal maxima the first takes all, as in PyTorch.
      if (!in.has(2) || (sources.empty() && in[2].Real(x) == in[3].Real(i))) sources.push_back(x);
    });
    const auto taps_within_padding = [](const WindowAxis& a, int64_t position) {
      return std::min(a.kernel, CeilDiv(a.input + a.pad_end - a.InputPosition(position, 0), a.dilation));
    };
    const int64_t count = !count_padding ? std::ssize(sources)
                                         : taps_within_padding(axes[0], pixel / axes[1].output % axes[0].output) *
                                               taps_within_padding(axes[1], pixel % axes[1].output);
    for (const int64_t x : sources) out[0].SetReal(x, out[0].Real(x) + in[0].Real(i) / static_cast<double>(count));
  }
}

}  // namespace edgeinfer
