#pragma once

#include <optional>
#include <string>

#include "pipeline/answers/answers.h"

namespace edgeinfer {

// For a model that gives one probability per window of sound: the times during which that is high.
class Activity {
 public:
  explicit Activity(std::optional<double> threshold) : threshold_(threshold.value_or(0.5)) {}

  void Add(const Answers& answers);
  // A line for each stretch of the recording so far, which is then forgotten. Empty for any other kind of model.
  std::string TakeReport();

 private:
  struct Stretch {
    double start;
    double end;
  };

  double threshold_;
  std::string output_;
  bool applies_ = true;
  bool high_ = false;
  std::vector<Stretch> stretches_;
};

}  // namespace edgeinfer
