#include "kernels/chains/chain.h"

#include <string>

#include "kernels/chains/bands.h"

namespace edgeinfer {
namespace {

Extent ExtentOf(const Shape& shape, bool planes) {
  if (planes) return {ToSize(shape[0]), ToSize(shape[2]), ToSize(shape[3])};
  if (shape.size() == 4) return {ToSize(shape[0]), ToSize(shape[1]), ToSize(shape[2])};
  if (shape.size() == 3) return {ToSize(shape[0]), 1, ToSize(shape[1])};
  return {ToSize(ElementCount(shape) / shape.back()), 1, 1};
}

StageShape ShapeOf(const StageTraits& traits, const Extent& in) {
  StageShape shape{in, in};
  if (!traits.window) return shape;
  const auto resolve = [&](size_t axis, size_t& size, Slide& slide) {
    const WindowAxis a = traits.window->Resolve(axis, static_cast<int64_t>(size));
    size = ToSize(a.output);
    slide = {static_cast<ptrdiff_t>(a.kernel), static_cast<ptrdiff_t>(a.stride), static_cast<ptrdiff_t>(a.dilation),
             static_cast<ptrdiff_t>(a.pad_begin)};
  };
  if (traits.window->rank() == 2) resolve(0, shape.out.height, shape.down);
  resolve(traits.window->rank() - 1, shape.out.width, shape.across);
  return shape;
}

class ChainKernel : public CopyableKernel<ChainKernel> {
 public:
  explicit ChainKernel(Chain chain) : chain_(std::move(chain)) {
    for (const Chain::Link& link : chain_.links)
      name_.append(name_.empty() ? "tiles/" : "+").append(link.stage->traits().name);
  }

  std::string_view name() const override { return name_; }
  bool Packs(size_t input) const override { return chain_.packs[input]; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    const CacheSize cache = NearCache();
    const auto thread_count = static_cast<size_t>(threads.size());
    extents_.assign(chain_.buffers.size(), {});
    shapes_.clear();
    for (const Chain::Link& link : chain_.links) {
      const StageTraits& traits = link.stage->traits();
      ReadExtent(in, link.in.buffer, traits.reads_planes);
      if (link.second) ReadExtent(in, link.second->buffer, /*planes=*/false);
      shapes_.push_back(ShapeOf(traits, extents_[link.in.buffer]));
      shapes_.back().sharers = cache.shared ? thread_count : 1;
      const Extent& extent = extents_[link.out.buffer] = shapes_.back().out;
      const Chain::Buffer& buffer = chain_.buffers[link.out.buffer];
      int64_t bytes = 1;
      for (const size_t factor : {extent.batch, extent.height, extent.width, buffer.channels, buffer.element_size})
        bytes = CheckedMul(bytes, static_cast<int64_t>(factor));
      ToSize(bytes);  // Fails if a 32-bit process cannot address it.
    }
    schedule_ = ScheduleChain(chain_, shapes_, extents_, thread_count, cache);
    return schedule_.scratch_bytes;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    for (const Segment& segment : schedule_.segments)
      RunSegment(segment, {in, out, workspace.scratch}, workspace.threads);
  }

 private:
  struct Memory {
    Inputs in;
    Outputs out;
    std::byte* scratch;
  };

  void ReadExtent(Inputs in, size_t buffer, bool planes) {
    const std::optional<size_t> input = chain_.buffers[buffer].input;
    if (!input) return;
    extents_[buffer] = ExtentOf(in[*input].shape(), planes);
  }

  // One link's view of a buffer.
  struct Access {
    const Chain::Port& port;
    size_t first_column;
    size_t width;
    size_t first_channel;
    bool is_planes = false;
  };

  Pixels Locate(const Access& access, const Strip& strip, const Memory& memory, std::byte* own_scratch) const {
    const size_t index = access.port.buffer;
    const Chain::Buffer& buffer = chain_.buffers[index];
    const Placement& placement = schedule_.placements[index];
    Pixels pixels{.stride = access.is_planes ? 1 : buffer.channels, .element_size = buffer.element_size};
    Interval held = {0, extents_[index].width};
    size_t channel = access.port.first_channel + access.first_channel;
    if (buffer.input) {
      pixels.data = const_cast<std::byte*>(memory.in[*buffer.input].bytes());  // No link writes an input.
    } else if (index == chain_.links.back().out.buffer) {
      pixels.data = memory.out[0].bytes();
    } else if (placement.ring_rows == 0) {
      pixels.data = memory.scratch + placement.offset;
    } else {
      pixels.data = own_scratch + placement.offset;
      pixels.capacity = placement.ring_rows * access.width;
      held = strip.ring_columns[index];
      if (!strip.channels.empty()) pixels.stride = strip.channels.size();
      channel = access.port.first_channel;
    }
    pixels.data += ((access.first_column - held.begin) * pixels.stride + channel) * buffer.element_size;
    pixels.width = access.width;
    pixels.gap = held.size() - access.width;
    return pixels;
  }

  void RunSegment(const Segment& segment, const Memory& memory, ThreadPool& threads) const {
    for (size_t phase = 0; phase < segment.phases; ++phase) {
      constexpr int64_t kAmpleWork = int64_t{1} << 30;  // The schedule has decided whether sharing pays.
      threads.ParallelFor(static_cast<int64_t>(segment.threads), kAmpleWork, [&](int64_t begin, int64_t end) {
        for (int64_t thread = begin; thread < end; ++thread)
          RunPart(segment, static_cast<size_t>(thread), phase, memory);
      });
    }
  }

  void RunPart(const Segment& segment, size_t thread, size_t phase, const Memory& memory) const {
    std::byte* own_scratch = memory.scratch + thread * schedule_.thread_bytes;
    const bool is_whole = segment.links.size() == 1;
    for (size_t i = is_whole ? 0 : thread; i < segment.strips.size(); i += segment.threads) {
      const Strip& strip = segment.strips[i];
      const auto locate = [&](const Access& access) { return Locate(access, strip, memory, own_scratch); };
      for (const Band& band : strip.bands) {
        const Chain::Link& link = chain_.links[band.link];
        const StageTraits& traits = link.stage->traits();
        const auto& [shape, input_column, output_column] = strip.views[band.link - segment.links.begin];
        const size_t channel = strip.channels.begin;
        const Pixels second = !link.second            ? Pixels()
                              : traits.second_is_gate ? locate({*link.second, 0, 1, channel})
                                                      : locate({*link.second, output_column, shape.out.width, channel});
        link.stage->Run({.shape = shape,
                         .in = locate({link.in, input_column, shape.in.width, traits.keeps_channels_apart ? channel : 0,
                                       traits.reads_planes}),
                         .second = second,
                         .out = locate({link.out, output_column, shape.out.width, channel}),
                         .rows = band.rows,
                         .channels = strip.channels.empty() ? Interval{0, traits.channels} : strip.channels,
                         .part = is_whole ? thread : 0,
                         .parts = is_whole ? segment.threads : 1,
                         .scratch = own_scratch + segment.ring_bytes,
                         .phase = phase,
                         .phases = segment.phases,
                         .shared = memory.scratch + schedule_.shared_offset});
      }
    }
  }

  Chain chain_;
  std::string name_;
  std::vector<Extent> extents_;
  std::vector<StageShape> shapes_;
  Schedule schedule_;
};

}  // namespace

KernelPtr MakeChainKernel(Chain chain) { return std::make_unique<ChainKernel>(std::move(chain)); }

}  // namespace edgeinfer
