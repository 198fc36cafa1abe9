#include "guarded_run.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

// Both ways of the kernel, at sizes around its vectors and blocks.
constexpr std::tuple<int, int, int> kQueriesKeysAndSizes[] = {{1, 1, 2}, {1, 70, 64}, {3, 35, 22}, {50, 67, 10}};

TEST(AttendKernel, RunsTheStandardOperatorWithACache) {
  for (const auto& [queries, keys, size] : kQueriesKeysAndSizes) {
    const std::string inputs = format(
        "opset 24; input q float32[2,6,{0},{2}]; input k float32[2,2,{0},{2}]; input v float32[2,2,{0},19];"
        "input pk float32[2,2,{1},{2}]; input pv float32[2,2,{1},19]; input m float32[2,1,{0},{3}];",
        queries, keys - queries + 1, size, keys + 1);
    for (const char* call :
         {"Attention<is_causal=1>(q, k, v, _, pk, pv)", "Attention<softcap=0.5>(q, k, v, Greater(m, 0.6), pk, pv)",
          "Attention<is_causal=1>(q, k, v, _, _, _, [1,2])"})
      EXPECT_TRUE(GuardedMatchesReference(format("{} return {}", inputs, call), {"tiles/attention"}));
  }
}

TEST(AttendKernel, RunsGroupQueryAttention) {
  for (const auto& [queries, keys, size] : kQueriesKeysAndSizes) {
    EXPECT_TRUE(GuardedMatchesReference(
        format("input q float32[1,{0},{1}]; input p float32[1,2,{2},{3}]; y, k, v = "
               "com.microsoft.GroupQueryAttention<num_heads=4,"
               "kv_num_heads=2, do_rotary=1, rotary_interleaved={6}, local_window_size=33>(q, _, _, p, Neg(p), "
               "int32[1]{{{4}}},"
               "int32[]{{{2}}}, float32[{2},{5}], float32[{2},{5}], _, _, float32[4]); return y",
               queries, 8 * size, keys + 3, size, keys - 1, size / 2, queries % 2),
        {"tiles/attention"}));
  }
}

// As PyTorch's MultiheadAttention, timm and GPT-2 take one projection apart.
TEST(AttendKernel, ReadsHeadsWhereTheProjectionLeftThem) {
  const auto attention = [](const char* result) {
    return format("y = MatMul(Softmax(MatMul(q, Transpose<perm=[0,1,3,2]>(k))), v); {}", result);
  };
  const auto heads = [](const char* before, const char* after) {
    return format("q = {0}a{1}; k = {0}b{1}; v = {0}c{1};", before, after);
  };
  const char* gathers = "a = Gather(t, int64[]{0}); b = Gather(t, int64[]{1}); c = Gather(t, int64[]{-1});";
  const std::string pytorch =
      "input x float32[1,20,12]; p = MatMul(Transpose<perm=[1,0,2]>(x), float32[12,36]);"
      "t = Squeeze(Transpose<perm=[3,1,2,0,4]>(Reshape(p, [1,20,1,3,12])), [3]);" +
      (gathers + heads("Reshape(Transpose<perm=[1,0,2]>(Reshape(", ", [20,3,4])), [1,3,20,4])")) +
      attention(
          "z = Gemm(Reshape(Transpose<perm=[2,0,1,3]>(y), [20,12]), float32[12,12], float32[12]);"
          "return Add(x, Transpose<perm=[1,0,2]>(Reshape(z, [20,1,12])))");
  const std::string timm = "input x float32[2,20,36]; t = Transpose<perm=[2,0,3,1,4]>(Reshape(x, [2,20,3,3,4]));" +
                           (gathers + heads("Identity(", ")")) + attention("return y");
  const std::string gpt = "input x float32[2,20,36]; a, b, c = Split<axis=2>(x, [12,12,12]);" +
                          heads("Transpose<perm=[0,2,1,3]>(Reshape(", ", [2,20,3,4]))") + attention("return y");
  for (const std::string& text : {pytorch, timm, gpt}) {
    EXPECT_TRUE(GuardedMatchesReference(text, {"tiles/attention"}));
    EXPECT_EQ(KernelsOf(text).find("copy/"), std::string::npos) << KernelsOf(text);
    EXPECT_EQ(KernelsOf(text).find("vector/"), std::string::npos) << KernelsOf(text);
  }
  // Each head has its query, key and value together; the tokens come before the batch; a part starts within a head.
  for (const std::string& near_miss :
       {"input x float32[2,20,36]; t = Transpose<perm=[3,0,2,1,4]>(Reshape(x, [2,20,3,3,4]));" +
            (gathers + heads("Identity(", ")")),
        "input x float32[20,2,36]; t = Transpose<perm=[2,1,3,0,4]>(Reshape(x, [20,2,3,3,4]));" +
            (gathers + heads("Identity(", ")")),
        "input x float32[2,20,40]; d, a, b, c, e = Split<axis=2>(x, [1,12,12,12,3]);" +
            heads("Transpose<perm=[0,2,1,3]>(Reshape(", ", [2,20,3,4]))")})
    EXPECT_TRUE(GuardedMatchesReference(near_miss + attention("return y"), {"tiles/attention"}));
}

constexpr const char* kSpelledHeads =
    "input q float32[2,N,6,8]; input k float32[2,2,N,8]; input v float32[2,2,N,8]; input m float32[2,1,N,N];"
    "rk = Reshape(Expand(Unsqueeze(k, [2]), [1,1,3,1,1]), [2,6,-1,8]); rv = Reshape(Expand(Unsqueeze(v, [2]), "
    "[1,1,3,1,1]), [2,6,-1,8]);"
    "s = MatMul(Mul(Transpose<perm=[0,2,1,3]>(q), 0.5), Mul(Transpose<perm=[0,1,3,2]>(rk), 0.7));";

TEST(AttendKernel, TakesWhatExportersSpellOut) {
  for (const char* shares : {"p = Softmax(s);", "p = Softmax(Add(Mul(Tanh(Div(s, 2)), 2), m));",
                             "p = Softmax(Where(Greater(m, 0), s, -3e38));",
                             "t = Softmax(Add(s, Log(Relu(Sub(m, 0.6))))); p = Where(IsNaN(t), 0, t);"}) {
    const std::string text = format("{}{} return Transpose<perm=[0,2,1,3]>(MatMul(p, rv))", kSpelledHeads, shares);
    EXPECT_TRUE(FastMatchesReference(text, "tiles/attention"));
    EXPECT_EQ(KernelsOf(text).find("transpose"), std::string::npos) << text;
    EXPECT_EQ(KernelsOf(text).find("copy/strided"), std::string::npos) << text;
  }
}

TEST(AttendKernel, AlsoGivesItsSoftmaxAsAnOutput) {
  const std::string text =
      "input q float32[3,N,8]; input k float32[3,9,8]; p = Softmax(MatMul(q, Transpose<perm=[0,2,1]>(k)));"
      "shown = Reshape(p, [1,3,-1,9]); return shown, MatMul(p, k)";
  EXPECT_TRUE(FastMatchesReference(text, "tiles/attention"));
  EXPECT_EQ(KernelsOf(text), "tiles/attention");
}

TEST(AttendKernel, LeavesNearMissesAsTheyAre) {
  for (const char* rest : {
           "p = Softmax<axis=2>(s); return MatMul(p, rv)",
           "p = Softmax(Mul(Add(s, m), 2)); return MatMul(p, rv)",
           "p = Softmax(Where(Greater(m, 0), s, -1)); return MatMul(p, rv)",
           "t = Softmax(s); return MatMul(Where(IsNaN(t), 1, t), rv)",
           "p = Softmax(s); return MatMul(p, rv), Neg(p)",
           "return MatMul(Softmax(s), rv), s",
           // These repeat the heads in another order, or only for the keys.
           "return MatMul(Softmax(s), Reshape(Expand(Unsqueeze(v, [1]), [1,3,1,1,1]), [2,6,-1,8]))",
       }) {
    const ModelSource source = SourceOf(format("{}{}", kSpelledHeads, rest));
    Session fast(source, AtLevel(EI_LEVEL_ALL));
    Session reference(source, AtLevel(EI_LEVEL_NONE));
    EXPECT_TRUE(SameOutputs(fast, reference, InputsFor(fast, 5))) << rest;
  }
}

TEST(RotateKernel, RunsTheStandardOperatorAndTheSpelledForm) {
  for (const char* text : {
           "input x float32[2,3,N,20]; input c float32[2,N,10]; return RotaryEmbedding(x, c, Neg(c))",
           "input x float32[2,N,40]; input p int64[2,N];"
           "return RotaryEmbedding<num_heads=2, interleaved=1, rotary_embedding_dim=6>(x, float32[9,3], float32[9,3], "
           "p)",
           "input x float32[2,3,N,20]; input c float32[2,1,N,20];"
           "y = Add(Mul(x, c), Mul(Concat<axis=-1>(Neg(Slice(x, [10], [99], [3])), Slice(x, [0], [10], [3])), "
           "Sin(c)));"
           "return Attention(y, y, x)",
       })
    EXPECT_TRUE(FastMatchesReference(format("opset 23; {}", text), "vector/rotate"));
}

TEST(RmsNormKernel, TakesTheSpelledFormBesideAttention) {
  const std::string text =
      "opset 18; input x float32[2,N,8]; y = Mul(float32[8], Mul(x, Div(1, Sqrt(Add(ReduceMean(Pow(x, 2), [-1]), "
      "0.1)))));"
      "return MatMul(Softmax(MatMul(y, Transpose<perm=[0,2,1]>(y))), y)";
  EXPECT_TRUE(FastMatchesReference(text, "vector/layer-norm"));
  EXPECT_EQ(KernelsOf(text), "vector/layer-norm tiles/attention");
}

}  // namespace
}  // namespace edgeinfer
