// The stages whose every output pixel comes from the input pixel at the same place.
#include <functional>

#include "kernels/chains/epilogue.h"
#include "kernels/micro/row_copy.h"

namespace edgeinfer {
namespace {

// Some pixels that lie in one piece in every feature map.
struct PixelRun {
  const StageJob& job;
  size_t count;
  const std::byte* x;
  const std::byte* second;
  std::byte* y;

  bool IsDense(size_t channels) const {
    return job.in.stride == channels && job.out.stride == channels &&
           (second == nullptr || job.second.stride == channels);
  }
};

// Of an input that has its channels first.
size_t PlaneSize(const StageJob& job) { return job.shape.in.height * (job.in.width + job.in.gap); }

class Pixelwise : public Stage {
 public:
  Pixelwise(const StageTraits& traits, std::function<void(const PixelRun&)> function) : function_(std::move(function)) {
    traits_ = traits;
    if (traits.work_per_pixel == 0) traits_.work_per_pixel = static_cast<double>(traits.channels) * kElementWork;
  }

  void Run(const StageJob& job) const override {
    const Interval pixels = job.own_pixels();
    if (pixels.empty()) return;
    if (!traits_.second_is_gate && !traits_.reads_planes) {
      return ForEachRun(pixels, {&job.in, &job.second, &job.out}, [&](size_t first, size_t count) {
        function_({job, count, job.in.At(first), job.second.data != nullptr ? job.second.At(first) : nullptr,
                   job.out.At(first)});
      });
    }
    const size_t area = job.shape.out.height * job.shape.out.width;
    for (size_t image = pixels.begin / area; image * area < pixels.end; ++image) {
      const Interval own = {std::max(pixels.begin, image * area), std::min(pixels.end, (image + 1) * area)};
      ForEachRun(own, {&job.in, &job.out}, [&](size_t first, size_t count) {
        const std::byte* x =
            job.in.At(first, traits_.reads_planes ? image * (traits_.channels - 1) * PlaneSize(job) : 0);
        function_({job, count, x, traits_.second_is_gate ? job.second.At(image) : nullptr, job.out.At(first)});
      });
    }
  }

 private:
  std::function<void(const PixelRun&)> function_;
};

StagePtr MakeStage(const StageTraits& traits, std::function<void(const PixelRun&)> function) {
  return std::make_shared<Pixelwise>(traits, std::move(function));
}

// Calls convert(x, second, y, elements) on as few pieces as the strides allow.
template <typename Convert>
void ForEachPiece(const PixelRun& run, size_t channels, const Convert& convert) {
  if (run.IsDense(channels)) return convert(run.x, run.second, run.y, run.count * channels);
  for (size_t i = 0; i < run.count; ++i) {
    convert(run.x + i * run.job.in.byte_stride(), run.second + i * run.job.second.byte_stride(),
            run.y + i * run.job.out.byte_stride(), channels);
  }
}

}  // namespace

StagePtr MakeActivationStage(const Tiles& tiles, const Activation& activation, size_t channels) {
  return MakeStage({"unary", channels, tiles.element_size}, [=, &tiles](const PixelRun& run) {
    Activate(tiles, activation, run.x, run.job.in.stride, run.y, run.job.out.stride, run.count, channels);
  });
}

StagePtr MakeCombineStage(const Tiles& tiles, Combination kind, Clamp clamp, size_t channels, bool second_is_gate,
                          const Tensor& constant) {
  Tensor operand;
  if (constant.defined()) {
    Tensor floats(DType::kFloat32, {static_cast<int64_t>(channels)});
    for (size_t c = 0; c < channels; ++c)
      floats.data<float>()[c] = constant.data<float>()[constant.count() == 1 ? 0 : c];
    operand = InTypeOf(tiles, floats);
  }
  const StageTraits traits = {.name = kind == Combination::kAdd   ? "add"
                                      : kind == Combination::kMul ? "mul"
                                                                  : "prelu",
                              .channels = channels,
                              .element_size = tiles.element_size,
                              .second_is_gate = second_is_gate};
  return MakeStage(traits, [=, &tiles](const PixelRun& run) {
    const bool repeats = second_is_gate || operand.defined();
    const bool flat = !repeats && run.IsDense(channels);
    tiles.combine({kind, run.x, run.job.in.stride, run.y, run.job.out.stride, flat ? 1 : run.count,
                   flat ? run.count * channels : channels,
                   Finish{.addend = operand.defined() ? operand.bytes() : run.second,
                          .addend_stride = repeats ? 0 : run.job.second.stride,
                          .min = clamp.min,
                          .max = clamp.max}});
  });
}

StagePtr MakeInt8SumStage(std::span<const float> scales, std::span<const int64_t> zero_points, size_t channels) {
  RowBlock parameters{.rows = 1};
  for (size_t i = 0; i < 3; ++i) {
    parameters.scales[i] = scales[i];
    parameters.zero_points[i] = static_cast<float>(zero_points[i]);
  }
  constexpr double kWorkPerSum = 3 * kElementWork;  // It is computed in float32.
  return MakeStage({"add-int8", channels, 1, kWorkPerSum * static_cast<double>(channels)},
                   [=, add = BestLoops().int8_arithmetic(BinaryLoop::kAdd)](const PixelRun& run) {
                     RowBlock block = parameters;
                     ForEachPiece(run, channels,
                                  [&](const std::byte* x, const std::byte* second, std::byte* y, size_t length) {
                                    block.in[0] = {x, 1, 0};
                                    block.in[1] = {second, 1, 0};
                                    block.out = y;
                                    block.length = length;
                                    add(block);
                                  });
                   });
}

StagePtr MakeCopyStage(size_t element_size, size_t channels) {
  return MakeStage({"copy", channels, element_size}, [=](const PixelRun& run) {
    CopyRows(run.x, static_cast<ptrdiff_t>(run.job.in.byte_stride()), run.y,
             static_cast<ptrdiff_t>(run.job.out.byte_stride()), run.count, channels * element_size);
  });
}

StagePtr MakeShuffleStage(size_t element_size, size_t channels, size_t groups) {
  return MakeStage(
      {"shuffle", channels, element_size}, [=, &loops = BestLoops(), pile = channels / groups](const PixelRun& run) {
        loops.interleave(
            {run.x, run.job.in.stride, pile, run.y, run.job.out.stride, run.count, groups, pile, element_size});
      });
}

StagePtr MakeFromPlanesStage(size_t element_size, size_t channels) {
  const StageTraits traits = {
      .name = "to-nhwc", .channels = channels, .element_size = element_size, .reads_planes = true};
  return MakeStage(traits, [=, &loops = BestLoops()](const PixelRun& run) {
    loops.interleave({run.x, 0, PlaneSize(run.job), run.y, 0, 1, channels, run.count, element_size});
  });
}

StagePtr MakeConversionStage(const Tiles& tiles, bool to_float, size_t channels) {
  const StageTraits traits = {to_float ? "to-float32" : "to-float16", channels,
                              to_float ? sizeof(float) : tiles.element_size};
  return MakeStage(traits, [=, &tiles](const PixelRun& run) {
    ForEachPiece(run, channels, [&](const std::byte* x, const std::byte* /*second*/, std::byte* y, size_t length) {
      to_float ? tiles.to_float(x, reinterpret_cast<float*>(y), length)
               : tiles.from_float(reinterpret_cast<const float*>(x), y, length);
    });
  });
}

}  // namespace edgeinfer
