// What the processor is and can do, according to cpuinfo.
#pragma once

#include <string>
#include <vector>

namespace edgeinfer {

// False where /proc or /sys cannot be read, as in some containers. Only the baseline instruction set is used then.
bool CpuIsKnown();

// The cores that this process may run on, within its cgroup's quota.
int UsableCores();

// "Cortex-A72"
std::string CoreName();
int CoreCount();
// Those that decide which kernels run.
std::vector<std::string> CpuFeatures();
bool HasDotProduct();
// Whether a wide load holds up the arithmetic around it, as on a Cortex-A53.
bool HasInOrderLoads();
// Whether KernelOptions::half_precision changes anything in this process.
bool HasHalfArithmetic();

// The last level of cache that is close to the cores.
struct CacheSize {
  size_t bytes;
  bool shared;  // By all of them, as on every Pi.

  // The share of a working set that misses each time round.
  double MissRate(double working_set) const;
};
CacheSize NearCache();

// Whatever this process and the kernel are.
bool CpuRuns64Bit();

}  // namespace edgeinfer
