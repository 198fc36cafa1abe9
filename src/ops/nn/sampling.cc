// Operators that read feature maps at computed, fractional positions.
#include "ops/nn/sampling.h"

#include <algorithm>
#include <cmath>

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

double Confine(const GridSample& op, double x, int64_t size) {
  const double low = op.align_corners ? 0 : -0.5;
  const double range = static_cast<double>(size - 1) - 2 * low;
  if (op.padding == GridSample::Padding::kReflection && range > 0)
    x = low + range - std::abs(std::fmod(std::abs(x - low), 2 * range) - range);
  return op.padding == GridSample::Padding::kZeros ? x : std::clamp(x, 0.0, static_cast<double>(size - 1));
}

double Cubic(double d) {
  constexpr double kA = -0.75;
  return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * kA - 4 * kA;
}

// In float32, as PyTorch does it: at a tie, another precision would pick another nearest neighbour.
Taps GridTaps(const GridSample& op, float normalized, int64_t size) {
  const auto length = static_cast<float>(size);
  const double x = op.align_corners ? (normalized + 1) / 2 * (length - 1) : ((normalized + 1) * length - 1) / 2;
  if (size == 0) return {};
  if (op.taps == 2) return LinearTaps(Confine(op, x, size), size);
  Taps result;
  const auto add = [&](double position, double weight) {
    result.Add(Floor(position) < size ? Floor(position) : -1, weight);
  };
  if (op.taps == 1) add(std::nearbyint(Confine(op, x, size)), 1);
  for (int k = -1; op.taps == 4 && k <= 2; ++k)
    add(Confine(op, std::floor(x) + k, size), Cubic(std::abs(std::floor(x) + k - x)));
  return result;
}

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
    const Reals theta(in[0]);
    const Shape points(std::span(out[0].shape()).first(out[0].rank() - 1));
    // Coordinate k runs along the k-th axis from the last.
    const auto coordinate = [&](int64_t k, int64_t index) {
      const auto position = static_cast<double>(index);
      const auto size = static_cast<double>(points[ToSize(rank - k)]);
      return align_corners ? 2 * position / std::max(size - 1, 1.0) - 1 : (2 * position + 1) / size - 1;
    };
    ForEachRow(points, [&](const Shape& index, int64_t first, int64_t length) {
      for (int64_t part = 0; part < rank; ++part) {
        const int64_t row = (index[0] * rank + part) * (rank + 1);
        double start = theta[row + rank];
        for (int64_t k = 0; k < rank; ++k) start += theta[row + k] * coordinate(k, index[ToSize(rank - k)]);
        const double slope = theta[row] * (coordinate(0, 1) - coordinate(0, 0));
        if (out[0].dtype() == DType::kFloat32) {
          float* y = out[0].data<float>() + first * rank + part;
          for (int64_t i = 0; i < length; ++i) y[i * rank] = static_cast<float>(start + slope * static_cast<double>(i));
          continue;
        }
        for (int64_t i = 0; i < length; ++i)
          StoreReal(out[0], (first + i) * rank + part, start + slope * static_cast<double>(i));
      }
    });
  }

  bool align_corners;
};

// A sample outside the feature map has weight 0.
Taps RegionTaps(double x, int64_t size) {
  const bool inside = x >= -1 && x <= static_cast<double>(size);
  return inside ? LinearTaps(std::clamp(x, 0.0, static_cast<double>(size - 1)), size) : Taps();
}

// For the maximum, ONNX compares the weighted corners, not the samples that they add up to.
double PoolBin(const RoiAlign& op, const Reals& x, const Image& image, int64_t plane, const RegionBins& rows,
               const RegionBins& columns, int64_t row, int64_t column) {
  double result = op.takes_max ? -HUGE_VAL : 0;
  ForEachIndex({rows.samples, columns.samples}, [&](const Shape& sample, int64_t /*flat*/) {
    const Taps down = RegionTaps(rows.Place(row, sample[0]), image.sizes[0]);
    const Taps across = RegionTaps(columns.Place(column, sample[1]), image.sizes[1]);
    for (size_t i = 0; i < 4; ++i) {
      const int64_t offset = std::max<int64_t>(down.positions[i / 2], 0) * image.strides[0] +
                             std::max<int64_t>(across.positions[i % 2], 0) * image.strides[1];
      const double term = down.weights[i / 2] * across.weights[i % 2] * x[plane + offset];
      result = op.takes_max ? std::max(result, term) : result + term;
    }
  });
  return op.takes_max ? result : result / static_cast<double>(rows.samples * columns.samples);
}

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

// Where each row of blocks starts in a channel's image, and in its columns.
using BlockRows = std::vector<std::array<int64_t, 2>>;

struct Col2Im : OperatorWith<BlockRows> {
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

  void RunWith(Inputs in, Outputs out, BlockRows& rows) const override {
    const Window complete = window.WithKernel(Shape(in[2].Ints()));
    const Image y(*this, out[0].shape());
    const WindowWalk walk(complete, y);
    const Shape blocks = BlockCounts(complete, in[1].Ints());
    const size_t last = blocks.size() - 1;
    const WindowAxis& across = walk.axis(last);
    const int64_t taps = ElementCount(complete.kernel);
    std::memset(out[0].bytes(), 0, out[0].byte_span().size());
    ForEachIndex(complete.kernel, [&](const Shape& tap, int64_t number) {
      // The blocks of a row that have this tap on the image.
      const int64_t left = across.InputPosition(0, tap[last]);
      const int64_t begin = CeilDiv(std::max<int64_t>(-left, 0), across.stride);
      const int64_t end = std::min(CeilDiv(std::max<int64_t>(across.input - left, 0), across.stride), across.output);
      rows.clear();
      ForEachRow(blocks, [&](const Shape& block, int64_t first, int64_t /*length*/) {
        int64_t pixel = left + begin * across.stride;
        for (size_t a = 0; a < last; ++a) {
          const int64_t position = walk.axis(a).InputPosition(block[a], tap[a]);
          if (position < 0 || position >= y.sizes[a]) return;
          pixel += position * y.strides[a];
        }
        rows.push_back({pixel, first + begin});
      });
      for (int64_t plane = 0; plane < y.batch * y.channels && begin < end; ++plane) {
        for (const auto [to, from] : rows)
          AddRun(out[0], plane * y.channel_stride + to, across.stride, in[0],
                 (plane * taps + number) * in[0].dim(2) + from, end - begin);
      }
    });
  }

  static void AddRun(Tensor& y, int64_t to, int64_t step, const Tensor& x, int64_t from, int64_t count) {
    if (step == 1 && x.dtype() == DType::kFloat32)
      return CombineFloats(y.data<float>() + to, x.data<float>() + from, count, [](auto a, auto b) { return a + b; });
    const Reals sums(y);
    const Reals terms(x);
    for (int64_t i = 0; i < count; ++i) StoreReal(y, to + i * step, sums[to + i * step] + terms[from + i]);
  }

  Window window;
};

constexpr OpSpec kSamplingRows[] = {
    {"AffineGrid", 20, "TL>T", kFloats, Parse<AffineGrid>},
    {"Col2Im", 18, "TLL>T", kNumbers, Parse<Col2Im>},
    {"DeformConv", 19, "TTTtt>T", kFloats, Parse<DeformConv>, kMapsAxes | kWantsChannelsLast},
    {"GridSample", 16, "TR>T", kNumbers, Parse<GridSample>, kMapsAxes | kWantsChannelsLast},
    {"MaxRoiPool", 1, "TT>T", kFloats, Parse<MaxRoiPool>},
    {"RoiAlign", 10, "TTI>T", kFloats, Parse<RoiAlign>, kMapsAxes | kWantsChannelsLast},
};

}  // namespace

GridSample::GridSample(NodeView& node)
    : padding(node.Choice<Padding>("padding_mode", {"zeros", "border", "reflection"})),
      align_corners(node.Flag("align_corners")) {
  constexpr std::array<int64_t, 5> kTapCounts = {2, 1, 4, 2, 4};
  taps = kTapCounts[node.Choice<size_t>("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
}

void GridSample::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 3, kMaxRank);
  Dims grid(in[0].rank());
  grid[0] = in[0].dim(0);
  grid.back() = std::ssize(grid) - 2;
  in.RequireShape(1, "the grid", grid);
  Dims& shape = out[0].shape.emplace(in[0].shape());
  std::copy(in[1].shape().begin() + 1, in[1].shape().end() - 1,
            shape.begin() + static_cast<ptrdiff_t>(Axis(2, shape.size())));
}

void GridSample::Run(Inputs in, Outputs out) const {
  const Image x(*this, in[0].shape());
  const Image y(*this, out[0].shape());
  const size_t rank = x.sizes.size();
  const int64_t pixels = ElementCount(y.sizes);
  std::array<Taps, kMaxRank> axes;
  for (int64_t point = 0; point < y.batch * pixels; ++point) {
    // The grid lists the last axis first.
    int64_t entry = (point + 1) * static_cast<int64_t>(rank);
    for (size_t a = 0; a < rank; ++a) axes[a] = GridTaps(*this, static_cast<float>(in[1].Real(--entry)), x.sizes[a]);
    for (int64_t c = 0; c < y.channels; ++c) {
      out[0].SetReal(y.Offset(point / pixels, c) + point % pixels * y.strides.back(),
                     Sample(Reals(in[0]), x.Offset(point / pixels, c), std::span(axes).first(rank), x.strides));
    }
  }
}

RoiAlign::RoiAlign(NodeView& node)
    : takes_max(node.Choice<bool>("mode", {"avg", "max"})),
      bins{node.Positive("output_height", 1), node.Positive("output_width", 1)},
      sampling_ratio(node.Int("sampling_ratio", 0)),
      scale(node.Float("spatial_scale", 1.0F)),
      half_pixel(node.opset() >= 16 &&
                 !node.Choice<bool>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"})) {}

void RoiAlign::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 4, 4);
  in.RequireShape(1, "rois", {Dim(), 4});
  in.RequireShape(2, "batch_indices", {in[1].dim(0)});
  Dims& shape = out[0].shape.emplace(in[0].shape());
  shape[0] = in[1].dim(0);
  shape[Axis(2, 4)] = bins[0];
  shape[Axis(3, 4)] = bins[1];
}

RegionBins RoiAlign::Bins(const Tensor& rois, int64_t roi, size_t axis) const {
  constexpr int64_t kMostSamplesPerBin = 1024;
  const int64_t entry = roi * 4 + (axis == 0 ? 1 : 0);
  const double length = (rois.Real(entry + 2) - rois.Real(entry)) * scale;
  const double bin_size = (half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(bins[axis]);
  const int64_t count = sampling_ratio > 0 ? sampling_ratio : -Floor(-static_cast<float>(bin_size));
  Require(count <= kMostSamplesPerBin, "region {} is too large, or not a number", roi);
  return {rois.Real(entry) * scale - (half_pixel ? 0.5 : 0), bin_size, std::max<int64_t>(count, 0)};
}

void RoiAlign::Run(Inputs in, Outputs out) const {
  const Image x(*this, in[0].shape());
  const Image y(*this, out[0].shape());
  for (int64_t roi = 0; roi < y.batch; ++roi) {
    const int64_t n = CheckedIndex(in[2].Integer(roi), x.batch);
    const RegionBins rows = Bins(in[1], roi, 0);
    const RegionBins columns = Bins(in[1], roi, 1);
    const bool empty = rows.samples == 0 || columns.samples == 0 || in[0].count() == 0;
    ForEachIndex({y.channels, bins[0], bins[1]}, [&](const Shape& index, int64_t /*flat*/) {
      out[0].SetReal(
          y.Offset(roi, index[0]) + index[1] * y.strides[0] + index[2] * y.strides[1],
          empty ? 0 : PoolBin(*this, Reals(in[0]), x, x.Offset(n, index[0]), rows, columns, index[1], index[2]));
    });
  }
}

DeformConv::DeformConv(NodeView& node)
    : Conv(node, /*transpose=*/false), offset_groups(node.Positive("offset_group", 1)) {}

void DeformConv::Infer(const Operands& in, Results out) const {
  out[0].shape = OutputShape(in, 1, 3);
  const Dim& channels = in[0].dim(Axis(1, in[0].rank()));
  Require(!channels.is_number() || channels.number() % offset_groups == 0,
          "offset_group {} does not divide {} channels", offset_groups, channels);
  Dims per_tap = out[0].shape.value_or(Dims(2));
  if (channels_last()) std::rotate(per_tap.begin() + 1, per_tap.end() - 1, per_tap.end());
  per_tap[1] = Product(std::span(in[1].shape()).subspan(2)) * offset_groups;
  in.RequireShape(4, "the mask", per_tap);
  per_tap[1] = per_tap[1] * (std::ssize(per_tap) - 2);
  in.RequireShape(2, "the offsets", per_tap);
}

void DeformConv::Run(Inputs in, Outputs out) const {
  const Image x(*this, in[0].shape());
  const Image y(*this, out[0].shape());
  const Window complete = WindowFor(in[1].shape());
  const WindowWalk walk(complete, x);
  const int64_t taps = ElementCount(complete.kernel);
  const int64_t pixels = ElementCount(y.sizes);
  const int64_t inputs = x.channels / group;
  const size_t rank = x.sizes.size();
  std::array<Taps, kMaxRank> axes;
  const auto convolve = [&](int64_t n, int64_t m, const Shape& position, int64_t pixel) {
    double sum = in.has(3) ? in[3].Real(m) : 0;
    for (int64_t k = 0; k < inputs; ++k) {
      const int64_t c = m / (y.channels / group) * inputs + k;
      ForEachIndex(complete.kernel, [&](const Shape& tap, int64_t t) {
        const int64_t plane = (n * offset_groups + c / (x.channels / offset_groups)) * taps + t;
        for (size_t a = 0; a < rank; ++a) {
          const double shift =
              in[2].Real((plane * static_cast<int64_t>(rank) + static_cast<int64_t>(a)) * pixels + pixel);
          axes[a] =
              LinearTaps(static_cast<double>(walk.axis(a).InputPosition(position[a], tap[a])) + shift, x.sizes[a]);
        }
        sum += Sample(Reals(in[0]), x.Offset(n, c), std::span(axes).first(rank), x.strides) *
               in[1].Real((m * inputs + k) * taps + t) * (in.has(4) ? in[4].Real(plane * pixels + pixel) : 1);
      });
    }
    return sum;
  };
  ForEachIndex({y.batch, y.channels}, [&](const Shape& map, int64_t /*flat*/) {
    ForEachIndex(y.sizes, [&](const Shape& position, int64_t pixel) {
      out[0].SetReal(y.Offset(map[0], map[1]) + pixel * y.strides.back(), convolve(map[0], map[1], position, pixel));
    });
  });
}

OpGroup SamplingOps() { return kSamplingRows; }

}  // namespace edgeinfer
