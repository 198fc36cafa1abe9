// --top and --labels: the highest scores, by name.
#pragma once

#include <map>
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

  // What names the columns of an output that was a list of maps, or null.
  const std::vector<std::string>* Keys(const std::string& output) const;

 private:
  int64_t ClassCount(const Tensor& tensor) const;

  std::string labels_file_;
  bool top_is_flag_;
  size_t label_count_;
  std::map<int64_t, Labels> names_by_count_;  // With and without the blank labels.
  std::map<std::string, std::vector<std::string>> keys_;
  int64_t count_;
};

}  // namespace edgeinfer
