// Scales here are powers of two. The float reference is then exact, and ties are common, so results must be equal.
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

constexpr Tolerance kExact = {};
constexpr const char* kByteTypes[] = {"int8", "uint8"};

std::string Dequantized(std::string_view type, std::string_view value, double scale = 0.125) {
  return format("DequantizeLinear({}, {}, {}[]{{37}})", value, scale, type);
}

std::string Quantized(std::string_view type, const std::string& value, double scale) {
  return format("QuantizeLinear({}, {}, {}[]{{21}})", value, scale, type);
}

TEST(QuantizeKernel, RoundsTiesToEvenAndSaturates) {
  EXPECT_EQ(Evaluated("return QuantizeLinear(float32[7]{0.5,1.5,2.5,-0.5,-1.5,300,-300}, 1, int8[]{1})"),
            (std::vector<double>{1, 3, 3, 1, -1, 127, -128}));
  for (const char* type : kByteTypes) {
    EXPECT_TRUE(
        FastMatchesReference(format("input x int8[N,67]; return {}", Quantized(type, "Mul(Cast<to=1>(x), 1.5)", 1)),
                             "vector/quantize", kExact));
    EXPECT_TRUE(FastMatchesReference(format("input x {}[N,67]; return {}", type, Dequantized(type, "x")),
                                     "vector/dequantize", kExact));
    EXPECT_TRUE(FastMatchesReference(
        format(
            "input x {0}[2,3,N,21]; return QuantizeLinear<axis=3>(DequantizeLinear(x, float32[3]{{0.5,2,1}}, {0}[3]), "
            "float32[21]{{1,4}}, {0}[21])",
            type),
        "vector/quantize", kExact));
  }
  EXPECT_TRUE(FastMatchesReference("input x float32[N,67]; y, s, z = DynamicQuantizeLinear(x); return y, s, z",
                                   "vector/dynamic-quantize", kExact));
}

TEST(QuantizeKernel, DividesRatherThanMultiplyingByAReciprocal) {
  const std::string halves = "input x int8[N,67]; input s float32[]; ties = Mul(Add(Cast<to=1>(x), 0.5), s);";
  EXPECT_TRUE(FastMatchesReference(halves + "return QuantizeLinear(ties, s, int8[]{0}), Div(ties, s)",
                                   "vector/quantize", kExact));
}

TEST(QuantizeKernel, SaturatesInfinitiesAndTakesExtremeScales) {
  for (const char* scale : {"0.1", "3e-30", "7e30"}) {
    for (const char* x : {"Div(x, 0)", "Mul(x, 3e38)", "Mul(x, 1e-28)", "Mul(x, 5e32)"}) {
      EXPECT_TRUE(
          FastMatchesReference(format("input x float32[N,67]; return QuantizeLinear({}, {}, uint8[]{{7}})", x, scale),
                               "vector/quantize", kExact));
    }
  }
}

TEST(Int8Conv, MatchesInQdqForm) {
  for (const char* type : kByteTypes) {
    for (const int channels : {1, 5, 17}) {
      const std::string input = format("input x {}[2,{},H,W]; real = {};", type, channels, Dequantized(type, "x"));
      const std::string weights =
          format("DequantizeLinear<axis=0>(int8[6,{},3,3], float32[6]{{0.25,0.125}}), DequantizeLinear(int32[6], 4)",
                 channels);
      EXPECT_TRUE(FastMatchesReference(
          format("{} return {}", input, Quantized(type, format("Conv<pads=[1,0,1,2]>(real, {})", weights), 8)),
          "conv-int8", kExact));
      const std::string depthwise = format(
          "Relu(Conv<group={0}, auto_pad='SAME_LOWER', strides=[2,2]>(real, DequantizeLinear(int8[{0},1,3,3], 0.25)))",
          channels);
      EXPECT_TRUE(FastMatchesReference(format("{} return {}", input, Quantized(type, depthwise, 4)),
                                       channels == 1 ? "-int8" : "depthwise-int8", kExact));
    }
  }
}

TEST(Int8Conv, MatchesInOperatorFormWithAnyZeroPoint) {
  const auto conv = [](const char* weights, const char* zero_point) {
    return format(
        "input x uint8[1,5,H,W]; return QLinearConv<pads=[1,1,1,1]>(x, 0.125, uint8[]{{99}}, {}[7,5,3,3], 0.25, "
        "{}[]{{{}}}, 8, uint8[]{{3}}, int32[7])",
        weights, weights, zero_point);
  };
  EXPECT_TRUE(FastMatchesReference(conv("int8", "0"), "conv-int8", kExact));
  EXPECT_TRUE(FastMatchesReference(conv("uint8", "128"), "conv-int8", kExact));
  EXPECT_TRUE(FastMatchesReference(conv("uint8", "77"), "tiles/matmul-int8", kExact));
}

TEST(Int8Dense, MatchesInBothForms) {
  const std::string gemm = format(
      "Gemm<transB=1>({}, DequantizeLinear<axis=0>(int8[19,13], float32[19]{{0.25,0.5}}), DequantizeLinear(int32[19], "
      "4))",
      Dequantized("uint8", "x"));
  EXPECT_TRUE(FastMatchesReference("input x uint8[N,13]; return " + Quantized("uint8", gemm, 8), "dense-int8", kExact));
  EXPECT_TRUE(FastMatchesReference("input x uint8[N,13]; return " + gemm, "matmul-int", kExact));
  EXPECT_TRUE(FastMatchesReference(
      "input x int8[2,N,13]; return QLinearMatMul(x, 0.5, int8[]{-3}, int8[13,9], 0.25, int8[]{0}, 32, int8[]{5})",
      "dense-int8", kExact));
}

TEST(IntegerKernels, MatchAroundTileSizes) {
  for (const int size : {1, 3, 8, 17, 35}) {
    const auto conv = [&](const std::string& attributes, const std::string& weights) {
      return format("input x uint8[2,{},5,6]; input z uint8[]; return ConvInteger<{}>(x, {}, z, {}[]{{9}})", size,
                    attributes, weights, weights.substr(0, weights.find('[')));
    };
    EXPECT_TRUE(FastMatchesReference(
        conv("pads=[1,0,2,1], dilations=[1,2]", format("uint8[{},{},2,3]", size + 2, size)), "tiles/matmul-int8"));
    EXPECT_TRUE(FastMatchesReference(conv("pads=[0,1,0,0]", format("int8[33,{},1,1]", size)), "tiles/matmul-int8"));
    EXPECT_TRUE(FastMatchesReference(conv(format("group={}, strides=[2,1]", size), format("int8[{},1,3,3]", 2 * size)),
                                     size == 1 ? "tiles/matmul-int8" : "vector/conv-int16"));
    EXPECT_TRUE(FastMatchesReference(
        conv(format("group={}, pads=[1,1,1,1], strides=[1,2]", size), format("uint8[{},1,3,3]", size)),
        size == 1 ? "tiles/matmul-int8" : "vector/depthwise-int16"));
    EXPECT_TRUE(FastMatchesReference(
        format("input x uint8[N,{0}]; return MatMulInteger(x, int8[{0},{1}], uint8[]{{200}}, int8[{1}])", size,
               size + 30),
        "matmul-int"));
    EXPECT_TRUE(FastMatchesReference(
        format("input a int8[2,N,{0}]; input b uint8[2,{0},N]; input z uint8[]; return MatMulInteger(a, b, _, z)",
               size),
        "matmul-int"));
  }
  EXPECT_TRUE(FastMatchesReference(
      "input x uint8[1,12,20,20]; return ConvInteger<group=2>(x, int8[38,6,3,3]), MatMulInteger(x, int8[20,70])",
      "vector/conv-int16"));
}

TEST(Int8Operators, StayInEightBits) {
  for (const char* type : kByteTypes) {
    const std::string inputs = format("input x {0}[1,19,H,W]; input y {0}[19,1,1]; a = {1}; b = {2};", type,
                                      Dequantized(type, "x"), Dequantized(type, "y", 0.25));
    const auto check = [&](const char* real, double scale, const char* kernel) {
      const std::string text = format("{} return {}", inputs, Quantized(type, real, scale));
      EXPECT_TRUE(FastMatchesReference(text, kernel, kExact));
      EXPECT_EQ(KernelsOf(text).find("quantize"), std::string::npos) << text;
    };
    for (const char* real : {"Add(a, b)", "Sub(b, a)", "Mul(a, b)", "Add(a, a)"})
      check(real, 0.5, "vector/arithmetic-int8");
    check("AveragePool<kernel_shape=[2,2], pads=[1,0,0,1]>(a)", 0.125, "vector/pool-int8");
    check("MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(a)", 0.125, "vector/pool-int8");
    check("GlobalAveragePool(Slice(a, [0,0], [2,2], [2,3]))", 0.125, "vector/pool-int8");
    check("Sigmoid(a)", 0.0078125, "table/lookup-int8");
    check("Concat<axis=1>(a, Transpose<perm=[0,1,3,2]>(a))", 0.25, "copy/concat");
  }
}

}  // namespace
}  // namespace edgeinfer
