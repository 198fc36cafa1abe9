// From a detector's outputs to the things that it found.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/answers/instance_mask.h"
#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

struct Keypoint : Point {
  float score;
};

// Text and drawings leave out a key point with a lower score, since it is probably hidden.
inline constexpr float kLeastShownKeypoint = 0.5F;

struct Box {
  int64_t index = 0;  // Of its class.
  std::string label;
  float score = 0;
  Rectangle place;
  std::vector<Point> corners;  // Of a turned box, which `place` encloses.
  std::vector<Keypoint> keypoints;
  std::optional<InstanceMask> mask;
};

// What each of a model's boxes has, even when it finds none.
struct BoxParts {
  bool corners = false;
  int64_t keypoints = 0;
  bool mask = false;
};

struct Detections {
  std::vector<Box> boxes;  // Best first.
  BoxParts parts;
  double threshold;
  std::string summary;  // How the outputs were read.
};

double IntersectionOverUnion(const Rectangle& a, const Rectangle& b);

// `outputs` are those of one batch item. The boxes come in the picture's coordinates, or without a `placement` in the
// model's own. `input` is 0 by 0 where the model takes no picture.
Detections DecodeBoxes(std::span<const NamedTensor> outputs, const Recipe& recipe, InputSize input,
                       const std::optional<Placement>& placement);

}  // namespace edgeinfer
