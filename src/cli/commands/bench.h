// What the two forms of `bench` share: that for any model, and that for a language model.
#pragma once

#include <vector>

#include "base/json.h"
#include "cli/options.h"

namespace edgeinfer {

// In milliseconds.
struct Timing {
  double least;
  double median;
  double p99;
  int64_t peak_bytes;  // Of the process, so far.
};

Timing SummarizeTimes(std::vector<double> times);
// `runs` is the word for them, and `more` is added to the JSON.
void PrintTiming(const Timing& timing, const char* runs, double load_ms, const Session& session, const Options& options,
                 const Json::Members& more);

}  // namespace edgeinfer
