// --top and --labels: the highest scores, by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/recipe/recipe.h"
#include "runtime/session.h"

namespace edgeinfer {

struct Ranked {
  int64_t index;
  std::string label;
  float score;
};

class Ranking {
 public:
  // `labels_origin` is for messages.
  Ranking(const Recipe& recipe, std::string labels_origin, std::span<const OutputInfo> outputs);

  // One list per batch item, best first. Empty if none is asked for, or if this output is not scores.
  std::vector<std::vector<Ranked>> Rank(const NamedTensor& output, int64_t items) const;
  // Fails if a ranking is asked for, and no output can have one.
  void RequireScores(std::span<const NamedTensor> outputs, int64_t items) const;

  // What names the columns of an output that was a list of maps, or null.
  const std::vector<std::string>* Keys(const std::string& output) const;

 private:
  int64_t ClassCount(const Tensor& tensor, int64_t items) const;

  std::string labels_origin_;
  size_t label_count_;
  std::map<int64_t, Labels> names_by_count_;  // With and without the blank labels.
  std::map<std::string, std::vector<std::string>> keys_;
  int64_t count_;
};

}  // namespace edgeinfer
