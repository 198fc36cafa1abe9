#include "ops/nn/normalization.h"

#include <cmath>
#include <utility>

#include "ops/axes.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct Moments {
  double mean = 0;
  double variance = 0;
};

Moments MomentsOf(const Tensor& x, const StridedView& view, bool centered = true) {
  const auto count = static_cast<double>(ElementCount(view.sizes));
  Moments moments;
  if (centered) ForEachIn(view, [&](int64_t i) { moments.mean += x.Real(i); });
  moments.mean /= count;
  ForEachIn(view, [&](int64_t i) { moments.variance += (x.Real(i) - moments.mean) * (x.Real(i) - moments.mean); });
  moments.variance /= count;
  return moments;
}

struct MeanVarianceNormalization : Operator {
  explicit MeanVarianceNormalization(NodeView& node)
      : axes(node.Has("axes") ? IntList(node.Ints("axes")) : IntList{0, 2, 3}), epsilon(node.Float("epsilon", 1e-9F)) {
    if (node.opset() >= 9) return;
    if (node.Flag("across_channels")) axes = {};
    divides = node.Flag("normalize_variance", true);
  }

  void Infer(const Operands& in, Results out) const override {
    ToAxisSet(*this, axes, in[0].rank());
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const Shape strides = DenseStrides(in[0].shape());
    Shape kept = in[0].shape();
    StridedView group;
    for (const int64_t axis : ResolveAxes(*this, axes, kept.size())) {
      group.AddAxis(std::exchange(kept[static_cast<size_t>(axis)], 1), strides[static_cast<size_t>(axis)]);
    }
    ForEachIndex(kept, [&](const Shape& index, int64_t /*flat*/) {
      group.offset = OffsetOf(index, strides);
      const Moments m = MomentsOf(in[0], group);
      ForEachIn(group, [&](int64_t i) {
        out[0].SetReal(i, (in[0].Real(i) - m.mean) / (divides ? std::sqrt(m.variance) + epsilon : 1));
      });
    });
  }

  IntList axes;
  double epsilon;
  bool divides = true;
};

struct LpNormalization : Operator {
  explicit LpNormalization(NodeView& node)
      : axis(node.Int("axis", -1)), power(static_cast<double>(node.Positive("p", 2))) {}

  void Infer(const Operands& in, Results out) const override {
    Axis(axis, in[0].rank());
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const size_t along = Axis(axis, in[0].rank());
    const AxisSplit lines = SplitAround(in[0].shape(), along, along + 1);
    ForEachLine(lines, [&](int64_t first, int64_t step) {
      const StridedView line{first, {lines.extent}, {step}};
      double sum = 0;
      ForEachIn(line, [&](int64_t i) { sum += std::pow(std::abs(in[0].Real(i)), power); });
      const double norm = std::pow(sum, 1 / power);
      ForEachIn(line, [&](int64_t i) { out[0].SetReal(i, norm == 0 ? 0 : in[0].Real(i) / norm); });
    });
  }

  int64_t axis;
  double power;
};

struct LocalResponseNormalization : Operator {
  explicit LocalResponseNormalization(NodeView& node)
      : size(node.Positive("size")),
        alpha(node.Float("alpha", 1e-4F)),
        beta(node.Float("beta", 0.75F)),
        bias(node.Float("bias", 1.0F)) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 2, kMaxRank);
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const Reals x(in[0]);
    const size_t channels = Axis(1, in[0].rank());
    const AxisSplit lines = SplitAround(in[0].shape(), channels, channels + 1);
    ForEachLine(lines, [&](int64_t first, int64_t step) {
      for (int64_t c = 0; c < lines.extent; ++c) {
        double sum = 0;
        for (int64_t k = std::max<int64_t>(0, c - (size - 1) / 2); k <= std::min(lines.extent - 1, c + size / 2); ++k) {
          sum += x[first + k * step] * x[first + k * step];
        }
        const double base = bias + alpha / static_cast<double>(size) * sum;
        const double divisor = beta == 0.75 ? std::sqrt(base * std::sqrt(base)) : std::pow(base, beta);
        StoreReal(out[0], first + c * step, x[first + c * step] / divisor);
      }
    });
  }

  int64_t size;
  double alpha;
  double beta;
  double bias;
};

constexpr OpSpec kNormalizationRows[] = {
    {"BatchNormalization", 6, "TRRRR>Txx", kFloats, Parse<BatchNormalization>, kMapsAxes},
    {"GroupNormalization", 18, "TTT>T", kFloats, Parse<GroupNormalization, false>, kMapsAxes},
    {"InstanceNormalization", 6, "TTT>T", kFloats, Parse<GroupNormalization, true>, kMapsAxes},
    {"LRN", 1, "T>T", kFloats, Parse<LocalResponseNormalization>, kMapsAxes},
    // ONNX Runtime's optimizer wrote LayerNormalization into the standard domain long before opset 17 defined it.
    {"LayerNormalization", 1, "TTt>Txx", kFloats, Parse<LayerNormalization, true>},
    {"LpNormalization", 1, "T>T", kFloats, Parse<LpNormalization>, kMapsAxes},
    {"MeanVarianceNormalization", 1, "T>T", kFloats, Parse<MeanVarianceNormalization>, kMapsAxes},
    {"RMSNormalization", 23, "TU>U", kFloats, Parse<LayerNormalization, false>, 0, kFloats},
};

}  // namespace

BatchNormalization::BatchNormalization(NodeView& node)
    : epsilon(node.Float("epsilon", 1e-5F)),
      momentum(node.Float("momentum", 0.9F)),
      training(node.opset() >= 14 ? node.Flag("training_mode") : node.has_output(1)),
      per_channel(node.Flag("spatial", true)) {
  node.Ignore({"is_test"});
  Require(training || !(node.has_output(1) || node.has_output(2)),
          "the running statistics are outputs only in training mode");
}

void BatchNormalization::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 2, kMaxRank);
  const Dims& shape = in[0].shape();
  const Dims parameters = per_channel ? Dims{shape[Axis(1, shape.size())]} : Dims(shape.begin() + 1, shape.end());
  for (size_t i = 1; i <= 4; ++i) in.RequireShape(i, "each of scale, bias, mean and variance", parameters);
  out[0].shape = shape;
  out[1] = in[3].type;
  out[2] = in[4].type;
}

void BatchNormalization::Run(Inputs in, Outputs out) const {
  const size_t axis = Axis(1, in[0].rank());
  const AxisSplit split = SplitAround(in[0].shape(), axis, per_channel ? axis + 1 : in[0].rank());
  for (int64_t c = 0; c < split.extent; ++c) {
    const StridedView channel{c * split.inner, {split.outer, split.inner}, {split.extent * split.inner, 1}};
    const Moments m = training ? MomentsOf(in[0], channel) : Moments{in[3].Real(c), in[4].Real(c)};
    const double gain = in[1].Real(c) / std::sqrt(m.variance + epsilon);
    ForEachIn(channel, [&](int64_t i) { out[0].SetReal(i, (in[0].Real(i) - m.mean) * gain + in[2].Real(c)); });
    if (out.has(1)) out[1].SetReal(c, in[3].Real(c) * momentum + m.mean * (1 - momentum));
    if (out.has(2)) out[2].SetReal(c, in[4].Real(c) * momentum + m.variance * (1 - momentum));
  }
}

LayerNormalization::LayerNormalization(NodeView& node, bool subtract_mean)
    : centered(subtract_mean),
      axis(node.Int("axis", -1)),
      epsilon(node.Float("epsilon", 1e-5F)),
      statistics_type(node.Type("stash_type")) {}

DType LayerNormalization::OutputType(size_t /*output*/, const Operands& /*in*/) const {
  return IsFloat(statistics_type) ? statistics_type : DType::kFloat32;
}

void LayerNormalization::Infer(const Operands& in, Results out) const {
  in.RequireBroadcastsTo(1, "the scale", in[0].shape());
  in.RequireBroadcastsTo(2, "the bias", in[0].shape());
  Dims statistics = in[0].shape();
  std::fill(statistics.begin() + static_cast<ptrdiff_t>(NormalizeAxis(axis, statistics.size())), statistics.end(), 1);
  out[0].shape = in[0].shape();
  for (TensorType& extra : out.subspan(1)) extra.shape = statistics;
}

void LayerNormalization::Run(Inputs in, Outputs out) const {
  const Tensor& x = in[0];
  const AxisSplit rows = SplitAround(x.shape(), NormalizeAxis(axis, x.rank()), x.rank());
  const BroadcastIndex scale(in[1].shape(), x.rank());
  const BroadcastIndex bias(in.has(2) ? in[2].shape() : Shape(), x.rank());
  Shape index(x.rank(), 0);
  for (int64_t row = 0; row < rows.outer; ++row) {
    const Moments m = MomentsOf(x, {row * rows.extent, {rows.extent}, {1}}, centered);
    const double inverse_deviation = 1 / std::sqrt(m.variance + epsilon);
    for (int64_t i = row * rows.extent; i < (row + 1) * rows.extent; ++i, NextIndex(index, x.shape())) {
      out[0].SetReal(i, (x.Real(i) - m.mean) * inverse_deviation * in[1].Real(scale(index)) +
                            (in.has(2) ? in[2].Real(bias(index)) : 0));
    }
    if (out.has(1)) out[1].SetReal(row, m.mean);
    if (out.has(2)) out[2].SetReal(row, inverse_deviation);
  }
}

GroupNormalization::GroupNormalization(NodeView& node, bool per_instance)
    : epsilon(node.Float("epsilon", 1e-5F)), scale_per_group(!per_instance && node.opset() < 21) {
  if (!per_instance) groups = node.Positive("num_groups");
  node.Ignore({"stash_type"});
}

void GroupNormalization::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 2, kMaxRank);
  const Dim channels = in[0].dim(Axis(1, in[0].rank()));
  const int64_t divisor = groups.value_or(1);
  Require(!channels.is_number() || channels.number() % divisor == 0, "{} groups do not divide {} channels", divisor,
          channels);
  in.RequireShape(1, "the scale", {scale_per_group ? divisor : channels});
  in.RequireShape(2, "the bias", {scale_per_group ? divisor : channels});
  out[0].shape = in[0].shape();
}

void GroupNormalization::Run(Inputs in, Outputs out) const {
  const Tensor& x = in[0];
  const int64_t channels = x.dim(Axis(1, x.rank()));
  const int64_t pixels = x.count() / x.dim(0) / channels;
  const int64_t channel_step = channels_last() ? 1 : pixels;
  const int64_t pixel_step = channels_last() ? channels : 1;
  const int64_t width = channels / groups.value_or(channels);
  for (int64_t image = 0; image < x.count(); image += channels * pixels) {
    for (int64_t first = 0; first < channels; first += width) {
      const Moments m = MomentsOf(x, {image + first * channel_step, {width, pixels}, {channel_step, pixel_step}});
      for (int64_t c = first; c < first + width; ++c) {
        const int64_t parameter = scale_per_group ? first / width : c;
        const double gain = in[1].Real(parameter) / std::sqrt(m.variance + epsilon);
        ForEachIn({image + c * channel_step, {pixels}, {pixel_step}},
                  [&](int64_t i) { out[0].SetReal(i, (x.Real(i) - m.mean) * gain + in[2].Real(parameter)); });
      }
    }
  }
}

OpGroup NormalizationOps() { return kNormalizationRows; }

}  // namespace edgeinfer
