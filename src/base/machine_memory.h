#pragma once

#include <cstdint>

namespace edgeinfer {

// The physical memory, or the cgroup's limit if that is less.
int64_t MachineMemory();

}  // namespace edgeinfer
