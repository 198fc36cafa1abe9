// Each fusion on what it takes, and on a near miss per condition.
#include "transforms/saved.h"

namespace edgeinfer {
namespace {

const std::string kImage = "input x float32[N,4,4,4];";
const std::string kRows = "input x float32[N,4];";
const std::string kStatistics = ", float32[4], float32[4], float32[4], float32[4]{0.5,2})";

TEST(AffineFusions, FoldIntoEveryLinearLayer) {
  for (const auto& [layer, type] : {std::pair("Conv<group=2>(x, float32[4,2,3,3], float32[4])", "Conv"),
                                    {"ConvTranspose<group=2>(x, float32[4,2,2,2])", "ConvTranspose"}}) {
    EXPECT_TRUE(Rewrites("fuse-batch-norm",
                         fmt::format("{} return BatchNormalization({}{}", kImage, layer, kStatistics), type));
    EXPECT_TRUE(Rewrites(
        "fuse-scale fuse-bias",
        fmt::format("{} return Div(Sub(Add(float32[1,4,1,1], Mul({}, float32[4,1,1])), 1), 3)", kImage, layer), type));
  }
  for (const char* gemm :
       {"Gemm<beta=2.0>(x, float32[4,4], float32[4])", "Gemm<transB=1, alpha=0.5>(x, float32[4,4])"}) {
    EXPECT_TRUE(Rewrites(
        "",
        fmt::format("{} return Add(Mul(BatchNormalization({}{}, float32[4]), float32[1,4])", kRows, gemm, kStatistics),
        "Gemm"));
  }
}

TEST(AffineFusions, DeclineNearMisses) {
  const std::string conv = kImage + "y = Conv(x, float32[4,4,1,1]);";
  EXPECT_TRUE(Declines("fuse-scale", conv + "return Mul(y, float32[4])", "per channel"));
  EXPECT_TRUE(Declines("fuse-scale", conv + "return Mul(y, float32[1,1,1,1,1])", "per channel"));
  EXPECT_TRUE(Declines("fuse-scale", conv + "return Div(2, y)", ""));
  EXPECT_TRUE(Declines("fuse-scale", conv + "return Div(y, 0)", "not finite"));
  EXPECT_TRUE(Declines("fuse-bias", conv + "return Add(y, float32[4,1])", "per channel"));
  EXPECT_TRUE(Declines("fuse-bias", conv + "return y, Add(y, 1)", "also read"));
  EXPECT_TRUE(Declines("fuse-bias", "input x float32[4,4]; return Add(Gemm(x, float32[4,4], float32[4,1]), float32[4])",
                       "row to row"));
  EXPECT_TRUE(
      Declines("fuse-batch-norm", conv + "return BatchNormalization<training_mode=1>(y" + kStatistics, "training"));
  EXPECT_TRUE(Declines("fuse-batch-norm", conv + "default s float32[4]{1}; return BatchNormalization(y, s, s, s, s)",
                       "parameters are not constant"));
  EXPECT_TRUE(Declines("fuse-batch-norm",
                       kImage + "default w float32[4,4,1,1]; return BatchNormalization(Conv(x, w)" + kStatistics,
                       "weights are not constant"));
}

TEST(AffineFusions, CopySharedWeightsOnlyWithinTheBudget) {
  const auto model = [](int size) {
    return fmt::format("input x float32[1,{0}]; w = float32[{0},{0}]; return Mul(Gemm(x, w), 2), Gemm<transB=1>(x, w)",
                       size);
  };
  EXPECT_TRUE(Rewrites("fuse-scale", model(8), "Gemm Gemm"));
  EXPECT_TRUE(Declines("fuse-scale", model(130), "size budget"));
}

TEST(PadIntoConv, TakesOnlySpatialZeros) {
  const auto model = [](const char* pad, const char* attributes = "pads=[1,0,0,0]") {
    return fmt::format("{} return Conv<{}>({}, float32[2,4,2,2])", kImage, attributes, pad);
  };
  EXPECT_TRUE(Rewrites("fuse-pad-into-conv", model("Pad(x, [0,0,1,2,0,0,0,3])"), "Conv"));
  EXPECT_TRUE(Declines("fuse-pad-into-conv", model("Pad(x, [0,0,1,1,0,0,1,1], 1)"), "zeros"));
  EXPECT_TRUE(Declines("fuse-pad-into-conv", model("Pad<mode='reflect'>(x, [0,0,1,1,0,0,1,1])"), "zeros"));
  EXPECT_TRUE(Declines("fuse-pad-into-conv", model("Pad(x, [0,0,-1,1,0,0,1,1])"), "crops"));
  EXPECT_TRUE(Declines("fuse-pad-into-conv", model("Pad(x, [1,0,1,1,0,0,1,1])"), "batch"));
  EXPECT_TRUE(
      Declines("fuse-pad-into-conv", model("Pad(x, [0,0,1,1,0,0,1,1])", "auto_pad='SAME_UPPER'"), "own padding"));
}

TEST(GemmFusions, TakeOnlyMatrices) {
  EXPECT_TRUE(Rewrites("fuse-matmul-add", kRows + "return Add(float32[5], MatMul(x, float32[4,5]))", "Gemm"));
  EXPECT_TRUE(Declines("fuse-matmul-add", kImage + "return Add(MatMul(x, float32[4,5]), float32[5])", "matrices"));
  EXPECT_TRUE(Declines("fuse-matmul-add", kRows + "return Add(MatMul(x, float32[4,5]), float32[2,1,5])", "enlarge"));
  EXPECT_TRUE(Declines("fuse-matmul-add", kRows + "return Add(MatMul(x, float32[4,1]), float32[5])", "enlarge"));
  EXPECT_TRUE(Declines("fuse-matmul-add", "input x int32[2,4]; return Add(MatMul(x, int32[4,5]), int32[5])", "floats"));
  EXPECT_TRUE(
      Rewrites("fuse-transpose-into-gemm", kRows + "return Gemm<transB=1>(Transpose(x), Transpose(x))", "Gemm"));
}

TEST(Clips, MergeIntoOne) {
  for (const char* chain : {"Clip(Relu(x), -1, 0.5)", "Clip(Relu(x), _, 0.5)", "Clip(Relu(x), -3, -1)",
                            "Relu(Clip(x, -0.5, 0.5))", "Clip(Clip(x, 0.7, 0.2), 0, 1)"}) {
    EXPECT_TRUE(Rewrites("fuse-clips", fmt::format("{} return {}", kRows, chain), "Clip"));
  }
  EXPECT_TRUE(Rewrites("fuse-clips", "opset 9;" + kRows + "return Clip<max=0.5>(Relu(x))", "Clip"));
  EXPECT_TRUE(Declines("fuse-clips", kRows + "input top float32[]; return Clip(Relu(x), _, top)", "not a constant"));
}

TEST(HardActivations, AreRecognizedWhereTheOpsetHasThem) {
  const std::string gate = "input v float32[N,9]; x = Mul(v, 5); g = Clip(Add(x, 3), 0, 6);";
  EXPECT_TRUE(Rewrites("fuse-hard-sigmoid", gate + "return Div(g, 6)", "Mul HardSigmoid"));
  EXPECT_TRUE(Rewrites("fuse-hard-sigmoid", kRows + "return Clip(Add(Mul(x, 2), 0.5), 0, 1)", "HardSigmoid"));
  EXPECT_TRUE(Declines("fuse-hard-sigmoid", gate + "return Div(g, 5)", "0 to 1"));
  for (const char* product : {"Div(Mul(x, g), 6)", "Mul(Div(g, 6), x)", "Mul(Mul(g, x), 0.16666667)"}) {
    EXPECT_TRUE(Rewrites("", fmt::format("{} return {}", gate, product), "Mul HardSwish"));
    EXPECT_TRUE(Rewrites("", fmt::format("opset 13; {} return {}", gate, product), "Mul HardSigmoid Mul"));
  }
  EXPECT_TRUE(Declines("fuse-hard-swish", kRows + "return Mul(x, HardSigmoid(x))", "gate is not"));
  EXPECT_TRUE(Declines("fuse-hard-swish", kRows + "return Div(Mul(x, Clip(Add(x, 3), 0, 3)), 6)", "[0, 6]"));
  EXPECT_TRUE(Declines("fuse-hard-swish", gate + "return Div(Mul(v, g), 6)", ""));
  EXPECT_TRUE(Rewrites("fuse-swish", "opset 24;" + kRows + "return Mul(Sigmoid(x), x)", "Swish"));
  EXPECT_TRUE(Declines("fuse-swish", kRows + "return Mul(Sigmoid(x), x)", "opset 24"));
}

std::string LayerNorm(int opset, const char* first_axes, const char* second_axes,
                      const char* tail = "Add(Mul(n, float32[4]), float32[4])") {
  return fmt::format(
      "opset {}; {} d = Sub(x, ReduceMean<axes={}>(x)); n = Div(d, Sqrt(Add(ReduceMean<axes={}>(Pow(d, 2)), 1e-5))); "
      "return {}",
      opset, kImage, first_axes, second_axes, tail);
}

TEST(LayerNorm, IsRecognizedOverTheLastAxes) {
  EXPECT_TRUE(Rewrites("fuse-layer-norm", LayerNorm(17, "[-1]", "[3]"), "LayerNormalization"));
  EXPECT_TRUE(
      Rewrites("fuse-layer-norm", LayerNorm(17, "[2,3]", "[-1,-2]", "Mul(n, float32[4,4])"), "LayerNormalization"));
  EXPECT_TRUE(
      Rewrites("fuse-layer-norm", LayerNorm(17, "[-1]", "[-1]", "Mul(n, float32[4,1])"), "LayerNormalization Mul"));
  EXPECT_TRUE(Declines("fuse-layer-norm", LayerNorm(17, "[1]", "[1]"), "last axes"));
  EXPECT_TRUE(Declines("fuse-layer-norm", LayerNorm(17, "[-1]", "[2,3]"), "last axes"));
  EXPECT_TRUE(Declines("fuse-layer-norm", LayerNorm(17, "[-1]", "[-1]", "n, d"), "also read"));
  EXPECT_TRUE(Declines("fuse-layer-norm", LayerNorm(16, "[-1]", "[-1]"), "opset 17"));
}

TEST(Gelu, IsRecognizedInBothForms) {
  const std::string exact = "return Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1)), 0.5)";
  EXPECT_TRUE(Rewrites("fuse-gelu", "opset 20;" + kRows + exact, "Gelu"));
  EXPECT_TRUE(Rewrites(
      "fuse-gelu",
      "opset 20;" + kRows + "return Mul(Mul(0.5, x), Add(1, Tanh(Mul(0.7978846, Add(x, Mul(0.044715, Pow(x, 3)))))))",
      "Gelu"));
  EXPECT_TRUE(Declines("fuse-gelu", "opset 20;" + kRows + "return Mul(Mul(x, Add(Erf(Div(x, 1.42)), 1)), 0.5)", ""));
  EXPECT_TRUE(Declines("fuse-gelu", kRows + exact, "opset 20"));
}

TEST(Fusions, AlwaysApplyToARun) {
  EXPECT_EQ(KernelsOf(LayerNorm(11, "[-1]", "[-1]")), "vector/layer-norm");
  EXPECT_EQ(KernelsOf("opset 11;" + kRows + "return Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1)), 0.5)"), "vector/unary");
  EXPECT_EQ(KernelsOf("opset 11;" + kRows + "return Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6)"), "vector/unary");
}

}  // namespace
}  // namespace edgeinfer
