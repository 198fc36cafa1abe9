// Every micro-kernel, at each size around its tile's, between guard pages.
#include "guarded_run.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/platform/cpu.h"

namespace edgeinfer {
namespace {

using fmt::format;

class TileKernels : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (is_half() && !HasHalfArithmetic()) GTEST_SKIP() << "this process has no float16 arithmetic";
  }

  static bool is_half() { return GetParam(); }

  static testing::AssertionResult Matches(const std::string& text, std::string_view kernel) {
    return GuardedMatchesReference(text, {kernel, {.half_precision = is_half()}, is_half() ? 2e-2 : 2e-5});
  }
};

INSTANTIATE_TEST_SUITE_P(Each, TileKernels, testing::Bool(),
                         [](const auto& info) { return info.param ? "Float16" : "Float32"; });

TEST_P(TileKernels, MultiplyEveryShapeOfTile) {
  int depth = 0;
  for (const int columns : {1, 3, 4, 6, 9, 15, 16, 23, 32, 47, 64, 70}) {
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 17}) {
      depth = depth % 19 + 1;
      EXPECT_TRUE(Matches(
          format("input x float32[{0},{1}]; input r float32[{0},{2}]; return Clip(Add(Gemm<transB={3}>(x, "
                 "float32[{4},{5}], float32[{2}]), r), -1, 1.5)",
                 rows, depth, columns, rows % 2, rows % 2 == 1 ? columns : depth, rows % 2 == 1 ? depth : columns),
          "tiles/"));
    }
  }
}

TEST_P(TileKernels, MultiplyInPassesAndBlocks) {
  EXPECT_TRUE(Matches(
      "input x float32[7,1100]; input r float32[7,21]; return Relu(Add(MatMul(x, float32[1100,21]), r))", "dense"));
  EXPECT_TRUE(Matches("input x float32[2,500]; return Tanh(Mul(MatMul(x, float32[500,601]), 0.1))", "dense"));
  EXPECT_TRUE(Matches("input x float32[1,650,5]; return HardSwish(MatMul(x, float32[5,19]))", "dense"));
  EXPECT_TRUE(Matches(
      "input x float32[1,90,5,6]; return Relu(Conv<strides=[2,1], pads=[1,1,1,1]>(x, float32[9,90,3,3]))", "conv"));
}

TEST_P(TileKernels, GatherEveryKindOfWindow) {
  for (const char* form :
       {"<strides=[2,3], pads=[3,0,1,4]>(x, float32[5,6,3,2])",
        "<dilations=[2,3], pads=[2,2,2,2]>(x, float32[9,6,2,3])",
        "<group=2, pads=[0,1,0,1]>(x, float32[50,3,1,3], float32[50])", "<group=3>(x, float32[15,2,1,1])",
        "<strides=[2,2]>(x, float32[7,6,1,1])", "<pads=[9,0,9,12]>(x, float32[3,6,2,2])", "(x, float32[4,6,7,9])"})
    EXPECT_TRUE(Matches(format("input x float32[2,6,7,9]; return Conv{}", form), "conv"));
}

TEST_P(TileKernels, ReadPlanesInTheFirstLayer) {
  for (const int channels : {2, 3, 4})
    EXPECT_TRUE(
        Matches(format("input x float32[2,{0},9,37]; return Conv(x, float32[5,{0},3,3])", channels), "to-nhwc+"));
}

TEST_P(TileKernels, SlideDepthwiseOverEveryWidth) {
  int channels = 5;
  for (const auto& [taps, stride] : {std::pair(3, 1), {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
    for (const int width : {1, 2, 3, 6, 8, 13, 16, 23}) {
      channels = channels % 17 + 5;
      const int left = width % 3 == 0 && width >= taps ? 0 : taps / 2;
      EXPECT_TRUE(Matches(format("input x float32[2,{0},4,{1}]; return Relu(Conv<group={0}, strides=[{3},{3}], "
                                 "pads=[{4},{5},{2},{4}]>(x, float32[{0},1,{2},{2}], float32[{0}]))",
                                 channels, width, taps, stride, taps / 2, left),
                          "depthwise"));
    }
  }
}

TEST_P(TileKernels, FinishWinogradTiles) {
  const auto layer = [](int inputs, int outputs, const char* sizes, const char* pads) {
    return format("input x float32[2,{0},{2}]; y = Conv<pads=[{3}]>(x, float32[{1},{0},3,3], float32[{1}]);", inputs,
                  outputs, sizes, pads);
  };
  EXPECT_TRUE(Matches(layer(33, 35, "11,15", "1,1,1,1") +
                          "input r float32[2,35,11,15]; return Relu(Add(y, Conv(r, float32[35,35,1,1])))",
                      "winograd"));
  EXPECT_TRUE(Matches(
      layer(35, 35, "11,15", "1,1,1,1") + "z = Conv<pads=[1,1,1,1]>(y, float32[35,35,3,3]); return Relu(Add(z, y))",
      "winograd"));
  EXPECT_TRUE(Matches(layer(41, 37, "14,9", "0,2,0,1") + "return LeakyRelu(y)", "winograd"));
  EXPECT_TRUE(Matches(layer(47, 70, "2,21", "1,1,1,1") + "return y", "conv"));
}

TEST_P(TileKernels, PoolAndCombineAnyNumberOfChannels) {
  for (const int channels : {9, 21, 75}) {
    const std::string y = format("input x float32[2,5,7,8]; y = Conv(x, float32[{},5,1,1]);", channels);
    EXPECT_TRUE(
        Matches(y + "return MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,2,0,1], ceil_mode=1>(y)", "max-pool"));
    EXPECT_TRUE(Matches(format("{} return PRelu(y, float32[{},1,1])", y, channels), "prelu"));
    EXPECT_TRUE(Matches(y + "return Add(Mul(Sigmoid(y), Tanh(y)), y)", "mul+add"));
    EXPECT_TRUE(
        Matches(format("{} return Conv(Mul(y, GlobalAveragePool(y)), float32[3,{},1,1])", y, channels), "mul+conv"));
  }
}

// Scales are powers of two, so the reference is exact. A random weight may be -128, which has a loop of its own.
class Int8Tiles : public testing::Test {
 protected:
  static std::string Weights(const std::string& shape) {
    return format("DequantizeLinear(Max(int8[{}], int8[]{{-127}}), 0.25)", shape);
  }
  static std::string Real(const std::string& value) {
    return format("DequantizeLinear({}, 0.125, int8[]{{37}})", value);
  }
  static std::string Quantized(const std::string& value, int scale) {
    return format("QuantizeLinear({}, {}, int8[]{{-21}})", value, scale);
  }
  static testing::AssertionResult Matches(const std::string& text, std::string_view kernel) {
    return GuardedMatchesReference(text, {.kernel = kernel, .tolerance = 0});
  }
};

TEST_F(Int8Tiles, MultiplyEveryShapeOfTile) {
  int depth = 0;
  for (const int columns : {1, 4, 7, 8, 11, 15, 16, 19, 38, 48, 61, 96}) {
    for (const int rows : {1, 2, 3, 4, 5, 13}) {
      depth = (depth + 6) % 50 + 1;
      const std::string product = format("Gemm({}, {}, DequantizeLinear(int32[{}], 4))", Real("x"),
                                         Weights(format("{},{}", depth, columns)), columns);
      EXPECT_TRUE(
          Matches(format("input x int8[{},{}]; return {}", rows, depth, Quantized(product, 8)), "tiles/dense-int8"));
    }
  }
}

TEST_F(Int8Tiles, HoldTheLargestProducts) {
  for (const char* weight : {"127", "-127", "-128"}) {
    EXPECT_TRUE(Matches(
        format("input u int8[3,64]; x = Min(u, int8[]{{-128}}); return {}",
               Quantized(format("MatMul({}, DequantizeLinear(int8[64,9]{{{}}}, 0.25))", Real("x"), weight), 512)),
        "tiles/dense-int8"));
  }
}

TEST_F(Int8Tiles, GiveExactSumsForAnyZeroPoints) {
  for (const int size : {1, 3, 6, 17, 37}) {
    EXPECT_TRUE(Matches(
        format("input x uint8[2,{0},21]; return MatMulInteger(x, Max(int8[21,{0}], int8[]{{-127}}), uint8[]{{200}})",
               size),
        "tiles/matmul-int8"));
    EXPECT_TRUE(Matches(format("input x int8[5,{0}]; input z int8[]; return MatMulInteger(x, Max(uint8[{0},22], "
                               "uint8[]{{1}}), z, uint8[22])",
                               size),
                        "tiles/matmul-int8"));
    EXPECT_TRUE(Matches(
        format("input x uint8[1,{0},3,4]; return ConvInteger(x, Max(uint8[9,{0},1,1], uint8[]{{1}}), _, uint8[]{{77}})",
               size),
        "tiles/matmul-int8"));
  }
  for (const char* conv : {"x uint8[2,21,30,19]; return ConvInteger<pads=[1,2,0,1], strides=[1,2]>(x, "
                           "uint8[19,21,3,3], uint8[]{9}, uint8[19])",
                           "x int8[1,3,3,4,5]; return ConvInteger<pads=[1,1,1,1,1,1]>(x, int8[5,3,2,3,3], int8[]{-9})"})
    EXPECT_TRUE(Matches(format("input {}", conv), "tiles/matmul-int8"));
  EXPECT_TRUE(
      Matches("input x uint8[60,300]; return MatMulInteger(x, uint8[300,50], uint8[]{3}, uint8[]{250})", "matmul-int"));
}

TEST_F(Int8Tiles, PadWithTheZeroPoint) {
  int channels = 5;
  for (const auto& [taps, stride] : {std::pair(3, 1), {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
    for (const int width : {1, 3, 6, 16, 23}) {
      channels = channels % 17 + 5;
      for (const int groups : {1, channels}) {
        const std::string conv =
            format("Conv<group={0}, strides=[{1},{1}], pads=[{2},{2},{2},{2}]>({3}, {4})", groups, stride, taps / 2,
                   Real("x"), Weights(format("{0},{1},{2},{2}", channels, channels / groups, taps)));
        EXPECT_TRUE(Matches(format("input x int8[2,{},3,{}]; return {}", channels, width, Quantized(conv, 8)),
                            groups == 1 ? "tiles/conv-int8" : "tiles/depthwise-int8"));
      }
    }
  }
}

TEST_F(Int8Tiles, PoolAndAddInAChain) {
  for (const int channels : {7, 40, 150}) {
    const std::string y = Quantized(format("Conv({}, {})", Real("x"), Weights(format("{},3,1,1", channels))), 8);
    EXPECT_TRUE(
        Matches(format("input x int8[1,3,6,7]; y = {}; top = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(y); return {}",
                       y, Quantized(format("Add({}, {})", Real("y"), Real("top")), 1)),
                "conv-int8+max-pool+add-int8"));
  }
}

}  // namespace
}  // namespace edgeinfer
