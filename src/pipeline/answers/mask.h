// From a segmenting model's output to a class for each pixel.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/inputs/picture_geometry.h"
#include "pipeline/recipe/recipe.h"

namespace edgeinfer {

struct MaskPart {
  int64_t index = 0;  // Of its class.
  std::string label;
  float share = 0;  // Of the part of the picture that the model saw.
};

struct Mask {
  Tensor classes;               // int32 [height, width], over the whole input. Class 0 is the background.
  std::vector<MaskPart> parts;  // Largest first.
  bool is_thresholded = false;
  std::string summary;  // How the output was read.
};

// `outputs` are those of one batch item. One channel is a probability or a logit, several are scores by class, and
// integers are class numbers.
Mask DecodeMask(std::span<const NamedTensor> outputs, const Recipe& recipe, const std::optional<Placement>& placement);

}  // namespace edgeinfer
