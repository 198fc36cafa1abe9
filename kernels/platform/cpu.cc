#include "kernels/platform/cpu.h"

#include <cpuinfo.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>

#include "base/cgroup.h"
#include "kernels/micro/loops/loops.h"

namespace edgeinfer {

bool CpuIsKnown() { return cpuinfo_initialize(); }

int UsableCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  cores = std::min(cores, CgroupCoreLimit().value_or(cores));
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int CoreCount() { return CpuIsKnown() ? static_cast<int>(cpuinfo_get_processors_count()) : UsableCores(); }

std::vector<std::string> CpuFeatures() {
  if (!CpuIsKnown()) return {"unknown"};
  const std::pair<const char*, bool> features[] = {{"neon", cpuinfo_has_arm_neon()},
                                                   {"neon-fma", cpuinfo_has_arm_neon_fma()},
                                                   {"fp16", cpuinfo_has_arm_neon_fp16_arith()},
                                                   {"dotprod", HasDotProduct()},
                                                   {"sse2", cpuinfo_has_x86_sse2()},
                                                   {"avx2", cpuinfo_has_x86_avx2()},
                                                   {"fma3", cpuinfo_has_x86_fma3()},
                                                   {"avx512", cpuinfo_has_x86_avx512f()},
                                                   {"avx512-vnni", cpuinfo_has_x86_avx512vnni()}};
  std::vector<std::string> names;
  for (const auto& [name, present] : features) {
    if (present) names.emplace_back(name);
  }
  return names;
}

// In a 32-bit process, cpuinfo does not report the Cortex-A76's.
bool HasDotProduct() {
  return CpuIsKnown() && (cpuinfo_has_arm_neon_dot() || cpuinfo_get_uarch(0)->uarch == cpuinfo_uarch_cortex_a76);
}

bool HasInOrderLoads() { return CpuIsKnown() && cpuinfo_get_uarch(0)->uarch == cpuinfo_uarch_cortex_a53; }

bool HasHalfArithmetic() { return BestLoops().half_tiles != nullptr; }

// Misses start well before the cache is full. Other data, and its limited associativity, take the rest.
double CacheSize::MissRate(double working_set) const {
  constexpr double kShareWithoutMisses = 0.7;
  constexpr double kShareWithOnlyMisses = 1;
  const double share = working_set / static_cast<double>(bytes);
  return std::clamp((share - kShareWithoutMisses) / (kShareWithOnlyMisses - kShareWithoutMisses), 0.0, 1.0);
}

// ARM cores do not tell a process the size, and cpuinfo's guess goes by the core alone. These are the Pis'.
CacheSize NearCache() {
  constexpr CacheSize kSmallest = {512 << 10, true};
  if (!CpuIsKnown()) return kSmallest;
  switch (cpuinfo_get_uarch(0)->uarch) {
    case cpuinfo_uarch_cortex_a7:
    case cpuinfo_uarch_cortex_a53:
      return kSmallest;
    case cpuinfo_uarch_cortex_a72:
      return {1 << 20, true};
    case cpuinfo_uarch_cortex_a76:
      return {2 << 20, true};
    default:
      break;
  }
  const cpuinfo_cache* second = cpuinfo_get_l2_caches_count() > 0 ? cpuinfo_get_l2_cache(0) : nullptr;
  if (second == nullptr) return kSmallest;
  return {std::clamp<size_t>(second->size, 256 << 10, 4 << 20), second->processor_count > 2};
}

bool CpuRuns64Bit() {
  if (sizeof(void*) == 8) return true;
  return CpuIsKnown() && cpuinfo_has_arm_v8();
}

std::string CoreName() {
  if (!CpuIsKnown()) return "unknown";
  switch (cpuinfo_get_uarch(0)->uarch) {
    case cpuinfo_uarch_arm11:
      return "ARM11";
    case cpuinfo_uarch_cortex_a7:
      return "Cortex-A7";
    case cpuinfo_uarch_cortex_a53:
      return "Cortex-A53";
    case cpuinfo_uarch_cortex_a55:
    case cpuinfo_uarch_cortex_a55r0:
      return "Cortex-A55";
    case cpuinfo_uarch_cortex_a72:
      return "Cortex-A72";
    case cpuinfo_uarch_cortex_a73:
      return "Cortex-A73";
    case cpuinfo_uarch_cortex_a76:
      return "Cortex-A76";
    case cpuinfo_uarch_neoverse_n1:
      return "Neoverse-N1";
    default:
      break;
  }
  const std::string package = cpuinfo_get_package(0)->name;
  return package.empty() ? "unknown" : package;
}

}  // namespace edgeinfer
