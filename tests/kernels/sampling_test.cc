// GridSample, RoiAlign and DeformConv against their reference kernels.
#include "guarded_run.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(GridSampleKernel, MatchesEveryModeAndPadding) {
  int channels = 0;
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* padding : {"zeros", "border", "reflection"}) {
      for (const int corners : {0, 1}) {
        channels = channels * 5 % 83 + 1;
        EXPECT_TRUE(GuardedMatchesReference(
            format("opset 20; input x float32[2,{},5,7]; input grid float32[2,7,10,2]; return GridSample<mode='{}', "
                   "padding_mode='{}', align_corners={}>(x, Mul(grid, 3))",
                   channels, mode, padding, corners),
            {"vector/grid-sample"}));
      }
    }
  }
}

TEST(GridSampleKernel, MatchesInOtherRanksAtTiesAndWithoutNumbers) {
  for (const char* text :
       {"input x float32[2,3,9]; input grid float32[2,11,1]; return GridSample(x, grid)",
        "input x float32[1,5,3,1,4]; input grid float32[1,2,3,4,3]; return GridSample<padding_mode='reflection'>(x, "
        "grid)",
        "input x float32[1,2,8,6]; input g float32[1,9,9,2]; return GridSample<mode='nearest'>(x, Div(Round(Mul(g, "
        "12)), 12))",
        "input x float32[1,3,4,4]; input grid float32[1,5,5,2]; return GridSample(x, Log(grid)), GridSample(x, "
        "Div(grid, 0))",
        "input x float32[1,3,4,4]; input grid float32[1,5,5,2]; return GridSample(Sqrt(Add(x, 0.7)), Mul(grid, 2))"}) {
    EXPECT_TRUE(FastMatchesReference(format("opset 20; {}", text), "vector/grid-sample"));
  }
}

TEST(RoiAlignKernel, MatchesInsideAndOutsideTheMap) {
  const char* regions = "float32[5,4]{1,2,7.5,6,-3,-2,4,3,0,0,30,25,5,5,5,5,6,6,2,3}";
  for (const int channels : {3, 70}) {
    for (const char* form : {"sampling_ratio=2", "spatial_scale=0.5", "mode='max'", "mode='max', sampling_ratio=5",
                             "coordinate_transformation_mode='output_half_pixel'"}) {
      EXPECT_TRUE(GuardedMatchesReference(format("input x float32[2,{},9,11]; return RoiAlign<output_height=2, "
                                                 "output_width=3, {}>(x, {}, [1,0,1,0,0])",
                                                 channels, form, regions),
                                          {"vector/roi-align"}));
    }
  }
}

TEST(DeformConvKernel, MatchesWithGroupsAndMask) {
  EXPECT_TRUE(GuardedMatchesReference(
      "opset 19; input x float32[2,12,9,8]; input shifts float32[2,36,9,7]; input mask float32[2,18,9,7]; return "
      "DeformConv<group=2, offset_group=3, pads=[1,0,1,0]>(x, float32[10,6,3,2], Mul(shifts, 3), float32[10], mask)",
      {"tiles/conv-deformable"}));
  EXPECT_TRUE(
      GuardedMatchesReference("opset 19; input x float32[1,3,9,8]; input shifts float32[1,8,4,3]; return "
                              "DeformConv<strides=[2,2], dilations=[2,2]>(x, float32[17,3,2,2], Log(shifts))",
                              {"tiles/conv-deformable"}));
}

}  // namespace
}  // namespace edgeinfer
