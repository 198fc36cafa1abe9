// The limits that systemd or a container puts on this process: the tightest of its own cgroup and those above it, in
// version 1 or 2. `root` is the folder that holds proc/ and sys/.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace edgeinfer {

std::optional<int64_t> CgroupMemoryLimit(const std::string& root = "");

// The quota of processor time, in cores, rounded up: 2 for systemd's CPUQuota=150%.
std::optional<int64_t> CgroupCoreLimit(const std::string& root = "");

}  // namespace edgeinfer
