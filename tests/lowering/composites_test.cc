// Operators that are spelled out in others with fast kernels.
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(SpellsOut, TheNorms) {
  for (const char* call :
       {"ReduceL1(x, [1])", "ReduceL2<keepdims=0>(x, [-1])", "ReduceSumSquare(x, [0])", "LpNormalization(x)"}) {
    EXPECT_TRUE(FastMatchesReference(format("opset 18; input x float32[N,37]; return {}", call), "vector/reduce"));
  }
}

TEST(SpellsOut, Einsum) {
  for (const char* form : {"'bhqd,bhkd->bhqk'>(a, b)", "'bhqd,bhkd->kbq'>(a, b)", "'abcd,ed->abce'>(a, float32[6,4])",
                           "'...d,de'>(a, float32[4,6])"}) {
    EXPECT_TRUE(FastMatchesReference(
        format("input a float32[2,3,N,4]; input b float32[2,3,N,4]; return Einsum<equation={}", form), ""));
  }
}

TEST(SpellsOut, Attention) {
  const std::string heads =
      "opset 23; input q float32[2,4,N,8]; input k float32[2,2,N,8]; input v float32[2,2,N,6]; input m float32[N,N];";
  for (const char* call : {"Attention(q, k, v)", "Attention<is_causal=1, scale=0.3>(q, k, v)", "Attention(q, k, v, m)",
                           "Attention(q, k, v, Greater(m, -0.9))"}) {
    EXPECT_TRUE(FastMatchesReference(format("{} return {}", heads, call), ""));
  }
  EXPECT_TRUE(FastMatchesReference(
      "opset 23; input q float32[2,N,12]; return Attention<q_num_heads=3, kv_num_heads=3>(q, q, q)",
      "tiles/attention"));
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
