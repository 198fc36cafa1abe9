#include "ops/nn/pooling.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Calls visit(start of the input plane, window position, position in the output).
template <typename Visit>
void ForEachWindow(const Image& x, const Image& y, const Visit& visit) {
  for (int64_t n = 0; n < y.batch; ++n) {
    for (int64_t c = 0; c < y.channels; ++c) {
      ForEachIndex(y.sizes, [&](const Shape& position, int64_t pixel) {
        visit(x.Offset(n, c), position, y.Offset(n, c) + pixel * y.strides.back());
      });
    }
  }
}

// The taps on the input or its padding; those that overhang the padding never count.
int64_t PaddedTapCount(const WindowWalk& walk, const Shape& position) {
  int64_t count = 1;
  for (size_t i = 0; i < position.size(); ++i) {
    const WindowAxis& a = walk.axis(i);
    const int64_t room = a.input + a.pad_end - a.InputPosition(position[i], 0);
    count *= std::min(a.kernel, (room - 1) / a.dilation + 1);
  }
  return count;
}

int64_t ToColumnMajor(int64_t offset, const Image& x) {
  int64_t result = 0;
  for (size_t axis = x.sizes.size(); axis-- > 0;)
    result = result * x.sizes[axis] + offset / x.strides[axis] % x.sizes[axis];
  return result;
}

struct MaxUnpool : Operator {
  explicit MaxUnpool(NodeView& node) : window(ReadWindow(node)) { window = window.WithKernel(window.kernel); }

  Dims NaturalShape(const Dims& input) const {
    return WindowedShape(*this, window, input, input.size() > 1 ? input[1] : Dim(), /*transposed=*/true);
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireShape(1, "indices", in[0].shape());
    const Dims natural = NaturalShape(in[0].shape());
    in.RequireShape(2, "output_shape", {std::ssize(natural)});
    out[0].shape = in.has(2) ? in[2].Elements() : natural;
  }

  void Run(Inputs in, Outputs out) const override {
    std::memset(out[0].bytes(), 0, out[0].byte_span().size());
    const std::span indices(in[1].data<int64_t>(), ToSize(in[1].count()));
    WithFixedSize(in[0].element_size(),
                  [indices, x = in[0].bytes(), y = out[0].bytes(), room = out[0].count()](auto size) {
                    for (size_t k = 0; k < indices.size(); ++k)
                      std::memcpy(y + static_cast<size_t>(QuickIndex(indices[k], room)) * size, x + k * size, size);
                  });
  }

  Window window;
};

constexpr OpSpec kPoolingRows[] = {
    {"AveragePool", 1, "T>T", kFloats, Parse<Pool, Pool::kAverage>, kMapsAxes | kAnyRank | kWantsChannelsLast},
    {"LpPool", 2, "T>T", kFloats, Parse<Pool, Pool::kLp>, kMapsAxes | kAnyRank | kWantsChannelsLast},
    {"MaxPool", 1, "T>Tl", kFloats | DTypeSet{DType::kInt8, DType::kUint8}, Parse<Pool, Pool::kMax>,
     kMapsAxes | kAnyRank | kWantsChannelsLast},
    {"MaxUnpool", 9, "TLl>T", kFloats, Parse<MaxUnpool>},
};

}  // namespace

Pool::Pool(NodeView& node, Kind pooling) : kind(pooling), window(ReadWindow(node)) {
  Require(window.rank() > 0, "the required attribute 'kernel_shape' is missing");
  window.ceil_mode = node.Flag("ceil_mode");
  window = window.WithKernel(window.kernel);
  if (kind == kMax) column_major_indices = node.Flag("storage_order");
  if (kind == kAverage) count_padding = node.Flag("count_include_pad");
  if (kind == kLp) power = static_cast<double>(node.Positive("p", 2));
}

void Pool::Infer(const Operands& in, Results out) const {
  const size_t rank = window.rank() + 2;
  in.RequireRank(0, "the input", rank, rank);
  const Dims input = in[0].type.shape.value_or(Dims(rank));
  for (TensorType& output : out) output.shape = WindowedShape(*this, window, input, input[Axis(1, rank)]);
}

void Pool::RunMax(const Tensor& x, Outputs out) const {
  const Image input(*this, x.shape());
  const WindowWalk walk(window, input);
  const Reals values(x);
  const double lowest = x.dtype() == DType::kInt8    ? -128
                        : x.dtype() == DType::kUint8 ? 0
                                                     : -std::numeric_limits<double>::infinity();
  ForEachWindow(input, Image(*this, out[0].shape()), [&](int64_t plane, const Shape& position, int64_t i) {
    int64_t best = -1;
    double top = lowest;
    walk.ForEachTap(position, [&](int64_t /*tap*/, int64_t offset) {
      const double value = values[plane + offset];
      // As a mask, since a branch here could not be predicted.
      const int64_t wins = -static_cast<int64_t>(value > top) | (best >> 63);
      best = std::isnan(value) ? offset : (offset & wins) | (best & ~wins);
      top = std::isnan(value) ? value : std::max(top, value);
    });
    StoreReal(out[0], i, top);
    if (out.has(1))
      out[1].data<int64_t>()[i] = best < 0 ? -1 : plane + (column_major_indices ? ToColumnMajor(best, input) : best);
  });
}

void Pool::Run(Inputs in, Outputs out) const {
  if (kind == kMax) return RunMax(in[0], out);
  const Image input(*this, in[0].shape());
  const WindowWalk walk(window, input);
  const Reals x(in[0]);
  ForEachWindow(input, Image(*this, out[0].shape()), [&](int64_t plane, const Shape& position, int64_t i) {
    double sum = 0;
    int64_t count = 0;
    walk.ForEachTap(position, [&](int64_t /*tap*/, int64_t offset) {
      sum += kind == kLp ? PowerOfSize(x[plane + offset], power) : x[plane + offset];
      ++count;
    });
    if (count_padding) count = PaddedTapCount(walk, position);
    StoreReal(out[0], i, kind == kLp ? Root(sum, power) : sum / static_cast<double>(std::max<int64_t>(count, 1)));
  });
}

OpGroup PoolingOps() { return kPoolingRows; }

}  // namespace edgeinfer
