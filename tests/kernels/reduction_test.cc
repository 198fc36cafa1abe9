// Reductions, the positions of extremes and running sums against their reference kernels.
#include "guarded_run.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(ReduceKernel, MatchesOverAnyAxesOnEveryType) {
  for (const auto& [type, ops] :
       {std::pair<const char*, std::vector<const char*>>("float32", {"Sum", "Mean", "Max", "Min"}),
        {"float64", {"Sum", "Mean"}},
        {"int32", {"Sum", "Max", "Min"}},
        {"int64", {"Sum", "Max", "Min"}},
        {"uint8", {"Max", "Min"}},
        {"bool", {"Max", "Min"}}}) {
    for (const char* op : ops) {
      std::string calls = format("Reduce{}<noop_with_empty_axes=1>(Slice(x, [0], [1]), [0])", op);
      for (const char* axes : {"[0]", "[1]", "[4]", "[1,2]", "[0,2,4]", "[1,3]", "[0,1,2,3]", "[0,1,2,3,4]"})
        calls += format(", Reduce{}(x, {})", op, axes);
      EXPECT_TRUE(
          FastMatchesReference(format("opset 20; input x {}[2,3,4,3,21]; return {}", type, calls), "vector/reduce"));
    }
  }
}

TEST(ReduceKernel, MatchesAroundVectorWidths) {
  for (const int length : {2, 3, 4, 7, 15, 16, 31, 64, 67, 150}) {
    EXPECT_TRUE(FastMatchesReference(
        format(
            "opset 18; input x float32[5,{}]; holes = Sqrt(Add(x, 0.9)); return ReduceSum(x, [1]), ReduceMax(x, [1]), "
            "ReduceProd(Add(Mul(x, 0.1), 1), [1]), ReduceMin(holes, [1]), ReduceMax(holes, [1]), ReduceMax(holes, "
            "[0]), "
            "ReduceMin(Cast<to=2>(Mul(x, 99)), [1]), ReduceSum(Cast<to=7>(Mul(x, 99)), [1])",
            length),
        "vector/reduce"));
  }
  EXPECT_TRUE(GuardedMatchesReference("input x float32[3,7,2100]; return ReduceMean<axes=[1]>(x)", {"vector/reduce"}));
  EXPECT_TRUE(GuardedMatchesReference("input x float32[2,3001,5]; return ReduceMean<axes=[1]>(x)", {"vector/reduce"}));
}

// Rounding makes ties, and the square root makes NaN.
TEST(FindKernel, ChoosesTheFirstOrLastExtreme) {
  for (const char* shape : {"[3,1,2]", "[2,300,5]", "[2,3,70]", "[2,2,700]"}) {
    for (const char* y : {"Round(Mul(x, 9))", "Sqrt(Add(x, 0.99))", "Cast<to=6>(Mul(x, 400))", "Cast<to=7>(Mul(x, 9))",
                          "Cast<to=2>(Mul(x, 99))"}) {
      std::string calls = "y";
      for (const char* op : {"ArgMax<", "ArgMin<", "ArgMax<select_last_index=1, ", "ArgMin<select_last_index=1, "})
        calls += format(", {0}axis=0>(y), {0}axis=-1>(y)", op);
      EXPECT_TRUE(FastMatchesReference(format("input x float32{}; y = {}; return {}", shape, y, calls), "vector/find"));
    }
    EXPECT_TRUE(FastMatchesReference(
        format("input x float32{}; return Hardmax(Round(x)), Hardmax<axis=1>(Sqrt(Add(x, 0.99)))", shape),
        "vector/find"));
  }
}

TEST(FindKernel, FollowsAConvolutionInItsLayout) {
  const std::string maps =
      "input x float32[2,3,5,6]; y = Conv(Round(Mul(x, 9)), float32[7,3,1,1]{1,-2,4,0.5}); return ";
  EXPECT_TRUE(KernelsOf(maps + "ArgMax<axis=1, keepdims=0>(y)").ends_with("conv vector/find"));
  EXPECT_TRUE(FastMatchesReference(
      maps + "ArgMax<axis=1, keepdims=0>(y), ArgMin<axis=-3>(y), ArgMax<axis=2>(y), ArgMax<axis=3, keepdims=0>(y)",
      "vector/find"));
}

TEST(RunningSumKernel, MatchesInEveryDirection) {
  for (const char* type : {"float32", "float64", "int32", "int64"}) {
    for (const char* form : {"", "<exclusive=1>", "<reverse=1>", "<exclusive=1, reverse=1>"}) {
      EXPECT_TRUE(FastMatchesReference(format("input x {0}[1,5,270]; return CumSum{1}(x, int64[]{{0}}), "
                                              "CumSum{1}(x, int64[]{{1}}), CumSum{1}(x, int32[]{{-1}})",
                                              type, form),
                                       "vector/running-sum", {}));
    }
  }
}

TEST(SpelledOutReductions, MatchInEveryOpset) {
  for (const char* call :
       {"opset 13; y = ReduceLogSumExp<axes=[0,2], keepdims=0>(Mul(x, 200))",
        "opset 18; y = ReduceLogSumExp(Div(x, 0), [1])", "opset 18; y = ReduceLogSum(Abs(x), [-1])",
        "opset 13; y = MeanVarianceNormalization<axes=[0,2]>(x)", "opset 13; y = LpNormalization<p=1>(Relu(x))"}) {
    const std::string_view text = call;
    const size_t split = text.find(';') + 1;
    EXPECT_TRUE(FastMatchesReference(
        format("{} input x float32[2,N,5]; {}; return y", text.substr(0, split), text.substr(split)), "vector/reduce"));
  }
}

}  // namespace
}  // namespace edgeinfer
