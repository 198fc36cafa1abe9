// Showing and saving a run's results.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/json.h"
#include "cli/options.h"

namespace edgeinfer {

// Which scores to name, from --labels and --top.
struct Ranking {
  explicit Ranking(const Options& options);

  std::string labels_file;
  std::vector<std::string> labels;
  size_t count = 0;  // 0 for none.
};

std::string DescribeOutputs(std::span<const NamedTensor> outputs, const Ranking& ranking);
Json OutputsAsJson(std::span<const NamedTensor> outputs, const Ranking& ranking);

// Fails, before the work of a run, if `path` cannot hold these outputs.
void CheckOutputPath(const std::string& path, std::span<const ValueInfo> outputs);
void SaveOutputs(const std::string& path, std::span<const NamedTensor> outputs);

std::string DescribeProfile(const std::vector<ProfileEntry>& entries, int runs);
Json ProfileAsJson(const std::vector<ProfileEntry>& entries, int runs);

}  // namespace edgeinfer
