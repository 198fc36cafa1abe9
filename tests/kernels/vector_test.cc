// Our own element-wise, reducing and copying kernels against the reference ones.
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "guarded_run.h"
#include "kernels/platform/cpu.h"
#include "kernels/platform/loop_choice.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

// Every operator that has a unary loop, and the other ways to reach one.
std::vector<std::string> UnaryCalls() {
  std::vector<std::string> calls = {"Relu(x)",
                                    "Clip(x, -0.5, 2)",
                                    "LeakyRelu<alpha=0.3>(x)",
                                    "Elu<alpha=0.7>(x)",
                                    "HardSigmoid<alpha=0.3, beta=0.4>(x)",
                                    "Swish<alpha=1.5>(x)",
                                    "Gelu<approximate='tanh'>(x)",
                                    "Pow(x, 2)",
                                    "Pow(x, 3)"};
  for (const UnaryLoop& loop : std::span(BestLoops().unary, BestLoops().unary_count)) {
    if (std::isupper(loop.name[0]) != 0) calls.push_back(format("{}(x)", loop.name));
  }
  return calls;
}

TEST(Cpu, IsTheCoreThatIsEmulated) {
  const char* core = std::getenv("EDGEINFER_EMULATED_CORE");
  ASSERT_TRUE(CpuIsKnown());
  if (core != nullptr) {
    EXPECT_STRCASEEQ(CoreName().c_str(), core);
  }
}

TEST(UnaryKernel, MatchesAtAwkwardSizes) {
  for (const std::string& call : UnaryCalls()) {
    for (const int size : {1, 7, 67})
      EXPECT_TRUE(FastMatchesReference(format("opset 24; input x float32[{}]; return {}", size, call), "vector/unary"));
  }
}

TEST(UnaryKernel, IsAccurateOverTheWholeRangeAndAtSpecialValues) {
  std::vector<float> values = {0, INFINITY, -INFINITY, NAN, 88, -87};
  for (int step = -300; step < 280; ++step)
    values.insert(values.end(),
                  {std::pow(1.04F, static_cast<float>(step)), -std::pow(1.04F, static_cast<float>(step))});
  for (const Loops& loops : UsableLoops()) {
    for (const std::string& call : UnaryCalls()) {
      OverrideLoops(&loops);
      const ModelSource source = SourceOf(format("opset 24; input x float32[N]; return {}", call));
      Session fast(source);
      Session reference(source, AtLevel(EI_LEVEL_NONE));
      OverrideLoops(nullptr);
      for (const size_t count : {values.size(), values.size() - 200}) {
        EXPECT_TRUE(SameOutputs(fast, reference, {Tensor::FromFloats({values.data(), count})},
                                {.relative = 4e-6, .absolute = 4e-7}))
            << call << " " << loops.instruction_set;
      }
    }
  }
}

TEST(BroadcastKernel, MatchesEveryOperatorAndType) {
  for (const std::string_view type : {"float32", "float64", "uint8", "int32", "int64"}) {
    for (const char* op :
         {"Add", "Sub", "Mul", "Min", "Max", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}) {
      EXPECT_TRUE(FastMatchesReference(
          format("input a {0}[3,37]; input b {0}[3,1]; return {1}(a, b), {1}(b, a), {1}(a, Slice(a, [1], [2]))", type,
                 op),
          "vector/broadcast"));
    }
    EXPECT_TRUE(FastMatchesReference(format("input c bool[3,37]; input d bool[3,1]; input a {0}[37]; input b {0}[]; "
                                            "return Where(And(c, d), a, b), Where(Or(c, d), b, a), Where(d, a, b)",
                                            type),
                                     "vector/broadcast"));
  }
}

TEST(BroadcastKernel, MatchesEveryPairOfShapes) {
  for (const char* a : {"[]", "[1]", "[19]", "[3,1]", "[2,1,19]", "[2,3,1]", "[2,3,19]", "[5,1,1,1,1,1,1,1]"}) {
    for (const char* b : {"[]", "[3,19]", "[2,1,1]"}) {
      EXPECT_TRUE(FastMatchesReference(
          format("input a float32{}; input b float32{}; return Div(a, b), Relu(Add(b, a)), Sum(a, b, a)", a, b),
          "vector/broadcast"));
    }
  }
  EXPECT_TRUE(FastMatchesReference(
      "input a float32[50,3,201]; input b float32[3,1]; return PRelu(Mul(a, a), b), PRelu(a, b)", "vector/broadcast"));
}

TEST(BroadcastKernel, MatchesForBitsPowersAndRemainders) {
  const auto check = [](const char* type, const char* calls, const Tolerance& tolerance = {}) {
    EXPECT_TRUE(FastMatchesReference(format("opset 18; input a {0}[3,67]; input b {0}[3,1]; return {1}", type, calls),
                                     "vector/", tolerance));
  };
  for (const char* type : {"uint8", "int32", "int64"})
    check(type, "BitwiseAnd(a, b), BitwiseOr(b, a), BitwiseXor(a, a)");
  for (const char* type : {"int32", "int64"})
    check(type, "Abs(Sub(a, b)), Neg(a), Sign(Sub(a, b)), Clip(a, _, ReduceMax<keepdims=0>(b))");
  check("uint8",
        "BitShift<direction='LEFT'>(a, uint8[67]{0,1,7,8,200}), BitShift<direction='RIGHT'>(b, uint8[67]{0,3,9,64})");
  check("bool", "Xor(a, b), Equal(b, a), Not(a), Where(a, b, Not(a))");
  check("float32", "Pow(Abs(a), b), Pow(Abs(b), a), Pow(a, 5)", kFloatNoise);
  check("float32",
        "Mod<fmod=1>(Mul(a, 1000), b), Mod<fmod=1>(Mul(a, 1e12), b), Mod<fmod=1>(b, Div(a, 0)), Mod<fmod=1>(a, 0)");
  check("float32", "Clip(a, ReduceMin<keepdims=0>(b)), Clip(a, ReduceMax<keepdims=0>(b), ReduceMin<keepdims=0>(b))");
  check("float32",
        "IsNaN(Sqrt(a)), IsInf(Div(a, Relu(b))), IsInf<detect_negative=0>(Div(a, 0)), IsInf<detect_positive=0>(Div(a, "
        "0))");
}

TEST(CastKernel, MatchesEveryPair) {
  for (const char* from : {"uint8", "int8", "int32", "int64", "bool", "float32", "float64"}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input x {}[37]; return Cast<to=1>(x), Cast<to=2>(x), Cast<to=3>(x), Cast<to=6>(x), Cast<to=7>(x), "
               "Cast<to=9>(x), Cast<to=11>(x)",
               from),
        "vector/cast", {}));
  }
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[67]; y = Div(x, float32[67]{0.001,1e-9,1e-12,1e-30,0}); return Cast<to=2>(y), Cast<to=6>(y), "
      "Cast<to=7>(y), Cast<to=7>(Sub(y, y)), Cast<to=3>(Mul(x, 999))",
      "vector/cast", {}));
  EXPECT_TRUE(FastMatchesReference("input x float32[37]; return Cast<to=1>(Cast<to=10>(x)), Cast<to=9>(Relu(x))",
                                   "xnnpack/cast", {}));
}

TEST(SoftmaxKernel, CutsLongRowsIntoStrips) {
  for (const char* op : {"Softmax", "LogSoftmax"})
    EXPECT_TRUE(FastMatchesReference(fmt::format("input x float32[2,3,1100]; return {}<axis=1>(x)", op), "softmax"));
}

TEST(SoftmaxKernel, MatchesAlongEachAxis) {
  for (const char* op : {"Softmax", "LogSoftmax"}) {
    for (const int length : {1, 2, 7, 33, 300, 700, 1100}) {
      EXPECT_TRUE(FastMatchesReference(
          format("input x float32[3,2,{1}]; y = Mul(x, 90); return {0}(y), {0}<axis=0>(y), {0}<axis=1>(y)", op, length),
          "vector/softmax"));
    }
    EXPECT_TRUE(FastMatchesReference(format("opset 11; input x float32[2,N,3]; return {}(x)", op), "vector/softmax"));
  }
}

TEST(NormalizationKernels, MatchAtAwkwardSizes) {
  for (const int size : {3, 16, 67}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input x float32[N,{0}]; return LayerNormalization(x, float32[{0}], float32[{0}])", size),
        "vector/layer-norm"));
    EXPECT_TRUE(FastMatchesReference(
        format("opset 23; input x float32[N,2,{0}]; return RMSNormalization<axis=1>(x, float32[2,{0}])", size),
        "vector/layer-norm"));
    EXPECT_TRUE(FastMatchesReference(format("opset 21; input x float32[2,{0},N,3]; return "
                                            "GroupNormalization<num_groups=2>(x, float32[{0}], float32[{0}])",
                                            2 * size),
                                     "vector/group-norm"));
  }
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[N,3,5]; return BatchNormalization(x, float32[3], float32[3], float32[3], float32[3]{0.5,1,2})",
      "vector/batch-norm"));
}

TEST(NormalizationKernels, MatchInEitherLayoutAndInSeveralPieces) {
  for (const char* x : {"Add(x, 9)", "Add(Transpose<perm=[0,3,1,2]>(Reshape(x, [2,70,61,6])), 9)"}) {
    for (const char* norm : {"InstanceNormalization({}, float32[6], float32[6])",
                             "GroupNormalization<num_groups=2>({}, float32[6], float32[6])",
                             "BatchNormalization({}, float32[6], float32[6], float32[6], float32[6]{{0.5,2}})"}) {
      EXPECT_TRUE(GuardedMatchesReference(
          "opset 21; input x float32[2,6,70,61]; return " + format(fmt::runtime(norm), x), {"-norm"}));
    }
  }
}

TEST(CopyKernels, MoveFewPlanesAndPadManyRows) {
  for (const char* type : {"uint8", "float32", "int64"}) {
    for (const int planes : {2, 3, 4, 5}) {
      for (const char* call : {"Transpose<perm=[0,2,1]>(x)", "Transpose<perm=[0,2,1]>(Reshape(x, [2,-1,300]))",
                               "Expand(Unsqueeze(x, [3]), [1,1,1,37])", "Pad(x, [0,1,2,0,0,1])",
                               "Pad<mode='reflect'>(x, [1,-2,1,0,3,1])"}) {
        EXPECT_TRUE(FastMatchesReference(format("input x {}[2,300,{}]; return {}", type, planes, call),
                                         planes < 5 ? "copy/" : "", {}));
      }
    }
  }
}

TEST(CopyKernels, MatchForEveryElementSize) {
  for (const char* type : {"uint8", "int16", "float32", "int64"}) {
    for (const char* call :
         {"Transpose<perm=[2,0,1]>(x)", "Transpose<perm=[1,0,2]>(x)", "Slice(x, [-1,1], [-100,100], [2,1], [-2,1])",
          "Slice(x, [1], [4], [1])", "Expand(Slice(x, [0], [1], [1]), [2,1,4,1])", "Tile(x, [2,1,3])",
          "Concat<axis=2>(x, Slice(x, [0], [1], [2]), x)", "Concat<axis=0>(x, x)",
          "Gather<axis=1>(x, int64[2,2]{0,-1,3,3})", "Gather<axis=2>(x, int32[]{5})",
          "Pad<mode='reflect'>(x, [0,2,3,1,0,9])", "Pad<mode='edge'>(x, [0,-1,2,0,2,-3])",
          "Pad<mode='wrap'>(x, [1,7,0,0,1,0])", "Resize(x, _, float32[3]{1,2.5,0.6})",
          "ScatterND(x, int64[3,2]{0,1,0,2,-1,0}, Slice(Gather(x, int64[]{0}), [0], [3]))"}) {
      EXPECT_TRUE(FastMatchesReference(format("opset 19; input x {}[3,N,11]; return {}", type, call), "", {}));
    }
    EXPECT_TRUE(FastMatchesReference(format("input x {0}[3,N,11]; a, b, c = Split<axis=2>(x, [4,0,7]); return a, b, c, "
                                            "Pad(x, [1,0,2,0,1,-1], {0}[]{{3}})",
                                            type),
                                     "copy/pad", {}));
  }
  EXPECT_TRUE(FastMatchesReference(
      "input x float32[40,33,35]; return Transpose<perm=[0,2,1]>(x), Transpose<perm=[1,0,2]>(x), Concat<axis=1>(x, x)",
      "xnnpack/transpose", {}));
}

TEST(ResizeKernel, MatchesEveryMode) {
  for (const char* mode : {"'linear'", "'cubic', exclude_outside=1", "'linear', antialias=1", "'cubic', antialias=1",
                           "'nearest', nearest_mode='ceil'"}) {
    for (const char* coordinates : {"half_pixel", "align_corners", "asymmetric"}) {
      EXPECT_TRUE(FastMatchesReference(format("opset 19; input x float32[1,3,H,W]; return Resize<mode={}, "
                                              "coordinate_transformation_mode='{}'>(x, _, _, [1,2,13,3])",
                                              mode, coordinates),
                                       "vector/resize"));
    }
  }
}

TEST(ResizeKernel, MatchesForBytesAndLongRows) {
  for (const char* type : {"uint8", "int8"}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input x {}[1,6,8,3]; return Resize<mode='cubic'>(x, _, _, [1,3,4,3])", type), "vector/resize", {}));
  }
  EXPECT_TRUE(GuardedMatchesReference(
      "input x float32[2,9,1500,2]; return Resize<mode='linear'>(x, _, _, [2,5,2111,2])", {"vector/resize"}));
}

}  // namespace
}  // namespace edgeinfer
