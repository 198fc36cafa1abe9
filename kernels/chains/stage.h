// A stage computes rows of one channels-last feature map from rows of one or two others. Stages never change once made,
// so clones and threads share them. The feature maps of a batch lie one below the other, and rows and pixels are
// numbered through all of them.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>

#include "base/checked.h"
#include "base/window.h"

namespace edgeinfer {

// On a Pi whose four cores are busy, a byte from memory takes as long as this many multiply-adds. They are slower
// in 32-bit code.
inline constexpr double kWorkPerMissedByte = sizeof(void*) == 8 ? 8 : 5;

struct Interval {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool empty() const { return begin >= end; }

  // One of `parts` pieces, which are cut at multiples of `step`. None is longer than the first, which goes to the
  // thread that starts first.
  Interval Share(size_t part, size_t parts, size_t step = 1) const {
    if (parts == 1) return *this;
    const uint64_t steps = CeilDiv(size(), step);
    const auto cut = [&](size_t i) {
      return std::min(end, begin + static_cast<size_t>((steps * i + parts - 1) / parts) * step);
    };
    return {cut(part), cut(part + 1)};
  }
};

struct Extent {
  size_t batch = 1;
  size_t height = 1;
  size_t width = 1;

  size_t rows() const { return batch * height; }
  size_t pixels() const { return rows() * width; }
};

// A WindowAxis in the machine's own word size.
struct Slide {
  ptrdiff_t kernel = 1;
  ptrdiff_t stride = 1;
  ptrdiff_t dilation = 1;
  ptrdiff_t pad = 0;

  ptrdiff_t InputAt(size_t position, ptrdiff_t tap = 0) const {
    return static_cast<ptrdiff_t>(position) * stride - pad + tap * dilation;
  }
};

struct StageShape {
  Extent in;
  Extent out;
  Slide down;
  Slide across;
  size_t sharers = 1;  // The threads that work in one cache.
};

// Where pixels are. A ring holds only the latest few rows. A strip numbers only its own columns, so a gap may follow
// each of its rows.
struct Pixels {
  std::byte* data = nullptr;
  size_t stride = 0;  // In elements.
  size_t element_size = 0;
  size_t capacity = SIZE_MAX;  // In pixels, as are the next two.
  size_t width = 0;
  size_t gap = 0;

  size_t byte_stride() const { return stride * element_size; }
  size_t Wrapped(size_t pixel) const { return pixel < capacity ? pixel : pixel % capacity; }
  std::byte* At(size_t pixel, size_t channel = 0) const {
    size_t place = Wrapped(pixel);
    if (gap > 0) place += place / width * gap;
    return data + (place * stride + channel) * element_size;
  }
  // How many lie in one piece from here on.
  size_t RunFrom(size_t pixel) const { return gap > 0 ? width - pixel % width : capacity - Wrapped(pixel); }
};

struct StageJob {
  const StageShape& shape;
  Pixels in;
  Pixels second;  // Without data if there is none.
  Pixels out;
  Interval rows;
  // Of the layer's. `out` and `second` start at the first of them, as does `in` if the stage keeps channels apart.
  Interval channels;
  // Several threads may get the same rows, and the stage divides the work.
  size_t part;
  size_t parts;
  std::byte* scratch;
  // For a stage that runs whole. Every thread finishes a phase before any starts the next.
  size_t phase;
  size_t phases;
  std::byte* shared;

  Interval pixels() const { return {rows.begin * shape.out.width, rows.end * shape.out.width}; }
  Interval own_pixels(size_t step = 1) const { return pixels().Share(part, parts, step); }

  // Row `y` of a feature map of the input, or null in the padding.
  const std::byte* InputRow(size_t image, ptrdiff_t y) const {
    if (y < 0 || y >= static_cast<ptrdiff_t>(shape.in.height)) return nullptr;
    return in.At((image * shape.in.height + static_cast<size_t>(y)) * shape.in.width);
  }

  // Calls visit(first pixel, image, row in it, columns) for each row that these output pixels touch.
  template <typename Visit>
  void ForEachRow(Interval pixels, const Visit& visit) const {
    const size_t width = shape.out.width;
    for (size_t row = pixels.begin / width; !pixels.empty(); ++row) {
      const Interval columns = {pixels.begin - row * width, std::min(width, pixels.end - row * width)};
      const size_t image = row < shape.out.height ? 0 : row / shape.out.height;
      visit(pixels.begin, image, row - image * shape.out.height, columns);
      pixels.begin += columns.size();
    }
  }
};

// Calls visit(first pixel, count) for each run of `pixels` that lies in one piece in all the feature maps.
template <typename Visit>
void ForEachRun(Interval pixels, std::initializer_list<const Pixels*> maps, const Visit& visit) {
  while (!pixels.empty()) {
    size_t count = pixels.size();
    for (const Pixels* map : maps) count = std::min(count, map->RunFrom(pixels.begin));
    visit(pixels.begin, count);
    pixels.begin += count;
  }
}

struct StageTraits {
  std::string_view name;
  size_t channels = 0;  // Of the output, as is the element size.
  size_t element_size = 0;
  double work_per_pixel = 0;  // In multiply-adds.
  size_t weight_bytes = 0;
  std::optional<Window> window;  // Without one, each output pixel needs the input pixel at its own place.
  size_t granule = 1;            // It computes this many rows and columns at once, and needs the input of them all.
  size_t channel_step = 0;       // A job may have only some channels, cut at multiples of this. 0 if it may not.
  bool keeps_channels_apart = false;  // Each output channel needs only the same channel of the input.
  bool runs_whole = false;            // It is never part of a longer segment.
  bool second_is_gate = false;        // The second input has one pixel per feature map.
  bool reads_planes = false;          // The input is a whole tensor, channels first. The output is not part of another.
};

class Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  const StageTraits& traits() const { return traits_; }
  // For a job of at most this many rows.
  virtual size_t ScratchBytes(const StageShape& /*shape*/, size_t /*rows*/) const { return 0; }
  // For a stage that runs whole.
  virtual size_t Phases(const StageShape& /*shape*/) const { return 1; }
  virtual size_t SharedBytes(const StageShape& /*shape*/) const { return 0; }
  // The result does not depend on how rows and parts are cut.
  virtual void Run(const StageJob& job) const = 0;

 protected:
  StageTraits traits_;
};

using StagePtr = std::shared_ptr<const Stage>;

}  // namespace edgeinfer
