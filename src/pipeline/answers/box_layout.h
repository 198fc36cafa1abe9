// The ways in which detectors lay out boxes and scores.
#pragma once

#include "pipeline/answers/boxes.h"

namespace edgeinfer {

struct Candidate : Box {
  std::optional<double> angle;  // In radians, by which `place` is turned about its centre, from x towards y.
};

struct Candidates {
  std::vector<Candidate>
      boxes;  // Those above the threshold, each with its best class, as corners in the model's units.
  Labels names;
  std::string layout;
  double threshold = 0;
  bool suppressed = false;  // The model has removed overlapping boxes itself.
};

// Fails, rather than guess, if the outputs fit no layout or hold values that this layout cannot have.
Candidates FindCandidates(std::span<const NamedTensor> outputs, const Recipe& recipe);

}  // namespace edgeinfer
