// What `edgeinfer train` prints: text, or one JSON object per line.
#pragma once

#include <string>

#include "pipeline/recipe/labels.h"
#include "train/epochs.h"

namespace edgeinfer {

struct EpochReport {
  int64_t epoch;
  int64_t epochs;
  int64_t steps;
  double seconds;
  const Tally& training;
  const Tally& validation;
};

void PrintEpoch(const EpochReport& report, bool json);

// `tally` is of the items that were held back, or if there are none, of the others.
void PrintOutcome(const std::string& output, const Tally& tally, bool held_back, const Labels& labels, bool json);

void PrintWeights(const TrainableModel& model, bool json);

}  // namespace edgeinfer
