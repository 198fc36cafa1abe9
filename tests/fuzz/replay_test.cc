// tests/fuzz/inputs/TARGET holds the inputs that once showed a fault, named after it.
#include <gtest/gtest.h>

#include <filesystem>

#include "fuzz/graph_mutator.h"
#include "fuzz/targets.h"
#include "support/crash_report.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

TEST(Fuzz, KeptInputsShowNoFault) {
  int replayed = 0;
  for (const auto& folder : std::filesystem::directory_iterator("tests/fuzz/inputs")) {
    const FuzzTarget& target = FindFuzzTarget(folder.path().filename().string());
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const ReportOnCrash report(file.path().string() + "\n");
      const FileBytes mapped(file.path());
      // On the heap, where a sanitizer sees a read past the end.
      const std::vector<std::byte> bytes(mapped.bytes().begin(), mapped.bytes().end());
      EXPECT_NO_THROW(target.run(bytes)) << file.path();
      ++replayed;
    }
  }
  EXPECT_GT(replayed, 0);
}

TEST(Fuzz, MutatedGraphsDifferAndOftenStillLoad) {
  const ModelSource source = SourceOf(
      "input x float32[1,2,5,5]; return Reshape(MaxPool<kernel_shape=[2,2]>(Conv<strides=[1,2]>(x, float32[3,2,2,2])), "
      "[0,-1])");
  constexpr int kTries = 100;
  int changed = 0;
  int loaded = 0;
  for (unsigned seed = 0; seed < kTries; ++seed) {
    const ScopedMemoryLimit limit(MemoryInUse() + 1'000'000);
    const std::string mutant = MutateGraph(source.bytes(), seed);
    changed += mutant != AsText(source.bytes()) ? 1 : 0;
    loaded += IsAccepted([&] { const Session session(ModelSource::FromBytes(mutant), AtLevel(EI_LEVEL_ALL)); }) ? 1 : 0;
  }
  EXPECT_GT(changed, kTries / 2);
  EXPECT_GT(loaded, kTries / 5);
}

}  // namespace
}  // namespace edgeinfer
