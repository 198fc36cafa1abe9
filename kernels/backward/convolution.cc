// A convolution and both its gradients, as matrix products over blocks of narrow pixels. A pixel's "patch" is the part
// of the wide map under its window, as one row. For each group:
//   narrow  = patches x weights'     gather the patches, and multiply;
//   patches = narrow x weights       multiply, and add the patches into the wide map;
//   weights = narrow' x patches      gather the patches, and accumulate.
#include <algorithm>

#include "kernels/backward/kernels.h"
#include "kernels/backward/multiplier.h"
#include "kernels/backward/tap_runs.h"

namespace edgeinfer {
namespace {

class ConvProductKernel : public CopyableKernel<ConvProductKernel> {
 public:
  explicit ConvProductKernel(const ConvTask& task) : task_(task), groups_(ToSize(task.groups)) {}
  std::string_view name() const override { return "tiles/conv-product"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    if (in[0].count() == 0 || in[1].count() == 0) return kEmptyInput;
    plane_ = PlaneOf(task_, in, out);
    rows_ = AxisRuns(plane_.rows, /*over_wide=*/false);
    columns_ = AxisRuns(plane_.columns, /*over_wide=*/false);
    channels_ = ToSize(plane_.channels);
    outputs_ = ToSize((task_.result == ConvTask::kWeights ? out[0] : in[1]).dim(0)) / groups_;
    patch_ = ToSize(plane_.taps()) * channels_ / groups_;
    patch_stride_ = WholeVectors(patch_) + kVectorFloats;
    pixels_ = ToSize(plane_.batch * plane_.rows.output * plane_.columns.output);
    const size_t least_rows = task_.result == ConvTask::kWeights ? 2 * kLeastBlockRows : kLeastBlockRows;
    block_ = std::min(pixels_, RoundUp(std::max(kBlockFloats / patch_stride_, least_rows), kLeastBlockRows));
    const size_t weights = groups_ * outputs_ * patch_;
    parts_ = std::clamp<size_t>(std::min(pixels_ / block_, kPartialSumFloats / weights), 1, kMostPartialSums);
    thread_floats_ = ToSize(CheckedMul(static_cast<int64_t>(block_), static_cast<int64_t>(patch_stride_)));
    if (task_.result == ConvTask::kWeights) thread_floats_ += multiplier_.ScratchFloats();
    packed_floats_ = task_.result == ConvTask::kNarrow ? Multiplier::PackedFloats(patch_ + 1, outputs_)
                                                       : Multiplier::PackedFloats(outputs_ + 1, patch_);
    const size_t shared = task_.result == ConvTask::kWeights ? (parts_ - 1) * weights : groups_ * packed_floats_;
    return FloatBytes(CheckedMul(static_cast<int64_t>(thread_floats_), threads.size()) + static_cast<int64_t>(shared));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const float* bias = in.has(2) ? in[2].data<float>() : nullptr;
    auto* y = out[0].data<float>();
    if (task_.result == ConvTask::kWeights) return ToWeights(in[0].data<float>(), in[1].data<float>(), y, workspace);
    PackWeights(in[1].data<float>(), bias, workspace);
    task_.result == ConvTask::kNarrow ? ToNarrow(in[0].data<float>(), y, workspace)
                                      : ToWide(in[0].data<float>(), bias, y, workspace);
  }

 private:
  static constexpr size_t kBlockFloats = 6 << 10;  // Patches that fit the first-level cache, unless they are long.
  static constexpr size_t kLeastBlockRows = 96;
  static constexpr size_t kPartialSumFloats = 1 << 20;

  float* ScratchOf(Workspace workspace, int64_t thread) const {
    return reinterpret_cast<float*>(workspace.scratch) + static_cast<size_t>(thread) * thread_floats_;
  }
  // Each group has a row of biases, and then its packed weights.
  float* BiasOf(Workspace workspace, size_t group) const {
    return ScratchOf(workspace, workspace.threads.size()) + group * packed_floats_;
  }
  int64_t PixelWork() const { return int64_t{1} * groups_ * patch_ * (outputs_ + kElementWork); }

  void PackWeights(const float* weights, const float* bias, Workspace workspace) const {
    const bool to_narrow = task_.result == ConvTask::kNarrow;
    const size_t columns = to_narrow ? outputs_ : patch_;
    for (size_t group = 0; group < groups_; ++group) {
      float* packed = BiasOf(workspace, group);
      loops_.copy_vectors({to_narrow && bias != nullptr ? bias + group * outputs_ : nullptr, 0, packed, 0, 1, columns});
      multiplier_.Pack({weights + group * outputs_ * patch_, patch_, to_narrow}, to_narrow ? patch_ : outputs_, columns,
                       packed + WholeVectors(columns));
    }
  }

  // Calls visit(place among the patches, place in the wide map, pixels, length) for each piece of the patches of some
  // pixels, from left to right within a patch. A piece on the padding has the place kPadding.
  static constexpr size_t kPadding = ~size_t{0};
  template <typename Visit>
  void ForEachPiece(size_t first, size_t count, size_t group, const Visit& visit) const {
    const size_t width = columns_.run_of.size();
    const size_t height = rows_.run_of.size();
    const size_t inputs = channels_ / groups_;
    const size_t row_length = static_cast<size_t>(plane_.columns.kernel) * inputs;
    const bool joins_taps = groups_ == 1 && plane_.columns.dilation == 1;
    for (size_t done = 0, pixels = 0; done < count; done += pixels) {
      const size_t line = (first + done) / width;
      const size_t column = (first + done) % width;
      const TapRun& run = columns_.at(column);
      pixels = std::min(count - done, run.first + run.count - column);
      size_t filled = 0;
      const auto pad_to = [&](size_t place) {
        if (place > filled) visit(done * patch_stride_ + filled, kPadding, pixels, place - filled);
      };
      for (const AxisTap& row : rows_.at(line % height).taps) {
        const size_t source_line =
            line / height * static_cast<size_t>(plane_.rows.input) + rows_.Source(line % height, row);
        for (size_t k = 0; k < run.taps.size(); k += joins_taps ? run.taps.size() : 1) {
          const size_t place = row.index * row_length + run.taps[k].index * inputs;
          const size_t source =
              source_line * static_cast<size_t>(plane_.columns.input) + columns_.Source(column, run.taps[k]);
          pad_to(place);
          filled = place + (joins_taps ? run.taps.size() : 1) * inputs;
          visit(done * patch_stride_ + place, source * channels_ + group * inputs, pixels, filled - place);
        }
      }
      pad_to(patch_);
    }
  }

  // What a piece writes past its end, the next one replaces.
  void Gather(const float* wide, size_t first, size_t count, size_t group, float* patches) const {
    ForEachPiece(first, count, group, [&](size_t place, size_t source, size_t pixels, size_t length) {
      loops_.copy_vectors({source == kPadding ? nullptr : wide + source, columns_.source_step * channels_,
                           patches + place, patch_stride_, pixels, length});
    });
  }

  void ToNarrow(const float* wide, float* narrow, Workspace workspace) const {
    const size_t stride = groups_ * outputs_;
    workspace.threads.ForParts(
        static_cast<int64_t>(pixels_), PixelWork(), [&](int64_t thread, int64_t begin, int64_t end) {
          float* patches = ScratchOf(workspace, thread);
          for (auto first = static_cast<size_t>(begin); first < static_cast<size_t>(end); first += block_) {
            const size_t count = std::min(block_, static_cast<size_t>(end) - first);
            for (size_t group = 0; group < groups_; ++group) {
              const float* bias = BiasOf(workspace, group);
              Gather(wide, first, count, group, patches);
              multiplier_.MultiplyPacked(
                  patches, patch_stride_, bias + WholeVectors(outputs_),
                  {narrow + first * stride + group * outputs_, stride, count, outputs_, patch_, bias});
            }
          }
        });
  }

  // Patches overlap, so a thread takes whole images. Blocks start anew with each, or the order of the sums would depend
  // on the threads.
  void ToWide(const float* narrow, const float* bias, float* wide, Workspace workspace) const {
    const size_t stride = groups_ * outputs_;
    const size_t image_pixels = pixels_ / ToSize(plane_.batch);
    const size_t wide_pixels = ToSize(plane_.rows.input * plane_.columns.input);
    const auto add_block = [&](size_t first, size_t count, size_t group, float* patches) {
      const float* zeros = BiasOf(workspace, group);
      multiplier_.MultiplyPacked(narrow + first * stride + group * outputs_, stride, zeros + WholeVectors(patch_),
                                 {patches, patch_stride_, count, patch_, outputs_, zeros});
      ForEachPiece(first, count, group, [&](size_t place, size_t target, size_t pixels, size_t length) {
        if (target == kPadding) return;
        loops_.add_rows(
            {patches + place, patch_stride_, wide + target, columns_.source_step * channels_, pixels, length});
      });
    };
    const int64_t work = PixelWork() * static_cast<int64_t>(image_pixels);
    workspace.threads.ForParts(plane_.batch, work, [&](int64_t thread, int64_t begin, int64_t end) {
      for (auto image = static_cast<size_t>(begin); image < static_cast<size_t>(end); ++image) {
        float* map = wide + image * wide_pixels * channels_;
        std::fill_n(map, wide_pixels * channels_, 0.0F);
        if (bias != nullptr) loops_.add_rows({bias, 0, map, channels_, wide_pixels, channels_});
        for (size_t first = 0; first < image_pixels; first += block_) {
          for (size_t group = 0; group < groups_; ++group)
            add_block(image * image_pixels + first, std::min(block_, image_pixels - first), group,
                      ScratchOf(workspace, thread));
        }
      }
    });
  }

  // A task sums a part of the pixels, for a share of the outputs.
  void ToWeights(const float* wide, const float* narrow, float* weights, Workspace workspace) const {
    const size_t stride = groups_ * outputs_;
    const size_t size = stride * patch_;
    float* other_sums = ScratchOf(workspace, workspace.threads.size());
    const size_t shares = std::clamp<size_t>(static_cast<size_t>(workspace.threads.size()) / parts_, 1, outputs_);
    const auto run_task = [&](size_t part, size_t share, float* patches) {
      float* sums = part == 0 ? weights : other_sums + (part - 1) * size;
      const size_t begin = pixels_ / parts_ * part;
      const size_t end = part + 1 == parts_ ? pixels_ : begin + pixels_ / parts_;
      const size_t rows = outputs_ * (share + 1) / shares - outputs_ * share / shares;
      for (size_t first = begin; first < end; first += block_) {
        const size_t count = std::min(block_, end - first);
        for (size_t group = 0; group < groups_; ++group) {
          const size_t output = group * outputs_ + outputs_ * share / shares;
          Gather(wide, first, count, group, patches);
          multiplier_.Multiply({narrow + first * stride + output, stride, true}, {patches, patch_stride_},
                               {sums + output * patch_, patch_, rows, patch_, count, nullptr, first > begin},
                               patches + block_ * patch_stride_);
        }
      }
    };
    const auto tasks = static_cast<int64_t>(parts_ * shares);
    const int64_t work = PixelWork() * static_cast<int64_t>(pixels_) / tasks;
    workspace.threads.ForParts(tasks, work, [&](int64_t thread, int64_t begin, int64_t end) {
      for (auto task = static_cast<size_t>(begin); task < static_cast<size_t>(end); ++task)
        run_task(task / shares, task % shares, ScratchOf(workspace, thread));
    });
    loops_.add_rows({other_sums, size, weights, 0, parts_ - 1, size});
  }

  Multiplier multiplier_;
  const BackwardLoops& loops_ = BestBackwardLoops();
  ConvTask task_;
  size_t groups_;
  Plane plane_;
  AxisRuns rows_;
  AxisRuns columns_;
  size_t channels_ = 0;  // Of the wide map.
  size_t outputs_ = 0;   // The narrow channels of a group.
  size_t patch_ = 0;
  size_t patch_stride_ = 0;
  size_t pixels_ = 0;  // Narrow ones, in the whole batch.
  size_t block_ = 0;
  size_t parts_ = 1;
  size_t thread_floats_ = 0;
  size_t packed_floats_ = 0;
};

}  // namespace

KernelPtr MakeConvProductKernel(const ConvTask& task) { return std::make_unique<ConvProductKernel>(task); }

}  // namespace edgeinfer
