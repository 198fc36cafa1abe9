// From a detector's outputs to the things that it found.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/inputs/picture_geometry.h"
#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

struct Point {
  double x;
  double y;
};

struct Box {
  int64_t index = 0;  // Of its class.
  std::string label;
  float score = 0;
  Rectangle place;
  std::vector<Point> corners;  // Of a turned box, which `place` encloses.
};

struct Detections {
  std::vector<Box> boxes;  // Best first.
  std::string summary;     // How the outputs were read.
};

// `outputs` are those of one batch item. The boxes come in the picture's coordinates, or without a `placement` in the
// model's own.
Detections DecodeBoxes(std::span<const NamedTensor> outputs, const Recipe& recipe,
                       const std::optional<Placement>& placement);

}  // namespace edgeinfer
