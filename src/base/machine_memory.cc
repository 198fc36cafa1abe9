#include "base/machine_memory.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "base/cgroup.h"

namespace edgeinfer {

int64_t MachineMemory() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  const int64_t physical = pages > 0 ? pages * sysconf(_SC_PAGESIZE) : std::numeric_limits<int64_t>::max();
  return std::min(physical, CgroupMemoryLimit().value_or(physical));
}

}  // namespace edgeinfer
