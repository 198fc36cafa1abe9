#include "base/cgroup.h"

#include <algorithm>
#include <fstream>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// Reads one cgroup's limit from its folder. A file that is missing, or says "max" or -1, sets none and gives 0.
using CgroupReader = int64_t (*)(const std::string& folder);

int64_t FirstNumberIn(const std::string& path) {
  int64_t number = 0;
  return std::ifstream(path) >> number ? std::max<int64_t>(number, 0) : 0;
}

int64_t CoresOfQuota(int64_t quota, int64_t period) { return period > 0 ? CeilDiv(quota, period) : 0; }

std::optional<int64_t> TightestCgroupLimit(const std::string& root, const std::string& controller,
                                           CgroupReader version_1, CgroupReader version_2) {
  const std::string unified_mount = root + "/sys/fs/cgroup";
  const std::string own_mount = unified_mount + "/" + controller;
  const std::string listed = "," + controller + ",";
  std::optional<int64_t> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    // A container often sees its own group mounted as the top, while its path is still the host's. Walking up to the
    // top covers that too.
    for (size_t length = group.size(); length != std::string::npos; length = group.rfind('/')) {
      group.resize(length);
      const int64_t limit = is_version_2 ? version_2(unified_mount + group) : version_1(own_mount + group);
      if (limit > 0) tightest = std::min(limit, tightest.value_or(limit));
    }
  }
  return tightest;
}

}  // namespace

std::optional<int64_t> CgroupMemoryLimit(const std::string& root) {
  return TightestCgroupLimit(
      root, "memory", [](const std::string& folder) { return FirstNumberIn(folder + "/memory.limit_in_bytes"); },
      [](const std::string& folder) { return FirstNumberIn(folder + "/memory.max"); });
}

std::optional<int64_t> CgroupCoreLimit(const std::string& root) {
  const auto version_1 = [](const std::string& folder) {
    return CoresOfQuota(FirstNumberIn(folder + "/cpu.cfs_quota_us"), FirstNumberIn(folder + "/cpu.cfs_period_us"));
  };
  const auto version_2 = [](const std::string& folder) {
    int64_t quota = 0;
    int64_t period = 0;
    std::ifstream(folder + "/cpu.max") >> quota >> period;
    return CoresOfQuota(quota, period);
  };
  return TightestCgroupLimit(root, "cpu", version_1, version_2);
}

}  // namespace edgeinfer
