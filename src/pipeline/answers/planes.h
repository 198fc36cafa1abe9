// An output that has a value, or several, for each place of the input.
#pragma once

#include <span>

#include "pipeline/inputs/picture_geometry.h"

namespace edgeinfer {

struct Planes {
  const NamedTensor* output;
  int64_t channels;
  int64_t height;
  int64_t width;
  bool channels_last;

  double at(int64_t pixel, int64_t channel) const {
    return output->tensor.Real(channels_last ? pixel * channels + channel : channel * height * width + pixel);
  }

  // Calls visit(pixel, its centre in the picture) for each that does not lie in a letterbox's borders.
  template <typename Visit>
  void ForEachSeen(const std::optional<Placement>& placement, const Visit& visit) const {
    const Placement where = placement.value_or(Placement::Identity({width, height}));
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        const Point centre =
            where.OnPicture({static_cast<double>(x) + 0.5, static_cast<double>(y) + 0.5}, {width, height});
        if (where.Sees(centre)) visit(y * width + x, centre);
      }
    }
  }
};

// `outputs` are those of one batch item. Of several, the first with a single channel is the finished one.
Planes ChoosePlanes(std::span<const NamedTensor> outputs, const std::optional<Placement>& placement);

}  // namespace edgeinfer
