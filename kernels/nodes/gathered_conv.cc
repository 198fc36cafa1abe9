// Convolutions with three spatial axes, and deformable ones. For a block of output pixels, each gathers every pixel's
// window into a row of a matrix, and multiplies that by the packed weights.
#include <array>
#include <cmath>

#include "base/memory.h"
#include "kernels/chains/epilogue.h"
#include "kernels/gemm/packed_matrices.h"
#include "kernels/nodes/convolution.h"
#include "kernels/nodes/window_taps.h"
#include "kernels/plane.h"

namespace edgeinfer {
namespace {

constexpr int64_t kGatheredPixels = 96;  // The rows of every tile divide it, or nearly.

class GatheredConv : public Kernel {
 public:
  explicit GatheredConv(const ConvLayer& layer)
      : window_(layer.window),
        groups_(layer.groups),
        inputs_(layer.weights.dim(1)),
        outputs_(layer.weights.dim(0) / groups_),
        depth_(layer.weights.count() / layer.weights.dim(0)),
        clamp_(layer.clamp),
        bias_(PadGroups(DType::kFloat32, layer.bias, ToSize(groups_),
                        RoundUp(ToSize(outputs_), loops_.float_tiles->lanes))) {
    const auto packed =
        std::make_shared<PackedMatrices>(*loops_.float_tiles, ToSize(groups_), ToSize(depth_), ToSize(outputs_));
    for (int64_t group = 0; group < groups_; ++group) {
      packed->Pack(ToSize(group), {layer.weights.bytes() + group * (layer.weights.byte_count() / groups_),
                                   ToSize(outputs_), ToSize(inputs_), ToSize(depth_ / inputs_), /*by_column=*/true});
    }
    packed->Seal();
    weights_ = packed;
  }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    plane_ = Plane(window_, in[0].shape());
    part_bytes_ = RoundUp<int64_t>(kGatheredPixels * depth_ * int64_t{sizeof(float)} + kOverreadBytes, kAlignment);
    return threads.size() * part_bytes_;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const int64_t channels = groups_ * outputs_;
    const int64_t pixels = out[0].count() / channels;
    const auto run = [&](int64_t part, int64_t begin, int64_t end) {
      auto* matrix = reinterpret_cast<float*>(workspace.scratch + part * part_bytes_);
      for (int64_t first = begin * kGatheredPixels; first < end * kGatheredPixels; first += kGatheredPixels) {
        const int64_t count = std::min(kGatheredPixels, pixels - first);
        for (int64_t group = 0; group < groups_; ++group) {
          Gather(in, first, count, group, matrix);
          weights_->Multiply(static_cast<size_t>(group), 0,
                             {.a = matrix,
                              .a_stride = static_cast<size_t>(depth_),
                              .depth = static_cast<size_t>(depth_),
                              .bias = bias_.data<float>() + group * bias_.dim(1),
                              .y = out[0].data<float>() + first * channels + group * outputs_,
                              .y_stride = static_cast<size_t>(channels),
                              .rows = static_cast<size_t>(count),
                              .columns = static_cast<size_t>(outputs_),
                              .finish = {.min = clamp_.min, .max = clamp_.max}});
        }
      }
    };
    workspace.threads.ForParts(CeilDiv(pixels, kGatheredPixels), kGatheredPixels * depth_ * channels, run);
  }

 protected:
  // Fills matrix[pixel][tap][channel of the group], for `count` output pixels from `first` on.
  virtual void Gather(Inputs in, int64_t first, int64_t count, int64_t group, float* matrix) const = 0;

  const Loops& loops_ = BestLoops();
  Window window_;
  int64_t groups_;
  int64_t inputs_;  // Per group, as are the outputs.
  int64_t outputs_;
  int64_t depth_;
  Plane plane_;

 private:
  Clamp clamp_;
  Tensor bias_;
  std::shared_ptr<const PackedMatrices> weights_;
  int64_t part_bytes_ = 0;
};

class VolumeConv : public CopyableKernel<VolumeConv, GatheredConv> {
 public:
  using CopyableKernel::CopyableKernel;
  std::string_view name() const override { return "tiles/conv-3d"; }
  bool Packs(size_t input) const override { return input > 0; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    gatherer_ = WindowGatherer(Plane(window_, in[0].shape()), groups_, sizeof(float));
    return GatheredConv::Prepare(in, out, threads);
  }

 private:
  void Gather(Inputs in, int64_t first, int64_t count, int64_t group, float* matrix) const override {
    gatherer_.Gather(in[0].bytes(), first, count, group, std::byte{0}, reinterpret_cast<std::byte*>(matrix));
  }

  WindowGatherer gatherer_;
};

class DeformableConv : public CopyableKernel<DeformableConv, GatheredConv> {
 public:
  DeformableConv(const ConvLayer& layer, int64_t offset_groups)
      : CopyableKernel(layer), offset_groups_(offset_groups) {}
  std::string_view name() const override { return "tiles/conv-deformable"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0) return kEmptyInput;
    if (in[0].count() > INT32_MAX) return kTooManyElements;
    return GatheredConv::Prepare(in, out, threads);
  }

 private:
  enum Input { kOffsets = 2, kMask = 4 };

  // The tables of a MixJob.
  struct Corners {
    std::array<int32_t, 4 * kGatheredPixels> offsets;
    std::array<float, 4 * kGatheredPixels> weights;
  };

  void Gather(Inputs in, int64_t first, int64_t count, int64_t group, float* matrix) const override {
    const int64_t sharing = plane_.channels / offset_groups_;
    Corners corners;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t channel = group * inputs_, end = 0; channel < (group + 1) * inputs_; channel = end) {
      end = std::min((channel / sharing + 1) * sharing, (group + 1) * inputs_);
      for (int64_t tap = 0; tap < plane_.taps(); ++tap) {
        ListCorners(in, first, count, channel / sharing, tap, corners);
        loops_.mix_pixels({.x = in[0].data<float>() + channel,
                           .offsets = corners.offsets.data(),
                           .weights = corners.weights.data(),
                           .taps = 4,
                           .tap_stride = kGatheredPixels,
                           .outputs = static_cast<size_t>(count),
                           .channels = static_cast<size_t>(end - channel),
                           .y = matrix + (tap - group) * inputs_ + channel,
                           .y_stride = static_cast<size_t>(depth_)});
      }
    }
  }

  void ListCorners(Inputs in, int64_t first, int64_t count, int64_t offset_group, int64_t tap, Corners& corners) const {
    const WindowAxis& down = plane_.rows;
    const WindowAxis& across = plane_.columns;
    const int64_t pixels = down.output * across.output;
    Plane::Row place = plane_.RowAt(first / across.output);
    int64_t column = first % across.output;
    const int64_t tap_row = tap / across.kernel;
    const int64_t tap_column = tap % across.kernel;
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      const int64_t planes = ((place.image * offset_groups_ + offset_group) * plane_.taps() + tap) * pixels;
      const int64_t pixel = place.row * across.output + column;
      const float* shifts = in[kOffsets].data<float>() + 2 * planes + pixel;
      const float mask = in.has(kMask) ? in[kMask].data<float>()[planes + pixel] : 1;
      const auto [top, below] = Shifted(down.InputPosition(place.row, tap_row), shifts[0]);
      const auto [left, beside] = Shifted(across.InputPosition(column, tap_column), shifts[pixels]);
      for (size_t corner = 0; corner < 4; ++corner) {
        const int64_t y = top + (corner < 2 ? 0 : 1);
        const int64_t x = left + (corner % 2 == 0 ? 0 : 1);
        const bool inside = y >= 0 && y < down.input && x >= 0 && x < across.input;
        corners.offsets[corner * kGatheredPixels + i] =
            inside ? static_cast<int32_t>((plane_.InputPixel(place.image, 0, y) + x) * plane_.channels) : -1;
        corners.weights[corner * kGatheredPixels + i] =
            mask * (corner < 2 ? 1 - below : below) * (corner % 2 == 0 ? 1 - beside : beside);
      }
      if (++column < across.output) continue;
      column = 0;
      if (++place.row == down.output) place = {place.image + 1, 0, 0};
    }
  }

  // The pixel at or before a shifted position, and the fraction that is left. NaN lands outside.
  static std::pair<int64_t, float> Shifted(int64_t position, float shift) {
    if (!(std::abs(shift) < 0x1p30F)) return {-2, 0.0F};
    const auto truncated = static_cast<int32_t>(shift);
    const int32_t whole = truncated - (static_cast<float>(truncated) > shift ? 1 : 0);
    return {position + whole, shift - static_cast<float>(whole)};
  }

  int64_t offset_groups_;
};

}  // namespace

KernelChoice MakeVolumeConvKernel(const ConvLayer& layer) {
  if (layer.window.rank() != 3) return Refusal{"it does not have three spatial axes"};
  if (layer.quantization) return Refusal{"its data is int8"};
  if (layer.weights.count() == 0) return kEmptyWeights;
  return std::make_unique<VolumeConv>(layer);
}

KernelChoice MakeDeformConvKernel(const ConvLayer& layer, int64_t offset_groups) {
  if (layer.window.rank() != 2) return Refusal{"it does not have two spatial axes"};
  if (layer.weights.count() == 0) return kEmptyWeights;
  return std::make_unique<DeformableConv>(layer, offset_groups);
}

}  // namespace edgeinfer
