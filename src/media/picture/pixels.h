// Decoded pictures are tensors of [height, width, channels]. The channels are red, green, blue and perhaps alpha, as
// uint8, or as uint16 from a file that has more than 8 bits.
#pragma once

#include <functional>

#include "base/tensor.h"

namespace edgeinfer {

// The largest phone cameras have 200 million.
inline constexpr int64_t kMostPixels = 256'000'000;

// Fails on a picture that is empty or over the limit.
void CheckPictureSize(int64_t width, int64_t height);

// Checks the size, and allocates without initializing.
Tensor NewPixels(int64_t width, int64_t height, int64_t channels = 3, DType dtype = DType::kUint8);

inline bool HasAlpha(const Tensor& pixels) { return pixels.dim(2) == 4; }

// The colours as a viewer shows them on a white page.
Tensor WithoutAlpha(const Tensor& pixels);
Tensor WithEightBits(const Tensor& pixels);

// In pixels, whose edges are at whole numbers.
struct Rectangle {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
};

struct Picture {
  // Upright. A decoder may have reduced them.
  Tensor pixels;
  // Upright, at full size: the coordinates of crops and answers.
  int64_t width = 0;
  int64_t height = 0;
  // Where the picture lies in `pixels`. Reducing rounds their count up, so some at an edge are only partly inside.
  Rectangle extent;
};

Picture AtFullSize(const Tensor& pixels);

// By what factor a picture of this upright size is going to be shrunk. Empty to decode every pixel.
using Shrinkage = std::function<double(int64_t width, int64_t height)>;

}  // namespace edgeinfer
