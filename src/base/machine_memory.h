#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace edgeinfer {

// The tightest memory limit of this process's cgroup and those above it, in version 1 or 2.
// `root` is the folder that holds proc/ and sys/.
std::optional<int64_t> CgroupMemoryLimit(const std::string& root = "");

// The physical memory, or the cgroup's limit if that is less.
int64_t MachineMemory();

}  // namespace edgeinfer
