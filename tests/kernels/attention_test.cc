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

TEST(AttentionKernel, LeavesNearMissesAlone) {
  const std::string inputs = "input q float32[2,6,6]; input k float32[2,6,6]; s = MatMul(q, k);";
  for (const char* rest :
       {"return MatMul(Softmax<axis=1>(s), k)", "return MatMul(k, Softmax(s))",
        "p = Softmax(s); return MatMul(p, k), p", "return MatMul(Softmax(s), k), s",
        "return MatMul(Softmax(Div(3, Add(s, 9))), k)", "return MatMul(LogSoftmax(s), k)",
        "return MatMul(Softmax(Mul(s, float32[6])), k)", "return MatMul(Softmax(Add(s, float32[6,1])), k)",
        "return MatMul(Softmax(Relu(Add(s, q))), k)"}) {
    EXPECT_EQ(KernelsOf(inputs + rest).find("attention"), std::string::npos) << rest;
    EXPECT_TRUE(FastMatchesReference(inputs + rest, "xnnpack/matmul"));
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

TEST(AttentionOperator, GivesZerosToAQueryThatSeesNoKey) {
  const std::string values = "opset 23; v = float32[1,1,2,1]{3,5}; z = float32[1,1,2,1]{0};";
  for (const char* attributes : {"scale=1.0", "softcap=2.0"}) {
    EXPECT_EQ(Evaluated(format("{} return Attention<{}>(z, z, v, bool[2,2]{{0,0,0,1}})", values, attributes)),
              (std::vector<double>{0, 5}));
  }
  EXPECT_EQ(Evaluated(values + "return Attention<is_causal=1>(z, z, v, bool[2]{0,1})"), (std::vector<double>{0, 5}));
  const std::string heads = "opset 23; input q float32[2,4,N,8]; input k float32[2,2,N,8]; input m float32[N,N];";
  for (const char* call : {"Attention(q, k, k, Greater(m, 0.7))", "Attention<is_causal=1>(q, k, k, Greater(m, 0.2))",
                           "Attention(q, k, k, Log(Relu(Sub(m, 0.7))))", "Attention(q, k, k, bool[2,1,1,2]{0,0,1,0})"})
    EXPECT_TRUE(FastMatchesReference(format("{} return {}", heads, call), "tiles/attention"));
}

TEST(AttentionOperator, EndsTheCausalMaskAtTheLastFilledKey) {
  const auto attend = [](int filled) {
    return Evaluated(
        format("opset 24; v = Div(float32[1,1,4,1]{{2,4,6,0}}, float32[4,1]{{1,1,1,0}});"
               "return Attention<is_causal=1>(float32[1,1,2,1]{{0}}, v, v, _, _, _, [{}])",
               filled));
  };
  EXPECT_EQ(attend(3), (std::vector<double>{3, 4}));
  EXPECT_EQ(attend(1), (std::vector<double>{0, 2}));
  EXPECT_EQ(attend(0), (std::vector<double>{0, 0}));
}

}  // namespace
}  // namespace edgeinfer
