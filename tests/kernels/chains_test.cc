// How a chain runs in bands.
#include "guarded_run.h"
#include "kernels/chains/bands.h"
#include "kernels/chains/stages.h"

namespace edgeinfer {
namespace {

using fmt::format;

constexpr const char* kDepthwise = "Conv<group=40, pads=[1,1,1,1]>";

TEST(ChainKernel, PullsBandsThroughEveryKindOfLink) {
  const std::string expanded =
      "input x float32[2,3,45,70]; a = Conv(x, float32[8,3,1,1]); b = Relu(Conv(a, float32[40,8,1,1]));";
  for (const std::string& rest : {
           format("return Add(Conv({}(b, float32[40,1,3,3]), float32[8,40,1,1]), a)", kDepthwise),
           std::string("return Conv<strides=[3,2], pads=[7,0,0,0]>(MaxPool<kernel_shape=[3,2], strides=[2,1]>(b), "
                       "float32[4,40,2,1])"),
           format("c = Concat<axis=1>({}(b, float32[40,1,3,3]), a, b); return MaxPool<kernel_shape=[2,2], "
                  "strides=[2,2]>(c)",
                  kDepthwise),
           std::string("p, q = Split<axis=1>(b, [9,31]); return Concat<axis=1>(Conv<pads=[2,0,2,0]>(p, "
                       "float32[5,9,5,1]), q, Sigmoid(a))"),
       })
    EXPECT_TRUE(GuardedMatchesReference(expanded + rest, {.kernel = "to-nhwc+conv+conv+", .thread_counts = {1, 2, 4}}));
}

TEST(ChainKernel, SkipsTapsThatAreAllPadding) {
  for (const char* window : {"dilations=[12,12], pads=[12,12,12,12]", "dilations=[5,30], pads=[5,30,5,30]",
                             "dilations=[40,2], pads=[45,0,60,3], strides=[2,1]", "pads=[30,1,0,1]"}) {
    for (const int batch : {1, 2}) {
      EXPECT_TRUE(GuardedMatchesReference(
          format("input x float32[{},400,11,9]; return Sigmoid(Conv<{}>(Mul(x, 0.1), float32[9,400,3,3], float32[9]))",
                 batch, window),
          {.kernel = "conv", .options = {.low_memory = true}, .thread_counts = {1, 4}}));
    }
  }
}

// So few rows that only narrow strips keep the threads busy.
TEST(ChainKernel, CutsColumnsThroughEveryKindOfLink) {
  const std::string expanded =
      "input x float32[1,3,3,531]; a = Conv(x, float32[8,3,1,1]); b = Relu(Conv(a, float32[40,8,1,1]));";
  for (const std::string& rest : {
           format("return Add(Conv({}(b, float32[40,1,3,3]), float32[8,40,1,1]), a)", kDepthwise),
           std::string("return Conv<strides=[2,3], pads=[0,700,0,2], dilations=[1,2]>(MaxPool<kernel_shape=[2,3], "
                       "strides=[1,2], ceil_mode=1>(b), float32[4,40,1,2])"),
           std::string("c = Concat<axis=1>(Tanh(Conv<pads=[2,1,1,1]>(b, float32[9,40,4,3])), a); return "
                       "Conv<pads=[1,2,2,0]>(c, float32[16,17,3,3])"),
       })
    EXPECT_TRUE(GuardedMatchesReference(expanded + rest, {.kernel = "to-nhwc+conv+conv+", .thread_counts = {1, 2, 4}}));
}

// So few pixels that strips of rows or columns would mostly overlap.
TEST(ChainKernel, CutsChannelsThroughADepthwiseLayerAndAPool) {
  EXPECT_TRUE(
      GuardedMatchesReference("input x float32[1,30,7,6]; input r float32[1,500,7,6];"
                              "a = HardSwish(Add(Conv(x, float32[500,30,1,1], float32[500]), r));"
                              "b = Sigmoid(Conv<group=500, pads=[2,2,2,2]>(a, float32[500,1,5,5], float32[500]));"
                              "return MaxPool<kernel_shape=[2,2]>(b)",
                              {.kernel = "conv+depthwise+max-pool", .thread_counts = {1, 2, 4}}));
}

TEST(ChainKernel, CutsWinogradTilesAtTheEdgesOfStrips) {
  EXPECT_TRUE(GuardedMatchesReference(
      "input x float32[1,3,47,50]; a = Conv(x, float32[16,3,1,1]); b = Conv<pads=[1,1,1,1]>(a, float32[32,16,3,3]);"
      "return MaxPool<kernel_shape=[3,3], strides=[2,2]>(Concat<axis=1>(Conv(a, float32[7,16,1,1]), Relu(b)))",
      {.kernel = "winograd", .thread_counts = {1, 2, 3, 4}}));
}

TEST(ChainKernel, SplitsConcatenatesAndShufflesWithoutLeavingTheChain) {
  const auto unit = [](const char* grouped, const char* perm) {
    return format(
        "input x float32[2,3,6,6]; y = Conv(x, float32[12,3,1,1]);"
        "c = Concat<axis=1>(Slice(y, [0], [6], [1]), Conv(Slice(y, [6], [12], [1]), float32[6,6,1,1]));"
        "return Conv(Reshape(Transpose<perm=[{}]>(Reshape(c, [{}])), [2,12,6,6]), float32[5,12,1,1])",
        perm, grouped);
  };
  for (const char* grouped : {"2,2,6,6,6", "2,3,4,6,6", "2,4,3,6,6", "2,6,2,6,6"})
    EXPECT_TRUE(GuardedMatchesReference(unit(grouped, "0,2,1,3,4"), {"tiles/to-nhwc+conv+conv+copy+shuffle+conv "}));
  for (const std::string& near_miss :
       {unit("2,2,6,6,6", "0,1,3,2,4"), unit("1,4,6,6,6", "0,2,1,3,4"), unit("2,2,3,12,6", "0,2,1,3,4")}) {
    EXPECT_EQ(KernelsOf(near_miss).find("shuffle"), std::string::npos);
    EXPECT_TRUE(FastMatchesReference(near_miss, "tiles/"));
  }
}

TEST(ChainKernel, PassesNanThroughClampsAndPools) {
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[1,5,6,7]; return Clip(Conv(Sqrt(Add(x, 0.9)), float32[9,5,1,1]), -1, 1)", "tiles/"));
  const std::string pooled = "input x float32[1,5,6,7]; y = Relu(Conv(Sqrt(Add(x, 0.9)), float32[9,5,1,1]));";
  Session fused(SourceOf(pooled + "return MaxPool<kernel_shape=[2,2]>(y)"), AtLevel(EI_LEVEL_ALL));
  Session apart(SourceOf(pooled + "return MaxPool<kernel_shape=[2,2]>(Sub(y, Sub(y, y)))"), AtLevel(EI_LEVEL_ALL));
  EXPECT_TRUE(SameOutputs(fused, apart, InputsFor(fused)));
}

TEST(ChainKernel, NamesTheNodeWhoseInputIsTooSmall) {
  EXPECT_TRUE(RunFailsWith("input x float32[1,3,H,W]; return MaxPool<kernel_shape=[3,3]>(Conv(x, float32[8,3,2,2]))",
                           "the MaxPool node that makes 'out0': the window spans 3"));
}

TEST(ChainKernel, GivesUpLargerWeightsForLowMemory) {
  const std::string text = "input x float32[1,32,12,12]; return Conv<pads=[1,1,1,1]>(x, float32[32,32,3,3])";
  EXPECT_TRUE(GuardedMatchesReference(text, {"winograd"}));
  EXPECT_TRUE(GuardedMatchesReference(text, {"tiles/conv ", {.low_memory = true}}));
}

// Two 3x3 pools over a feature map of 64 channels.
Schedule ScheduleOfPools(size_t side, size_t threads) {
  const Window window = Window{.pads = {1, 1, 1, 1}}.WithKernel({3, 3});
  const StagePtr pool = MakeMaxPoolStage(*BestLoops().float_tiles, window, 64);
  const Chain chain = {{{64, 4, 0}, {64, 4}, {64, 4}}, {{pool, {0}, {}, {1}}, {pool, {1}, {}, {2}}}};
  const Extent extent = {1, side, side};
  const Slide slide = {.kernel = 3, .pad = 1};
  return ScheduleChain(chain, std::vector<StageShape>(2, {extent, extent, slide, slide}),
                       std::vector<Extent>(3, extent), threads, {1 << 20, true});
}

TEST(ChainKernel, KeepsOnlyAFewRowsOfALargeFeatureMap) {
  for (const size_t threads : {1, 4}) {
    const Schedule schedule = ScheduleOfPools(112, threads);
    ASSERT_EQ(schedule.segments.size(), 1U);
    EXPECT_EQ(schedule.segments[0].strips.size(), threads);
    EXPECT_LT(schedule.scratch_bytes, 1 << 20);
  }
}

TEST(ChainKernel, NarrowsItsStripsUntilTheRingsOfAllThreadsFitTheCache) {
  for (const size_t side : {400, 3000}) {
    const Schedule schedule = ScheduleOfPools(side, 4);
    ASSERT_EQ(schedule.segments.size(), 1U);
    EXPECT_LT(schedule.segments[0].strips[0].views[0].shape.out.width, side);
    EXPECT_LT(schedule.scratch_bytes, 1 << 20);
  }
}

TEST(ChainKernel, UsesOneThreadForLittleWork) {
  for (const Segment& segment : ScheduleOfPools(4, 4).segments) EXPECT_EQ(segment.threads, 1U);
}

}  // namespace
}  // namespace edgeinfer
