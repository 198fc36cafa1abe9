// Showing and saving a run's results.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/json.h"
#include "cli/options.h"

namespace edgeinfer {

// Which scores to name, from --labels and --top, and the keys of the outputs that are maps.
struct Ranking {
  Ranking(const Options& options, std::span<const OutputInfo> outputs);

  std::string labels_file;
  std::vector<std::string> labels;
  std::map<std::string, std::vector<std::string>> keys;  // By output.
  size_t count = 0;                                      // 0 for none.
};

std::string DescribeOutputs(std::span<const NamedTensor> outputs, const Ranking& ranking);
Json OutputsAsJson(std::span<const NamedTensor> outputs, const Ranking& ranking);

// Fails, before the work of a run, if `path` cannot hold these outputs.
void CheckOutputPath(const std::string& path, std::span<const OutputInfo> outputs);
void SaveOutputs(const std::string& path, std::span<const NamedTensor> outputs);

std::string DescribeProfile(const std::vector<ProfileEntry>& entries, int runs);
Json ProfileAsJson(const std::vector<ProfileEntry>& entries, int runs);

}  // namespace edgeinfer
