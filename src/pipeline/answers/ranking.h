// --top and --labels: the highest scores, by name. --classes and --threshold leave some out.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "pipeline/options.h"
#include "runtime/session.h"

namespace edgeinfer {

struct Ranked {
  int64_t index;
  std::string label;
  float score;
};

class Ranking {
 public:
  Ranking(const Recipe& recipe, const PipelineOptions& options, std::span<const OutputInfo> outputs);

  // One list per entry of the first axis, best first. Empty if none is asked for, or if this output is not scores.
  std::vector<std::vector<Ranked>> Rank(const NamedTensor& output) const;
  // Fails if a flag asks for a ranking, and no output can have one. Labels that came with the model need not fit: they
  // may be those of its boxes or its mask.
  void RequireScores(std::span<const NamedTensor> outputs) const;

  // How long the lists of this output may be. Classes are left out of some by --threshold.
  int64_t MostPlaces(const NamedTensor& output) const;
  bool has_threshold() const { return threshold_.has_value(); }

  // What names the columns of an output that was a list of maps, or null.
  const std::vector<std::string>* Keys(const std::string& output) const;

 private:
  int64_t ClassCount(const Tensor& tensor) const;
  const Labels& NamesOf(const std::string& output, int64_t classes) const;

  std::string labels_file_;
  const char* asking_flag_;  // One that was given and needs scores, or null.
  std::vector<std::string> classes_;
  std::optional<double> threshold_;
  bool shows_probabilities_;
  std::set<std::string> hold_probabilities_;  // Outputs.
  size_t label_count_;
  std::map<int64_t, Labels> names_by_count_;  // With and without the blank labels.
  std::map<std::string, std::vector<std::string>> keys_;
  int64_t count_;
};

}  // namespace edgeinfer
