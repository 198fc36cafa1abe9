// libFuzzer's entry points. EDGEINFER_FUZZ_TARGET names the target; scripts/fuzz.sh sets it.
#include <cstdlib>

#include "fuzz/graph_mutator.h"
#include "fuzz/targets.h"
#include "support/scoped.h"

namespace {

const edgeinfer::FuzzTarget& ChosenTarget() {
  static const char* const name = std::getenv("EDGEINFER_FUZZ_TARGET");
  static const edgeinfer::FuzzTarget& target = edgeinfer::FindFuzzTarget(name != nullptr ? name : "model");
  return target;
}

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ChosenTarget().run(std::as_bytes(std::span(data, size)));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  if (ChosenTarget().name != "graph") return LLVMFuzzerMutate(data, size, capacity);
  const edgeinfer::ScopedMemoryLimit limit(edgeinfer::MemoryInUse() + 1'000'000);
  const std::string model = edgeinfer::MutateGraph(std::as_bytes(std::span(data, size)), seed);
  if (model.empty() || model.size() > capacity) return LLVMFuzzerMutate(data, size, capacity);
  return model.copy(reinterpret_cast<char*>(data), capacity);
}
}
