// Random networks, fully optimized and on the fast kernels, against the graph as written on the reference kernels.
// EDGEINFER_NETWORKS sets how many, and EDGEINFER_FIRST_SEED where they start.
#include <algorithm>
#include <map>
#include <set>

#include "differential/random_network.h"
#include "support/crash_report.h"
#include "support/environment.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

// What shows that the comparison is worth something.
struct Coverage {
  std::map<std::string, int64_t> steps_by_kernel;
  int64_t flat_results = 0;  // Saturated or dead, so that a fault upstream would not show.
};

bool IsFlat(const Tensor& result) {
  constexpr int64_t kEnoughToTell = 16;
  const std::set<float> distinct(result.data<float>(), result.data<float>() + std::min<int64_t>(result.count(), 1000));
  return result.count() >= kEnoughToTell && distinct.size() <= 2;
}

std::vector<Tensor> CopiedOutputs(Session& session, const Tensor& input) {
  std::vector<Tensor> outputs;
  for (const Tensor* output : session.Run({&input, 1})) outputs.push_back(output->Clone());
  return outputs;
}

// Throws on a mismatch.
void Compare(const RandomNetwork& network, unsigned seed, Coverage& coverage) {
  const ModelSource source = SourceOf(network.text);
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  std::vector<Tensor> inputs;
  std::vector<std::vector<Tensor>> expected;
  for (const Shape& shape : network.input_shapes) {
    inputs.push_back(RandomTensor(DType::kFloat32, shape, seed));
    expected.push_back(CopiedOutputs(reference, inputs.back()));
  }

  SessionOptions options = AtLevel(EI_LEVEL_ALL, network.threads);
  options.kernels.low_memory = network.low_memory;
  Session fast(source, options);
  fast.StartProfiling();
  // The first shape comes again at the end, to a kept plan and an arena that holds old values.
  for (size_t run = 0; run <= inputs.size(); ++run) {
    const size_t which = run % inputs.size();
    const auto outputs = fast.Run({&inputs[which], 1});
    for (size_t k = 0; k < outputs.size(); ++k) {
      const Tensor& want = expected[which][k];
      const double allowed = network.noise * std::max(LargestMagnitude(want), 1.0);
      const auto mismatch =
          FindMismatch(*outputs[k], want, {.absolute = allowed + (k == 0 ? 1.001 * network.last_step : 0)});
      if (mismatch) Fail("run {}, on shape {}, output {}: {}", run, inputs[which].shape(), k, *mismatch);
    }
  }
  for (const ProfileEntry& entry : fast.Profile()) ++coverage.steps_by_kernel[entry.kernel];
  coverage.flat_results += IsFlat(expected[0][0]) ? 1 : 0;
}

TEST(Differential, RandomNetworksMatchTheReferenceKernels) {
  constexpr int kMostReports = 5;
  const int64_t count = NumberFromEnvironment("EDGEINFER_NETWORKS", 100);
  const int64_t first = NumberFromEnvironment("EDGEINFER_FIRST_SEED", 0);
  Coverage coverage;
  int mismatches = 0;
  for (auto seed = static_cast<unsigned>(first); seed < first + count && mismatches < kMostReports; ++seed) {
    const RandomNetwork network(seed);
    const Loops& loops = UsableLoops()[seed % UsableLoops().size()];
    const ScopedLoops scope(loops);
    const std::string description =
        fmt::format("seed {} ({}, {} threads):\n{}\n", seed, loops.instruction_set, network.threads, network.text);
    const ReportOnCrash report(description);
    try {
      Compare(network, seed, coverage);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << "\n" << description;
      ++mismatches;
    }
  }

  int64_t steps = 0;
  for (const auto& [kernel, uses] : coverage.steps_by_kernel) {
    steps += uses;
    if (count >= 1000) fmt::print("{:8} {}\n", uses, kernel);
  }
  if (count >= 1000) fmt::print("{:8} flat results\n", coverage.flat_results);
  if (count >= 50) {
    EXPECT_LT(coverage.flat_results * 10, count);
    EXPECT_LT(coverage.steps_by_kernel["reference"] * 10, steps)
        << "the reference kernels were mostly compared with themselves";
  }
}

}  // namespace
}  // namespace edgeinfer
