// Convolutions, matrix products, pools and recurrent layers against their reference kernels.
#include "guarded_run.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(ConvKernel, MatchesAroundVectorWidths) {
  for (const int channels : {1, 3, 4, 5, 17}) {
    const std::string input = format("input x float32[2,{},5,7];", channels);
    EXPECT_TRUE(FastMatchesReference(format("{0} return Conv<pads=[1,1,1,1]>(x, float32[{2},{1},3,3], float32[{2}])",
                                            input, channels, 2 * channels - 1 + 2),
                                     "conv"));
    EXPECT_TRUE(FastMatchesReference(format("{0} return Relu(Conv(x, float32[33,{1},1,1]))", input, channels), "conv"));
    for (const int size : {3, 5}) {
      EXPECT_TRUE(FastMatchesReference(
          format("{0} return Conv<group={1}, pads=[2,1,0,2], strides=[2,1]>(x, float32[{1},1,{2},{2}])", input,
                 channels, size),
          channels == 1 ? "tiles/" : "depthwise"));
    }
  }
}

TEST(ConvKernel, MatchesEveryGeometryAsSizesChange) {
  for (const char* attributes :
       {"strides=[2,3]", "dilations=[2,1], pads=[0,1,2,3]", "auto_pad='SAME_UPPER', strides=[2,2]",
        "auto_pad='SAME_LOWER', strides=[3,2]", "auto_pad='SAME_LOWER'", "auto_pad='SAME_UPPER', strides=[4,4]",
        "auto_pad='VALID'", "pads=[4,4,4,4]"}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input x float32[1,6,H,W]; return Conv<group=2, {}>(x, float32[4,3,3,2], float32[4])", attributes),
        "conv"));
  }
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[N,5,T]; return Conv<auto_pad='SAME_LOWER', strides=[2]>(x, float32[7,5,4])", "conv"));
  EXPECT_TRUE(
      FastMatchesReference("input x float32[1,16,40,40]; return Clip(Conv(x, float32[24,16,3,3]), -1, 2)", "conv"));
}

TEST(ConvTransposeKernel, MatchesEveryGeometry) {
  for (const char* attributes :
       {"strides=[2,2]", "strides=[2,3], output_padding=[1,2], pads=[1,0,0,1]", "dilations=[2,2], strides=[2,1]",
        "auto_pad='SAME_UPPER', strides=[2,2]", "auto_pad='SAME_LOWER', strides=[2,2]", "strides=[4,4]",
        "pads=[1,1,1,1]", "strides=[2,2], output_shape=[22,9]", "dilations=[3,2], strides=[2,4]"}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input x float32[2,6,H,W]; return ConvTranspose<group=2, {}>(x, float32[6,5,3,3], float32[10])",
               attributes),
        "tiles/conv-transpose"));
  }
  EXPECT_TRUE(
      FastMatchesReference("input x float32[1,4,T]; return ConvTranspose<strides=[4], pads=[2,2]>(x, float32[4,3,8])",
                           "tiles/conv-transpose"));
}

TEST(ConvTransposeKernel, MatchesWhenTheOutputIsShorterThanTheStride) {
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[1,2,1,1]; return ConvTranspose<strides=[3,3], pads=[1,1,1,1]>(x, float32[2,3,3,3], float32[3])",
      "tiles/conv-transpose"));
}

TEST(ConvTransposeKernel, CutsLargeMapsIntoPieces) {
  for (const char* text :
       {"input x float32[1,5,700]; return ConvTranspose<strides=[3], pads=[4,1]>(x, float32[5,9,7], float32[9])",
        "input x float32[2,3,2,3,25]; return Relu(ConvTranspose<strides=[2,3,2]>(x, float32[3,5,2,3,2], float32[5]))",
        "input x float32[1,3,900]; return ConvTranspose<strides=[4]>(x, float32[3,7,4], float32[7])",
        "input x float32[1,9,150]; return ConvTranspose<strides=[64]>(x, float32[9,1,256])",
        "input x float32[1,2,2,650]; return ConvTranspose<dilations=[1,5], strides=[2,2]>(x, float32[2,3,2,3])",
        ("input x float32[2,4,30,21]; return Relu(ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(x, "
         "float32[4,18,4,4]))")}) {
    EXPECT_TRUE(GuardedMatchesReference(text, {"tiles/conv-transpose"}));
  }
  EXPECT_TRUE(
      GuardedMatchesReference("input x float32[2,4,3,4,5]; return ConvTranspose<group=2, strides=[2,1,2], "
                              "pads=[1,0,1,0,1,0]>(x, float32[4,3,3,2,3])",
                              {"tiles/conv-transpose"}));
}

TEST(DepthwiseKernel, MatchesEveryWindow) {
  for (const int channels : {1, 6, 37}) {
    for (const auto& [sizes, call, window] :
         {std::tuple("300", "Conv<pads=[15,15]", "31"),
          {"3", "Conv<pads=[9,9], strides=[2]", "8"},
          {"9,11", "Conv<dilations=[2,3], pads=[2,3,2,3]", "3,3"},
          {"4,5,9", "Conv<strides=[1,2,2], auto_pad='SAME_LOWER'", "3,2,3"},
          {"5,7", "ConvTranspose<strides=[2,2], pads=[1,1,1,1]", "4,4"},
          {"3,6", "ConvTranspose<strides=[3,4], dilations=[2,6], output_padding=[2,1]", "2,3"},
          {"2,3,2", "ConvTranspose<strides=[2,1,3]", "2,2,2"}}) {
      EXPECT_TRUE(GuardedMatchesReference(
          format("input x float32[2,{0},{1}]; return Clip({2}, group={0}>(x, float32[{0},1,{3}], float32[{0}]), -1, 2)",
                 channels, sizes, call, window),
          {channels == 1 ? "" : "vector/depthwise"}));
    }
  }
}

TEST(VolumeKernels, MatchEveryGeometry) {
  for (const char* window :
       {"pads=[1,1,1,1,1,1]", "strides=[2,1,2], pads=[0,1,2,1,0,1]", "dilations=[1,2,2], auto_pad='SAME_UPPER'"}) {
    for (const char* call :
         {"Conv<{}>(x, float32[19,6,3,2,3], float32[19])", "Relu(Conv<group=2, {}>(x, float32[4,3,2,3,3]))",
          "MaxPool<kernel_shape=[3,2,3], {}>(x)", "AveragePool<kernel_shape=[2,3,3], {}>(x)",
          "AveragePool<kernel_shape=[2,3,3], count_include_pad=1, {}>(x)"}) {
      EXPECT_TRUE(GuardedMatchesReference(
          "opset 19; input x float32[2,6,4,5,7]; return " + format(fmt::runtime(call), window),
          {std::string_view(call).find("Conv") == std::string_view::npos ? "vector/pool" : "tiles/conv-3d"}));
    }
  }
}

TEST(ConvKernel, PacksComputedWeightsOnEveryRun) {
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[1,4,H,W]; input w float32[5,4,3,3]; input b float32[5]; return Relu(Conv(x, w, b))",
      "xnnpack/conv"));
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[1,4,H,W]; input w float32[4,1,2,3]; return Conv<group=4>(x, w), ConvTranspose(x, w)",
      "tiles/conv-transpose"));
}

TEST(DenseKernel, MatchesEveryFormOfGemm) {
  for (const char* product :
       {"Gemm(x, float32[5,9])", "Gemm<transB=1>(x, float32[9,5], float32[9])",
        "Relu(Gemm(x, float32[5,9], float32[1,9]))", "Gemm<alpha=0.5, beta=2.0>(x, float32[5,9], float32[9])",
        "Gemm(x, float32[5,9], float32[])", "Gemm<transA=1>(Transpose(x), float32[5,1])",
        "Relu(Add(MatMul(Unsqueeze(x, [0]), float32[5,33]), float32[33]))"}) {
    EXPECT_TRUE(FastMatchesReference(format("input x float32[N,5]; return {}", product), "tiles/dense"));
  }
}

TEST(MatMulKernel, BroadcastsBatchesAndVectors) {
  for (const char* shapes : {"[N,5]; input b float32[5,N]", "[2,1,N,5]; input b float32[3,5,17]",
                             "[N]; input b float32[2,N,3]", "[2,3,N]; input b float32[N]", "[N]; input b float32[N]"}) {
    EXPECT_TRUE(FastMatchesReference(format("input a float32{}; return MatMul(a, b)", shapes), "xnnpack/matmul"));
  }
}

TEST(PoolKernel, MatchesEveryGeometry) {
  for (const char* pool : {"MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, "}) {
    for (const char* window : {"kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]",
                               "kernel_shape=[3,2], strides=[2,3], ceil_mode=1, pads=[1,0,1,1]",
                               "kernel_shape=[2,2], dilations=[2,3], pads=[1,1,1,1]",
                               "kernel_shape=[1,1], strides=[2,2]", "kernel_shape=[4,5], auto_pad='SAME_LOWER'"}) {
      EXPECT_TRUE(FastMatchesReference(format("opset 19; input x float32[2,19,H,W]; return {}{}>(x)", pool, window),
                                       "vector/pool"));
      // Short rows go channels-last, and tall planes in bands.
      for (const char* shape : {"[2,19,8,9]", "[1,3,9,12]", "[1,2,90,67]"})
        EXPECT_TRUE(GuardedMatchesReference(format("opset 19; input x float32{}; return {}{}>(x)", shape, pool, window),
                                            {"vector/pool"}));
    }
    for (const auto& [shape, window] :
         {std::pair("[2,2,4,5,21]", "kernel_shape=[3,2,3], pads=[1,0,1,1,1,1], strides=[1,2,2]"),
          {"[1,3,5,99]", "kernel_shape=[2,20], strides=[1,17], pads=[0,3,0,9]"},
          {"[1,2,50]", "kernel_shape=[4], strides=[3], ceil_mode=1"}}) {
      EXPECT_TRUE(
          GuardedMatchesReference(format("input x float32{}; return {}{}>(x)", shape, pool, window), {"vector/pool"}));
    }
    EXPECT_TRUE(FastMatchesReference(format("input x float32[1,3,T]; return {}kernel_shape=[3], pads=[1,1]>(x)", pool),
                                     "vector/pool"));
  }
}

TEST(RecurrentKernel, MatchesEveryCellAndDirection) {
  struct Cell {
    const char* start;
    int gates;
    const char* outputs;
  };
  for (const Cell& cell : {Cell{"RNN<", 1, "y, h"}, Cell{"GRU<", 3, "y, h"},
                           Cell{"GRU<linear_before_reset=1, ", 3, "y, h"}, Cell{"LSTM<", 4, "y, h, c"}}) {
    for (const std::string_view direction : {"forward", "reverse", "bidirectional"}) {
      for (const char* lengths : {"_", "int32[3]{5,0,2}"}) {
        const int count = direction == "bidirectional" ? 2 : 1;
        EXPECT_TRUE(FastMatchesReference(
            format("input x float32[T,3,4]; input s float32[{0},3,9]; {1} = {2}direction='{3}', hidden_size=9>(x, "
                   "float32[{0},{4},4], float32[{0},{4},9], "
                   "float32[{0},{5}], {6}, s); return {1}",
                   count, cell.outputs, cell.start, direction, 9 * cell.gates, 18 * cell.gates, lengths),
            "xnnpack/recurrent"));
      }
    }
  }
}

}  // namespace
}  // namespace edgeinfer
