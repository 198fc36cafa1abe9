#include "ops/nn/convolution.h"

#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr OpSpec kConvolutionRows[] = {
    {"Conv", 1, "TTt>T", kFloats, Parse<Conv, false>, kMapsAxes | kAnyRank | kWantsChannelsLast},
    {"ConvTranspose", 1, "TTt>T", kFloats, Parse<Conv, true>, kMapsAxes | kAnyRank | kWantsChannelsLast},
};

}  // namespace

Conv::Conv(NodeView& node, bool transpose)
    : transposed(transpose), group(node.Positive("group", 1)), window(ReadWindow(node)) {
  if (!transposed) return;
  window.output_padding = Shape(node.Ints("output_padding"));
  window.output_shape = Shape(node.Ints("output_shape"));
}

std::optional<Dims> Conv::OutputShape(const Operands& in, size_t weights, size_t bias) const {
  if (!in[weights].type.shape) return std::nullopt;
  in.RequireRank(weights, "the weights tensor", 3, kMaxRank);
  const Dims& w = in[weights].shape();
  const Dims x = in[0].type.shape.value_or(Dims(w.size()));
  Require(x.size() == w.size(), "weights {} need an input of rank {}, but it has shape {}", w, w.size(), x);
  Require(!w[0].is_number() || w[0].number() % group == 0, "group {} does not divide the first axis of weights {}",
          group, w);

  const Dim expected = transposed ? w[0] : w[1] * group;
  const Dim& channels = x[Axis(1, x.size())];
  Require(!channels.DiffersFrom(expected), "weights {} with group {} expect {} channels, but the input has {}{}", w,
          group, expected, channels, x[Axis(-1, x.size())] == expected ? ". Is the input NHWC? It must be NCHW" : "");
  const Dim produced = transposed ? w[1] * group : w[0];
  in.RequireShape(bias, "the bias", {produced});

  const auto kernel = ToNumbers({w.begin() + 2, w.end()});
  if (!kernel) return Dims(w.size());
  return WindowedShape(*this, window.WithKernel(Shape(*kernel)), x, produced, transposed);
}

void Conv::Infer(const Operands& in, Results out) const { out[0].shape = OutputShape(in, 1, 2); }

void Conv::Run(Inputs in, Outputs out) const {
  const Reals x(in[0]);
  const Reals w(in[1]);
  Convolve(
      in[0].shape(), in[1].shape(), out[0].shape(),
      [&](int64_t i, int64_t k, int64_t /*channel*/) { return x[i] * w[k]; },
      [&](int64_t i, int64_t channel, double sum) { out[0].SetReal(i, sum + (in.has(2) ? in[2].Real(channel) : 0)); });
}

OpGroup ConvolutionOps() { return kConvolutionRows; }

}  // namespace edgeinfer
