// The ways in which detectors lay out boxes and scores.
#pragma once

#include <functional>

#include "pipeline/answers/boxes.h"

namespace edgeinfer {

struct Candidate {
  int64_t index = 0;  // Of its class.
  float score = 0;
  Rectangle place;
  std::optional<double> angle;  // In radians, by which `place` is turned about its centre, from x towards y.
  std::vector<Keypoint> keypoints;
  std::vector<float> mask_weights;
};

enum class BoxUnits { kUnknown, kPixels, kShares };

struct Candidates {
  std::vector<Candidate> boxes;  // Those above the threshold, in the model's units.
  Labels names;
  std::string layout;
  double threshold = 0;
  bool suppressed = false;  // The model has removed overlapping boxes itself, or needs no suppression.
  BoxUnits units = BoxUnits::kUnknown;
  BoxParts parts;
  const Tensor* prototypes = nullptr;  // [1, weights, height, width]: the maps that each mask is a weighted sum of.
};

struct DetectorOutputs {
  std::span<const NamedTensor> outputs;
  const Recipe& recipe;
  InputSize input;
};

// Each fails, rather than guess, if the outputs hold values that its layout cannot have. The first two are empty
// unless the recipe names one of their layouts, or leaves the choice open and the outputs have such a layout's marks.
std::optional<Candidates> FindOnGrid(const DetectorOutputs& detector);
std::optional<Candidates> FindInQueries(const DetectorOutputs& detector);
Candidates FindInPlainRows(const DetectorOutputs& detector);

}  // namespace edgeinfer
