#include "base/machine_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace edgeinfer {
namespace {

// A container often sees its own group mounted as the top, while its path is still the host's. Walking up to the
// top covers that too. A file that is missing, or says "max", sets no limit.
void TightenAlongPath(const std::string& mount, std::string group, const char* file, std::optional<int64_t>& limit) {
  while (true) {
    int64_t bytes = 0;
    if (std::ifstream(mount + group + file) >> bytes && bytes > 0) limit = std::min(bytes, limit.value_or(bytes));
    const size_t slash = group.rfind('/');
    if (slash == std::string::npos) return;
    group.resize(slash);
  }
}

}  // namespace

std::optional<int64_t> CgroupMemoryLimit(const std::string& root) {
  std::optional<int64_t> limit;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) {
      TightenAlongPath(root + "/sys/fs/cgroup", group, "/memory.max", limit);
    } else if (controllers.find("memory") != std::string::npos) {
      TightenAlongPath(root + "/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes", limit);
    }
  }
  return limit;
}

int64_t MachineMemory() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  const int64_t physical = pages > 0 ? pages * sysconf(_SC_PAGESIZE) : std::numeric_limits<int64_t>::max();
  return std::min(physical, CgroupMemoryLimit().value_or(physical));
}

}  // namespace edgeinfer
