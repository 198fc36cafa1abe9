// Operators that read feature maps at computed, fractional positions.
#include <algorithm>
#include <array>
#include <cmath>

#include "ops/nn/convolution.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Safe for NaN and for anything huge, which land outside every feature map.
int64_t Floor(double x) {
  return x > -0x1p40 && x < 0x1p40 ? static_cast<int64_t>(std::floor(x)) : -(int64_t{1} << 40);
}

// The positions and weights that interpolate along one axis. A negative position reads zero.
struct Taps {
  size_t count = 0;
  std::array<int64_t, 4> positions{};
  std::array<double, 4> weights{};

  void Add(int64_t position, double weight) {
    positions[count] = position;
    weights[count++] = weight;
  }
};

Taps LinearTaps(double x, int64_t size) {
  Taps taps;
  const int64_t low = Floor(x);
  for (const int64_t position : {low, low + 1})
    taps.Add(position < size ? position : -1, 1 - std::abs(x - static_cast<double>(position)));
  return taps;
}

double Sample(const Reals& x, int64_t offset, std::span<const Taps> axes, std::span<const int64_t> strides) {
  if (axes.empty()) return x[offset];
  double sum = 0;
  for (size_t k = 0; k < axes[0].count; ++k) {
    if (axes[0].positions[k] >= 0)
      sum += axes[0].weights[k] *
             Sample(x, offset + axes[0].positions[k] * strides[0], axes.subspan(1), strides.subspan(1));
  }
  return sum;
}

struct GridSample : Operator {
  enum class Padding { kZeros, kBorder, kReflection };

  explicit GridSample(NodeView& node)
      : padding(node.Choice<Padding>("padding_mode", {"zeros", "border", "reflection"})),
        align_corners(node.Flag("align_corners")) {
    constexpr std::array<int64_t, 5> kTapCounts = {2, 1, 4, 2, 4};
    taps = kTapCounts[node.Choice<size_t>("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 3, kMaxRank);
    Dims grid(in[0].rank());
    grid[0] = in[0].dim(0);
    grid.back() = std::ssize(grid) - 2;
    in.RequireShape(1, "the grid", grid);
    Dims& shape = out[0].shape.emplace(in[0].shape());
    std::copy(in[1].shape().begin() + 1, in[1].shape().end() - 1, shape.begin() + 2);
  }

  double Confine(double x, int64_t size) const {
    const double low = align_corners ? 0 : -0.5;
    const double range = static_cast<double>(size - 1) - 2 * low;
    if (padding == Padding::kReflection && range > 0)
      x = low + range - std::abs(std::fmod(std::abs(x - low), 2 * range) - range);
    return padding == Padding::kZeros ? x : std::clamp(x, 0.0, static_cast<double>(size - 1));
  }

  static double Cubic(double d) {
    constexpr double kA = -0.75;
    return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * kA - 4 * kA;
  }

  // In float32, as PyTorch does it: at a tie, another precision would pick another nearest neighbour.
  Taps TapsAt(float normalized, int64_t size) const {
    const auto length = static_cast<float>(size);
    const double x = align_corners ? (normalized + 1) / 2 * (length - 1) : ((normalized + 1) * length - 1) / 2;
    if (size == 0) return {};
    if (taps == 2) return LinearTaps(Confine(x, size), size);
    Taps result;
    const auto add = [&](double position, double weight) {
      result.Add(Floor(position) < size ? Floor(position) : -1, weight);
    };
    if (taps == 1) add(std::nearbyint(Confine(x, size)), 1);
    for (int k = -1; taps == 4 && k <= 2; ++k)
      add(Confine(std::floor(x) + k, size), Cubic(std::abs(std::floor(x) + k - x)));
    return result;
  }

  void Run(Inputs in, Outputs out) const override {
    const Image x(*this, in[0].shape());
    const Image y(*this, out[0].shape());
    const size_t rank = x.sizes.size();
    const int64_t pixels = ElementCount(y.sizes);
    std::array<Taps, kMaxRank> axes;
    for (int64_t point = 0; point < y.batch * pixels; ++point) {
      // The grid lists the last axis first.
      for (size_t a = 0; a < rank; ++a)
        axes[a] = TapsAt(
            static_cast<float>(in[1].Real((point + 1) * static_cast<int64_t>(rank) - 1 - static_cast<int64_t>(a))),
            x.sizes[a]);
      for (int64_t c = 0; c < y.channels; ++c) {
        out[0].SetReal(y.Offset(point / pixels, c) + point % pixels,
                       Sample(Reals(in[0]), x.Offset(point / pixels, c), std::span(axes).first(rank), x.strides));
      }
    }
  }

  Padding padding;
  bool align_corners;
  int64_t taps;
};

struct AffineGrid : Operator {
  explicit AffineGrid(NodeView& node) : align_corners(node.Flag("align_corners")) {}

  void Infer(const Operands& in, Results out) const override {
    const std::optional<Dims> size = in[1].Elements();
    if (!size) return;
    const int64_t rank = std::ssize(*size) - 2;
    Require(rank == 2 || rank == 3, "size {} should have 4 or 5 entries", *size);
    in.RequireShape(0, "theta", {(*size)[0], rank, rank + 1});
    Dims& shape = out[0].shape.emplace(*size);
    shape.erase(shape.begin() + 1);
    shape.emplace_back(rank);
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t rank = out[0].shape().back();
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      const int64_t row = (index[0] * rank + index.back()) * (rank + 1);
      double sum = in[0].Real(row + rank);
      for (int64_t k = 0; k < rank; ++k) {
        const auto position = static_cast<double>(index[ToSize(rank - k)]);
        const auto size = static_cast<double>(out[0].dim(ToSize(rank - k)));
        sum += in[0].Real(row + k) *
               (align_corners ? 2 * position / std::max(size - 1, 1.0) - 1 : (2 * position + 1) / size - 1);
      }
      out[0].SetReal(i, sum);
    });
  }

  bool align_corners;
};

// Where one bin of a region is sampled.
struct BinSamples {
  std::vector<Taps> rows;
  std::vector<Taps> columns;
  std::vector<std::pair<int64_t, double>> corners;  // Offset and weight.
};

struct RoiAlign : OperatorWith<BinSamples> {
  explicit RoiAlign(NodeView& node)
      : takes_max(node.Choice<bool>("mode", {"avg", "max"})),
        bins{node.Positive("output_height", 1), node.Positive("output_width", 1)},
        sampling_ratio(node.Int("sampling_ratio", 0)),
        scale(node.Float("spatial_scale", 1.0F)),
        half_pixel(node.opset() >= 16 &&
                   !node.Choice<bool>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"})) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 4, 4);
    in.RequireShape(1, "rois", {Dim(), 4});
    in.RequireShape(2, "batch_indices", {in[1].dim(0)});
    out[0].shape = Dims{in[1].dim(0), in[0].dim(1), bins[0], bins[1]};
  }

  // One list of taps per sample of the bin, along `axis` (0 for rows).
  void SampleBin(const Tensor& rois, int64_t roi, size_t axis, int64_t bin, int64_t size,
                 std::vector<Taps>& samples) const {
    const int64_t entry = roi * 4 + (axis == 0 ? 1 : 0);
    const double start = rois.Real(entry) * scale - (half_pixel ? 0.5 : 0);
    const double length = (rois.Real(entry + 2) - rois.Real(entry)) * scale;
    const double bin_size = (half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(bins[axis]);
    const int64_t count = sampling_ratio > 0 ? sampling_ratio : -Floor(-static_cast<float>(bin_size));
    constexpr int64_t kMostSamplesPerBin = 1024;
    Require(count <= kMostSamplesPerBin, "region {} is too large, or not a number", roi);
    samples.clear();
    for (int64_t k = 0; k < count; ++k) {
      const double x =
          start + bin_size * (static_cast<double>(bin) + (static_cast<double>(k) + 0.5) / static_cast<double>(count));
      const bool inside = size > 0 && x >= -1 && x <= static_cast<double>(size);
      samples.push_back(inside ? LinearTaps(std::clamp(x, 0.0, static_cast<double>(size - 1)), size) : Taps());
    }
  }

  // Four weighted pixels per sample. One outside the feature map has weight 0.
  static void ListCorners(BinSamples& bin, int64_t width) {
    bin.corners.clear();
    for (const Taps& row : bin.rows) {
      for (const Taps& column : bin.columns) {
        for (size_t i = 0; i < 4; ++i) {
          const int64_t y = std::max<int64_t>(row.positions[i / 2], 0);
          const int64_t x = std::max<int64_t>(column.positions[i % 2], 0);
          bin.corners.emplace_back(y * width + x, row.weights[i / 2] * column.weights[i % 2]);
        }
      }
    }
  }

  // For the maximum, ONNX compares the weighted corners, not the samples that they add up to.
  double Pool(const BinSamples& bin, const Reals& x, int64_t plane) const {
    double result = takes_max ? -HUGE_VAL : 0;
    for (const auto& [offset, weight] : bin.corners) {
      result = takes_max ? std::max(result, weight * x[plane + offset]) : result + weight * x[plane + offset];
    }
    return takes_max ? result : 4 * result / static_cast<double>(bin.corners.size());
  }

  void RunWith(Inputs in, Outputs out, BinSamples& bin) const override {
    const Image image(*this, in[0].shape());
    const Reals x(in[0]);
    ForEachIndex({out[0].dim(0), bins[0], bins[1]}, [&](const Shape& index, int64_t /*flat*/) {
      const int64_t n = CheckedIndex(in[2].Integer(index[0]), image.batch);
      SampleBin(in[1], index[0], 0, index[1], image.sizes[0], bin.rows);
      SampleBin(in[1], index[0], 1, index[2], image.sizes[1], bin.columns);
      ListCorners(bin, image.sizes[1]);
      const bool empty = bin.corners.empty() || in[0].count() == 0;
      for (int64_t c = 0; c < image.channels; ++c) {
        out[0].SetReal(((index[0] * image.channels + c) * bins[0] + index[1]) * bins[1] + index[2],
                       empty ? 0 : Pool(bin, x, image.Offset(n, c)));
      }
    });
  }

  bool takes_max;
  std::array<int64_t, 2> bins;
  int64_t sampling_ratio;
  double scale;
  bool half_pixel;
};

struct MaxRoiPool : Operator {
  explicit MaxRoiPool(NodeView& node) : bins(node.Ints("pooled_shape")), scale(node.Float("spatial_scale", 1.0F)) {
    Require(bins.size() == 2, "pooled_shape {} should have 2 entries", bins);
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 4, 4);
    in.RequireShape(1, "rois", {Dim(), 5});
    out[0].shape = Dims{in[1].dim(0), in[0].dim(1), bins[0], bins[1]};
  }

  void Run(Inputs in, Outputs out) const override {
    const Image image(*this, in[0].shape());
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      StridedView bin{image.Offset(CheckedIndex(in[1].Integer(index[0] * 5), image.batch), index[1])};
      for (const size_t axis : {0, 1}) {
        const auto edge = [&](int64_t entry) {
          return Floor(std::round(static_cast<float>(in[1].Real(index[0] * 5 + entry + (axis == 0 ? 1 : 0))) * scale));
        };
        const float size =
            static_cast<float>(std::max<int64_t>(edge(3) - edge(1) + 1, 1)) / static_cast<float>(bins[axis]);
        const int64_t first =
            std::clamp<int64_t>(edge(1) + Floor(static_cast<float>(index[axis + 2]) * size), 0, image.sizes[axis]);
        const int64_t end = std::clamp<int64_t>(edge(1) - Floor(-static_cast<float>(index[axis + 2] + 1) * size), first,
                                                image.sizes[axis]);
        bin.offset += first * image.strides[axis];
        bin.AddAxis(end - first, image.strides[axis]);
      }
      double best = ElementCount(bin.sizes) == 0 ? 0 : -HUGE_VAL;
      ForEachIn(bin, [&](int64_t position) { best = std::max(best, in[0].Real(position)); });
      out[0].SetReal(i, best);
    });
  }

  Shape bins;
  float scale;
};

// Inputs: X, W, offsets, bias, mask.
struct DeformConv : Conv {
  explicit DeformConv(NodeView& node)
      : Conv(node, /*transpose=*/false), offset_groups(node.Positive("offset_group", 1)) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = OutputShape(in, 1, 3);
    const Dim& channels = in[0].dim(1);
    Require(!channels.is_number() || channels.number() % offset_groups == 0,
            "offset_group {} does not divide {} channels", offset_groups, channels);
    Dims per_tap = out[0].shape.value_or(Dims(2));
    per_tap[1] = Product(std::span(in[1].shape()).subspan(2)) * offset_groups;
    in.RequireShape(4, "the mask", per_tap);
    per_tap[1] = per_tap[1] * (std::ssize(per_tap) - 2);
    in.RequireShape(2, "the offsets", per_tap);
  }

  void Run(Inputs in, Outputs out) const override {
    const Image x(*this, in[0].shape());
    const Image y(*this, out[0].shape());
    const Window complete = WindowFor(in[1].shape());
    const WindowWalk walk(complete, x);
    const int64_t taps = ElementCount(complete.kernel);
    const int64_t pixels = ElementCount(y.sizes);
    const int64_t inputs = x.channels / group;
    const size_t rank = x.sizes.size();
    std::array<Taps, kMaxRank> axes;
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      double sum = in.has(3) ? in[3].Real(index[1]) : 0;
      for (int64_t k = 0; k < inputs; ++k) {
        const int64_t c = index[1] / (y.channels / group) * inputs + k;
        ForEachIndex(complete.kernel, [&](const Shape& tap, int64_t t) {
          const int64_t plane = (index[0] * offset_groups + c / (x.channels / offset_groups)) * taps + t;
          for (size_t a = 0; a < rank; ++a) {
            const double shift =
                in[2].Real((plane * static_cast<int64_t>(rank) + static_cast<int64_t>(a)) * pixels + i % pixels);
            axes[a] =
                LinearTaps(static_cast<double>(walk.axis(a).InputPosition(index[a + 2], tap[a])) + shift, x.sizes[a]);
          }
          sum += Sample(Reals(in[0]), x.Offset(index[0], c), std::span(axes).first(rank), x.strides) *
                 in[1].Real((index[1] * inputs + k) * taps + t) *
                 (in.has(4) ? in[4].Real(plane * pixels + i % pixels) : 1);
        });
      }
      out[0].SetReal(i, sum);
    });
  }

  int64_t offset_groups;
};

struct Col2Im : Operator {
  explicit Col2Im(NodeView& node) : window(ReadWindow(node)) {}

  Shape BlockCounts(const Window& complete, const IntList& image) const {
    Require(!image.empty() && image.size() == complete.rank(), "image_shape {} and block_shape {} differ in length",
            image, complete.kernel);
    Shape counts;
    for (size_t axis = 0; axis < image.size(); ++axis) counts.push_back(complete.Resolve(axis, image[axis]).output);
    return counts;
  }

  void Infer(const Operands& in, Results out) const override {
    const std::optional<IntList> image = in[1].Ints();
    const std::optional<IntList> block = in[2].Ints();
    if (!image || !block) return;
    in.RequireShape(0, "the input",
                    {Dim(), Dim(), ElementCount(BlockCounts(window.WithKernel(Shape(*block)), *image))});
    const Dim channels = ExactQuotient(in[0].dim(1), ElementCount(*block));
    Require(channels.is_number() || !in[0].dim(1).is_number(), "blocks of {} do not divide the input {}", *block,
            in[0].shape());
    Dims& shape = out[0].shape.emplace(ToDims(*image));
    shape.insert(shape.begin(), {in[0].dim(0), channels});
  }

  void Run(Inputs in, Outputs out) const override {
    const Window complete = window.WithKernel(Shape(in[2].Ints()));
    const Image y(*this, out[0].shape());
    const WindowWalk walk(complete, y);
    const Shape blocks = BlockCounts(complete, in[1].Ints());
    for (int64_t i = 0; i < out[0].count(); ++i) out[0].SetReal(i, 0);
    for (int64_t plane = 0; plane < y.batch * y.channels; ++plane) {
      ForEachIndex(blocks, [&](const Shape& position, int64_t block) {
        walk.ForEachTap(position, [&](int64_t tap, int64_t offset) {
          const int64_t i = plane * y.channel_stride + offset;
          out[0].SetReal(
              i, out[0].Real(i) + in[0].Real((plane * ElementCount(complete.kernel) + tap) * in[0].dim(2) + block));
        });
      });
    }
  }

  Window window;
};

constexpr OpSpec kSamplingRows[] = {
    {"AffineGrid", 20, "TL>T", kFloats, Parse<AffineGrid>},    {"Col2Im", 18, "TLL>T", kNumbers, Parse<Col2Im>},
    {"DeformConv", 19, "TTTtt>T", kFloats, Parse<DeformConv>}, {"GridSample", 16, "TR>T", kNumbers, Parse<GridSample>},
    {"MaxRoiPool", 1, "TT>T", kFloats, Parse<MaxRoiPool>},     {"RoiAlign", 10, "TTI>T", kFloats, Parse<RoiAlign>},
};

}  // namespace

OpGroup SamplingOps() { return kSamplingRows; }

}  // namespace edgeinfer
