#include "fuzz/targets.h"

#include <algorithm>

#include "support/scoped.h"

namespace edgeinfer {
namespace {

// Small, as it also bounds the time that one input can take.
constexpr int64_t kMemoryPerInput = 3'000'000;

template <void (*kRun)(ByteSpan)>
void WithLittleMemory(ByteSpan bytes) {
  const ScopedMemoryLimit limit(MemoryInUse() + kMemoryPerInput);
  kRun(bytes);
}

// "graph" differs from "model" in how main.cc makes its inputs.
constexpr FuzzTarget kTargets[] = {
    {"model", WithLittleMemory<FuzzModel>},    {"graph", WithLittleMemory<FuzzModel>},
    {"config", WithLittleMemory<FuzzConfig>},  {"pictures", WithLittleMemory<FuzzPictures>},
    {"data", WithLittleMemory<FuzzDataFiles>},
};

}  // namespace

std::span<const FuzzTarget> FuzzTargets() { return kTargets; }

const FuzzTarget& FindFuzzTarget(std::string_view name) {
  const auto* found = std::find_if(std::begin(kTargets), std::end(kTargets),
                                   [&](const FuzzTarget& target) { return target.name == name; });
  Require(found != std::end(kTargets), "there is no fuzz target '{}'", name);
  return *found;
}

void ReportFinding(const std::string& what) { throw std::logic_error(what); }

}  // namespace edgeinfer
