// Transposed convolution as matrix products, without multiplying by the zeros that a stride would insert. A piece of
// work is a few output rows that lie a stride apart, and so use the same rows of the window:
//   1. Multiply input pixels by each such row of the window, and sum. That gives every input pixel a row of taps.
//   2. Add each pixel's taps to the outputs that they reach. Neighbouring pixels overlap there.
// Long rows are cut into pieces, which compute again the few pixels that they share.
#include <cmath>
#include <cstring>

#include "base/memory.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/micro/row_copy.h"
#include "kernels/nodes/convolution.h"
#include "kernels/nodes/window_taps.h"
#include "kernels/plane.h"
#include "kernels/platform/loop_choice.h"

namespace edgeinfer {
namespace {

// A matrix [inputs][taps across][outputs] for each group and each row of the window.
std::shared_ptr<const PackedMatrices> PackWindowRows(const Tiles& tiles, const ConvLayer& layer) {
  const size_t groups = ToSize(layer.groups);
  const size_t inputs = ToSize(layer.weights.dim(0)) / groups;
  const size_t outputs = ToSize(layer.weights.dim(1));
  const size_t across = ToSize(layer.window.kernel.back());
  const size_t rows = ToSize(ElementCount(layer.window.kernel)) / across;
  auto packed = std::make_shared<PackedMatrices>(tiles, groups * rows, inputs, across * outputs);
  Tensor matrix(DType::kFloat32, {static_cast<int64_t>(inputs * across * outputs)});
  for (size_t i = 0; i < groups * rows; ++i) {
    const float* x = layer.weights.data<float>() + (i / rows * inputs * outputs * rows + i % rows) * across;
    for (size_t input = 0; input < inputs; ++input) {
      float* y = matrix.data<float>() + input * across * outputs;
      for (size_t output = 0; output < outputs; ++output, x += rows * across) {
        for (size_t tap = 0; tap < across; ++tap) y[tap * outputs + output] = x[tap];
      }
    }
    packed->Pack(i, {matrix.bytes(), across * outputs, inputs, 1, /*by_column=*/false});
  }
  packed->Seal();
  return packed;
}

class TransposedConv : public CopyableKernel<TransposedConv> {
 public:
  explicit TransposedConv(const ConvLayer& layer)
      : window_(layer.window),
        groups_(layer.groups),
        outputs_(layer.weights.dim(1)),
        clamp_(layer.clamp),
        weights_(PackWindowRows(*loops_.float_tiles, layer)),
        bias_(layer.bias.defined() ? layer.bias : Tensor::Zeros(DType::kFloat32, {groups_ * outputs_})),
        row_bias_(Tensor::Zeros(DType::kFloat32, {RoundUp(window_.kernel.back() * outputs_,
                                                          static_cast<int64_t>(loops_.float_tiles->lanes))})) {
    for (int64_t tap = 0; tap < window_.kernel.back(); ++tap)
      std::copy_n(bias_.data<float>(), outputs_, row_bias_.data<float>() + tap * outputs_);
  }

  std::string_view name() const override { return "tiles/conv-transpose"; }
  bool Packs(size_t input) const override { return input > 0; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    // Enough pixels to repay reading the weights, and otherwise few enough for their taps to stay in the cache.
    constexpr int64_t kFewestPixels = 48;
    constexpr int64_t kMostPixels = 384;
    constexpr int64_t kCachedTaps = 8 << 10;
    constexpr int64_t kPixelsPerSharedOne = 8;
    plane_ = Plane(window_, in[0].shape(), /*transposed=*/true);
    const WindowAxis& across = plane_.columns;
    const int64_t pixels = std::max(std::clamp(kCachedTaps / TapsPerPixel(), kFewestPixels, kMostPixels),
                                    kPixelsPerSharedOne * ((across.span() - 1) / across.stride));
    const auto abuts = [](const WindowAxis& a) {
      return a.kernel == a.stride && a.dilation == 1 && a.pad_begin == 0 && a.output == a.input * a.stride;
    };
    writes_taps_ = groups_ == 1 && abuts(plane_.layers) && abuts(plane_.rows) && abuts(across) &&
                   across.input >= kFewestPixels / 2;
    const bool cuts_rows = across.input > pixels + pixels / 2;
    piece_width_ = cuts_rows ? pixels * across.stride : across.output;
    piece_rows_ = std::clamp<int64_t>(pixels / std::max<int64_t>(across.input, 1), 1, RowsPerPhase());
    const int64_t most =
        cuts_rows ? std::min(across.input, pixels + across.span() / across.stride + 1) : piece_rows_ * across.input;
    part_bytes_ = RoundUp<int64_t>(CheckedMul(most, TapsPerPixel() * int64_t{sizeof(float)}), kAlignment);
    return CheckedMul(threads.size(), part_bytes_);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t pieces_across = CeilDiv(plane_.columns.output, piece_width_);
    const int64_t pieces_down = CeilDiv(RowsPerPhase(), piece_rows_);
    const int64_t phases = std::min(plane_.rows.stride, plane_.rows.output);
    const int64_t count = plane_.batch * plane_.layers.output * pieces_down * phases * pieces_across;
    const int64_t work = (in[0].count() * outputs_ * plane_.taps() + out[0].count() * kElementWork) / count;
    workspace.threads.ForParts(count, work, [&](int64_t part, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t left = i % pieces_across * piece_width_;
        const int64_t band = i / pieces_across / phases;
        const int64_t top = band % pieces_down * piece_rows_ * plane_.rows.stride + i / pieces_across % phases;
        if (top >= plane_.rows.output) continue;
        const int64_t rows = std::min(piece_rows_, CeilDiv(plane_.rows.output - top, plane_.rows.stride));
        RunPiece(in[0], out[0],
                 {band / pieces_down, top, rows, left, std::min(left + piece_width_, plane_.columns.output)},
                 reinterpret_cast<float*>(workspace.scratch + part * part_bytes_));
      }
    });
  }

 private:
  struct Piece {
    int64_t layer;  // Numbered through the batch.
    int64_t top;
    int64_t rows;
    int64_t left;
    int64_t right;
    // The input columns that it needs.
    int64_t first_input = 0;
    int64_t inputs = 0;
  };

  int64_t TapsPerPixel() const { return plane_.columns.kernel * outputs_; }
  int64_t RowsPerPhase() const { return CeilDiv(plane_.rows.output, plane_.rows.stride); }

  void RunPiece(const Tensor& x, Tensor& y, Piece piece, float* taps) const {
    const WindowAxis& across = plane_.columns;
    piece.inputs = across.input;
    if (piece_width_ < across.output) {
      piece.first_input =
          CeilDiv(std::max<int64_t>(piece.left + across.pad_begin - across.span() + 1, 0), across.stride);
      const int64_t end = std::min((piece.right - 1 + across.pad_begin) / across.stride + 1, across.input);
      piece.inputs = std::max<int64_t>(end - piece.first_input, 0);
    }
    if (writes_taps_) return WriteTaps(x, y, piece);
    const int64_t channels = groups_ * outputs_;
    const auto width = static_cast<size_t>(piece.right - piece.left);
    for (int64_t group = 0; group < groups_; ++group) {
      MultiplyRows(x, piece, group, taps);
      for (int64_t r = 0; r < piece.rows; ++r) {
        const int64_t row = piece.layer * plane_.rows.output + piece.top + r * plane_.rows.stride;
        float* pixels = y.data<float>() + (row * across.output + piece.left) * channels;
        if (group == 0) {
          CopyRows(bias_.bytes(), 0, reinterpret_cast<std::byte*>(pixels), static_cast<ptrdiff_t>(bias_.byte_count()),
                   width, bias_.byte_span().size());
        }
        AddTaps(piece, taps + r * piece.inputs * TapsPerPixel(), pixels + group * outputs_);
        if (group + 1 == groups_ && !clamp_.is_identity())
          clamp_loop_(pixels, pixels, width * static_cast<size_t>(channels), clamp_.min, clamp_.max);
      }
    }
  }

  // Where windows neither overlap nor leave gaps, the taps are the outputs.
  void WriteTaps(const Tensor& x, Tensor& y, const Piece& piece) const {
    for (int64_t r = 0; r < piece.rows; ++r) {
      const int64_t row = piece.layer * plane_.rows.output + piece.top + r * plane_.rows.stride;
      const Plane::Row place = plane_.RowAt(row);
      const int64_t pixel =
          plane_.InputPixel(place.image, place.layer / plane_.layers.stride, place.row / plane_.rows.stride);
      const int64_t matrix = place.layer % plane_.layers.stride * plane_.rows.stride + place.row % plane_.rows.stride;
      weights_->Multiply(static_cast<size_t>(matrix), 0,
                         {.a = x.data<float>() + (pixel + piece.first_input) * plane_.channels,
                          .a_stride = static_cast<size_t>(plane_.channels),
                          .depth = static_cast<size_t>(plane_.channels),
                          .bias = row_bias_.bytes(),
                          .y = y.data<float>() + (row * plane_.columns.output + piece.left) * outputs_,
                          .y_stride = static_cast<size_t>(TapsPerPixel()),
                          .rows = static_cast<size_t>(piece.inputs),
                          .columns = static_cast<size_t>(TapsPerPixel()),
                          .finish = {.min = clamp_.min, .max = clamp_.max}});
    }
  }

  void MultiplyRows(const Tensor& x, const Piece& piece, int64_t group, float* taps) const {
    const WindowAxis& down = plane_.rows;
    const int64_t depth = plane_.channels / groups_;
    std::memset(taps, 0, static_cast<size_t>(piece.rows * piece.inputs * TapsPerPixel()) * sizeof(float));
    const AxisTaps layers = TapsAt(plane_.layers, piece.layer % plane_.layers.output, /*transposed=*/true);
    for (int64_t i = 0; i < layers.count && piece.inputs > 0; ++i) {
      for (int64_t k = 0; k < down.kernel; ++k) {
        const int64_t distance = piece.top + down.pad_begin - k * down.dilation;
        const int64_t top_input = distance / down.stride;
        const int64_t first = std::max<int64_t>(-top_input, 0);
        const int64_t end = std::min(piece.rows, down.input - top_input);
        if (distance % down.stride != 0 || first >= end) continue;
        const int64_t pixel = plane_.InputPixel(piece.layer / plane_.layers.output, layers.Input(i), top_input + first);
        weights_->Multiply(static_cast<size_t>((group * plane_.layers.kernel + layers.Tap(i)) * down.kernel + k), 0,
                           {.a = x.data<float>() + (pixel + piece.first_input) * plane_.channels + group * depth,
                            .a_stride = static_cast<size_t>(plane_.channels),
                            .depth = static_cast<size_t>(depth),
                            .y = taps + first * piece.inputs * TapsPerPixel(),
                            .y_stride = static_cast<size_t>(TapsPerPixel()),
                            .rows = static_cast<size_t>((end - first) * piece.inputs),
                            .columns = static_cast<size_t>(TapsPerPixel()),
                            .finish = {.min = -HUGE_VALF, .max = HUGE_VALF}});
      }
    }
  }

  // `y` is the piece's first pixel of one row.
  void AddTaps(const Piece& piece, const float* taps, float* y) const {
    const WindowAxis& across = plane_.columns;
    const int64_t channels = groups_ * outputs_;
    const int64_t width = piece.right - piece.left;
    for (int64_t tap = 0, adjoining = 1; tap < across.kernel; tap += adjoining) {
      // Up to a stride, so that neighbouring pixels do not wait for each other's sums.
      if (across.dilation == 1 && groups_ == 1) adjoining = std::min(across.stride, across.kernel - tap);
      for (int64_t i = 0, count = 1; i < piece.inputs; i += count) {
        const int64_t reached = across.InputPosition(piece.first_input + i, tap) - piece.left;
        const int64_t begin = std::max<int64_t>(reached, 0);
        const int64_t end = std::min(reached + adjoining, width);
        // The pixels whose taps all lie in the piece go together.
        count = end - begin == adjoining ? std::min((width - end) / across.stride + 1, piece.inputs - i) : 1;
        if (begin >= end) continue;
        loops_.add_rows(taps + i * TapsPerPixel() + (tap + begin - reached) * outputs_,
                        static_cast<size_t>(TapsPerPixel()), y + begin * channels,
                        static_cast<size_t>(across.stride * channels), static_cast<size_t>(count),
                        static_cast<size_t>((end - begin) * outputs_));
      }
    }
  }

  const Loops& loops_ = BestLoops();
  UnaryFunction clamp_loop_ = FindUnaryLoop("clamp");
  Window window_;
  int64_t groups_;
  int64_t outputs_;  // Per group.
  Clamp clamp_;
  std::shared_ptr<const PackedMatrices> weights_;
  Tensor bias_;
  Tensor row_bias_;  // The first group's, for each tap across.
  Plane plane_;
  bool writes_taps_ = false;
  int64_t piece_width_ = 0;
  int64_t piece_rows_ = 0;
  int64_t part_bytes_ = 0;
};

}  // namespace

KernelChoice MakeTransposedConvKernel(const ConvLayer& layer) {
  if (!layer.transposed) return Refusal{"it is not transposed"};
  if (layer.weights.count() == 0) return kEmptyWeights;
  return std::make_unique<TransposedConv>(layer);
}

}  // namespace edgeinfer
