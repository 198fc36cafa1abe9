// Which nodes become one step.
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(AttentionFusion, LeavesNearMissesAlone) {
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

TEST(AttentionFusion, IgnoresNodesThatLieBetween) {
  const std::string text =
      "input q float32[2,6,5]; input k float32[2,5,7]; input u float32[2,7,4]; input n float32[2,6,3];"
      "s = MatMul(q, k); m = MatMul(n, float32[3,7]); t = Add(s, m); v = Tanh(u); p = Softmax(t); w = Exp(v);"
      "return MatMul(p, w)";
  EXPECT_EQ(KernelsOf(text), "tiles/dense vector/unary vector/unary tiles/attention");
  EXPECT_TRUE(FastMatchesReference(text, "tiles/attention"));
}

TEST(ChainFusion, LeavesOutWhatItCannotProve) {
  for (const char* use :
       {"return y, Relu(Add(y, y))", "return Slice(y, [0], [8], [1], [2])", "return Slice(y, [7], [-9], [1], [-1])",
        "return Slice(y, [9], [-99], [2], [-1])", "return Add(y, ReduceMax<axes=[2]>(y))",
        "return Mul(y, ReduceMax<axes=[0,2,3]>(y))", "return Concat<axis=1>(y, y)", "return Concat<axis=3>(y, Relu(y))",
        "return Add(y, Conv(x, float32[1,3,1,1]))", "w = float32[8,8,1,1]; return Conv(Conv(y, w), w), w"})
    EXPECT_TRUE(
        FastMatchesReference(format("input x float32[N,3,H,4]; y = Conv(x, float32[8,3,1,1]); {}", use), "tiles/"));
}

TEST(ChainFusion, IgnoresNodesThatLieBetween) {
  const std::string text =
      "input x float32[4,9]; input y float32[4,9]; a = MatMul(x, float32[9,8]); b = MatMul(y, float32[9,8]);"
      "s = Softmax(x); c = Tanh(a); d = Sigmoid(b); return MatMul(c, float32[8,3]), MatMul(d, float32[8,2]), s";
  EXPECT_EQ(KernelsOf(text), "vector/softmax tiles/dense+dense tiles/dense+dense");
  EXPECT_TRUE(FastMatchesReference(text, "tiles/"));
}

TEST(ChainFusion, JoinsBranchesInAnyOrder) {
  const std::string a = "a = MatMul(x, float32[9,8]);";
  const std::string b = "b = MatMul(y, float32[9,8]);";
  const std::string c = "c = Tanh(a);";
  const std::string d = "d = Sigmoid(b);";
  const std::vector<std::string> orders = {a + c + b + d, a + b + c + d, b + a + d + c, a + b + d + c};
  for (const std::string& branches : orders) {
    const std::string text = "input x float32[4,9]; input y float32[4,9];" + branches + "return Mul(c, d)";
    EXPECT_EQ(KernelsOf(text), "tiles/dense+dense+mul") << branches;
    EXPECT_TRUE(FastMatchesReference(text, "tiles/"));
  }
}

TEST(ChainFusion, TakesALateInputButNotOneThatNeedsTheChain) {
  const std::string start = "input x float32[4,8]; input c bool[]; a = MatMul(x, float32[8,8]);";
  EXPECT_EQ(KernelsOf(start + "return Add(a, Softmax(x))"), "vector/softmax tiles/dense");
  EXPECT_EQ(KernelsOf(start + "return Add(a, Softmax(a))"), "tiles/dense vector/softmax vector/broadcast");
  for (const char* rest : {"return Add(a, Softmax(x))", "return Add(a, Softmax(a))", "b = Tanh(x); return Add(a, b), b",
                           "return Add(a, If<then_branch={return Neg(a)}, else_branch={return Exp(a)}>(c))"})
    EXPECT_TRUE(FastMatchesReference(start + rest, "tiles/dense"));
}

}  // namespace
}  // namespace edgeinfer
