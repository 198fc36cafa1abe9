// What convolutions and pools share: their attributes, their shape rule and the walk over a window's taps.
#pragma once

#include <array>
#include <utility>

#include "base/checked.h"
#include "base/window.h"
#include "ops/operator.h"

namespace edgeinfer {

// kernel_shape, strides, dilations, pads and auto_pad.
Window ReadWindow(NodeView& node);

// The result of sliding `window`, which is complete, over `input`, with `channels` channels.
Dims WindowedShape(const Operator& op, const Window& window, const Dims& input, const Dim& channels,
                   bool transposed = false);

// A batch of feature maps with any number of spatial axes, in either layout.
struct Image {
  Image(const Operator& op, const Shape& shape);
  int64_t Offset(int64_t n, int64_t channel) const { return n * batch_stride + channel * channel_stride; }

  int64_t batch;
  int64_t channels;
  int64_t batch_stride;
  int64_t channel_stride;
  Shape sizes;
  Shape strides;
};

class WindowWalk {
 public:
  WindowWalk(const Window& window, const Image& input, bool transposed = false);

  const WindowAxis& axis(size_t i) const { return axes_[i]; }

  // Calls visit(tap number, spatial offset in the input) for each tap that brings an input element, not padding, to
  // the output at `position`.
  template <typename Visit>
  void ForEachTap(const Shape& position, const Visit& visit) const {
    Walk(position, 0, 0, 0, visit);
  }

 private:
  // A pool's window may span billions of taps, nearly all on the padding. A transposed one is no larger than its
  // weights.
  std::pair<int64_t, int64_t> TapsOnInput(const WindowAxis& a, int64_t position) const {
    constexpr int64_t kQuickerToVisit = 16;
    if (transposed_ || a.kernel <= kQuickerToVisit) return {0, a.kernel};
    const auto taps_before = [&](int64_t read) {
      return std::min(CeilDiv(std::max<int64_t>(read - a.InputPosition(position, 0), 0), a.dilation), a.kernel);
    };
    return {taps_before(0), taps_before(a.input)};
  }

  template <typename Visit>
  void Walk(const Shape& position, size_t depth, int64_t tap, int64_t offset, const Visit& visit) const {
    const WindowAxis& a = axes_[depth];
    const auto [first, end] = TapsOnInput(a, position[depth]);
    for (int64_t k = first; k < end; ++k) {
      int64_t read = a.InputPosition(position[depth], k);
      if (transposed_) {
        const int64_t distance = position[depth] - a.InputPosition(0, k);
        read = distance % a.stride == 0 ? distance / a.stride : -1;
      }
      if (read < 0 || read >= a.input) continue;
      const int64_t next_tap = tap * a.kernel + k;
      const int64_t next_offset = offset + read * strides_[depth];
      depth + 1 == strides_.size() ? visit(next_tap, next_offset)
                                   : Walk(position, depth + 1, next_tap, next_offset, visit);
    }
  }

  std::array<WindowAxis, kMaxRank> axes_;
  Shape strides_;
  bool transposed_;
};

}  // namespace edgeinfer
