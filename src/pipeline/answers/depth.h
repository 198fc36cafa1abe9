// From a depth estimator's output to a map on the picture. Its values stay in the model's own units: metres for some,
// and for others a number that grows as things come nearer.
#pragma once

#include <span>
#include <string>

#include "pipeline/inputs/picture_geometry.h"

namespace edgeinfer {

struct DepthMap {
  Tensor values;    // float32 [rows, columns]
  Rectangle place;  // Of that map, in the picture. With a letterbox's borders it is larger than the picture.
  // Over the part of the picture that the model saw. NaN if no value there is finite.
  float least;
  float median;
  float most;
  float centre;
  Point least_at;
  Point most_at;
  std::string summary;  // How the output was read.
};

// `outputs` are those of one batch item.
DepthMap DecodeDepth(std::span<const NamedTensor> outputs, const std::optional<Placement>& placement);

}  // namespace edgeinfer
