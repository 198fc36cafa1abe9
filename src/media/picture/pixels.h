// Decoded pictures are uint8 tensors of [height, width, 3], in RGB order.
#pragma once

#include <functional>

#include "base/tensor.h"

namespace edgeinfer {

// The largest phone cameras have 200 million.
inline constexpr int64_t kMostPixels = 256'000'000;

// Fails on a picture that is empty or over the limit.
void CheckPictureSize(int64_t width, int64_t height);

// Checks the size, and allocates without initializing.
Tensor NewPixels(int64_t width, int64_t height);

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
