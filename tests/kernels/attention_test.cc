#include "guarded_run.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(AttentionKernel, MatchesAtAwkwardSizes) {
  for (const auto& [queries, keys] : {std::pair(1, 1), {3, 18}, {70, 301}}) {
    EXPECT_TRUE(
        GuardedMatchesReference(format("input q float32[3,{0},5]; input k float32[3,5,{1}]; input v float32[3,{1},19];"
                                       "return MatMul(Softmax(Div(MatMul(q, k), 3)), v)",
                                       queries, keys),
                                {"tiles/attention"}));
  }
}

TEST(AttentionKernel, BroadcastsBatchesAndMasks) {
  for (const char* mask : {"[7]", "[6,7]", "[2,1,1,7]", "[3,6,7]", "[4,2,1,6,7]"}) {
    EXPECT_TRUE(GuardedMatchesReference(
        format("input q float32[2,3,6,5]; input k float32[2,1,5,7]; input v float32[3,7,4]; input m float32{};"
               "return MatMul(Softmax(Add(m, Mul(0.5, MatMul(q, k)))), v)",
               mask),
        {"tiles/attention"}));
  }
}

TEST(AttentionKernel, FallsBackWhenTheMaskEnlargesTheScores) {
  const ModelSource source = SourceOf(
      "input q float32[2,1,5]; input k float32[2,5,7]; input m float32[N,7]; input v float32[2,7,3];"
      "return MatMul(Softmax(Add(MatMul(q, k), m)), v)");
  Session fast(source, AtLevel(EI_LEVEL_ALL));
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  for (const int64_t rows : {1, 4}) EXPECT_TRUE(SameOutputs(fast, reference, InputsFor(fast, rows)));
}

}  // namespace
}  // namespace edgeinfer
