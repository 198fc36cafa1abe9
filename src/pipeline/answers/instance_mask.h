// The pixels of one thing that a segmenting detector found.
#pragma once

#include <span>
#include <vector>

#include "pipeline/inputs/picture_geometry.h"

namespace edgeinfer {

struct InstanceMask {
  Tensor inside;    // bool [rows, columns], a cell for each of the input's pixels in the box.
  Rectangle place;  // Of those cells, in the picture.
  double area = 0;  // In the picture's pixels.

  // Closed polygons in the picture, one around each piece and one around each hole.
  std::vector<std::vector<Point>> Outlines() const;
};

// Sums `prototypes`, which is [1, weights, rows, columns] and spans the input, by `weights`. That is enlarged to the
// input's size, and counts where it is positive and lies in `box`, which is in the input's pixels.
InstanceMask MakeInstanceMask(const Tensor& prototypes, std::span<const float> weights, const Rectangle& box,
                              const Placement& placement);

}  // namespace edgeinfer
