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
    extents_.assign(chain_.buffers.size(), {});
    shapes_.clear();
    for (const Chain::Link& link : chain_.links) {
      const StageTraits& traits = link.stage->traits();
      ReadExtent(in, link.in.buffer, traits.reads_planes);
      if (link.second) ReadExtent(in, link.second->buffer, /*planes=*/false);
      shapes_.push_back(ShapeOf(traits, extents_[link.in.buffer]));
      const Extent& extent = extents_[link.out.buffer] = shapes_.back().out;
      const Chain::Buffer& buffer = chain_.buffers[link.out.buffer];
      int64_t bytes = 1;
      for (const size_t factor : {extent.batch, extent.height, extent.width, buffer.channels, buffer.element_size})
        bytes = CheckedMul(bytes, static_cast<int64_t>(factor));
      ToSize(bytes);  // Fails if a 32-bit process cannot address it.
    }
    schedule_ = ScheduleChain(chain_, shapes_, extents_, static_cast<size_t>(threads.size()), NearCache());
    return schedule_.scratch_bytes;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    for (const Segment& segment : schedule_.segments) {
      const auto run = [&](size_t thread) { RunPart(segment, thread, {in, out, workspace.scratch}); };
      if (segment.threads == 1) {
        run(0);
        continue;
      }
      // The schedule has decided that sharing pays.
      constexpr int64_t kAmpleWork = int64_t{1} << 30;
      workspace.threads.ParallelFor(static_cast<int64_t>(segment.threads), kAmpleWork, [&](int64_t begin, int64_t end) {
        for (int64_t thread = begin; thread < end; ++thread) run(static_cast<size_t>(thread));
      });
    }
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

  Pixels Locate(const Chain::Port& port, const Memory& memory, std::byte* own_scratch) const {
    const Chain::Buffer& buffer = chain_.buffers[port.buffer];
    const Placement& placement = schedule_.placements[port.buffer];
    Pixels pixels{.stride = buffer.channels, .element_size = buffer.element_size};
    if (buffer.input) {
      pixels.data = const_cast<std::byte*>(memory.in[*buffer.input].bytes());  // No link writes an input.
    } else if (port.buffer == chain_.links.back().out.buffer) {
      pixels.data = memory.out[0].bytes();
    } else {
      pixels.data = (placement.ring_rows > 0 ? own_scratch : memory.scratch) + placement.offset;
      if (placement.ring_rows > 0) pixels.capacity = placement.ring_rows * extents_[port.buffer].width;
    }
    pixels.data += port.first_channel * buffer.element_size;
    return pixels;
  }

  void RunPart(const Segment& segment, size_t thread, const Memory& memory) const {
    std::byte* own_scratch = memory.scratch + thread * schedule_.thread_bytes;
    const auto run = [&](const Band& band, size_t part, size_t parts) {
      const Chain::Link& link = chain_.links[band.link];
      link.stage->Run({shapes_[band.link], Locate(link.in, memory, own_scratch),
                       link.second ? Locate(*link.second, memory, own_scratch) : Pixels(),
                       Locate(link.out, memory, own_scratch), band.rows, part, parts,
                       own_scratch + segment.ring_bytes});
    };
    const size_t first = segment.links.begin;
    if (shapes_[first].out.pixels() == 0) return;
    if (segment.strips.empty()) return run({first, {0, shapes_[first].out.rows()}}, thread, segment.threads);
    for (const Band& band : segment.strips[thread]) run(band, 0, 1);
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
