// Folding, removing and merging: each pass on what it takes, and on a near miss per condition.
#include "transforms/saved.h"

namespace edgeinfer {
namespace {

const std::string kX = "input x float32[N,4,6];";

TEST(Constants, BecomeInitializersAndFold) {
  EXPECT_TRUE(Rewrites("extract-constants",
                       kX + "return Add(Add(x, Constant<value=float32[6]>()), Constant<value_float=2.0>())",
                       "Add Add"));
  EXPECT_TRUE(Rewrites("fold-constants", kX + "return Add(x, Transpose(Exp(float32[6,4])))", "Add"));
  EXPECT_TRUE(Declines("fold-constants", kX + "default d float32[6]; return Add(x, Exp(d))", ""));
  EXPECT_TRUE(Declines("fold-constants", kX + "return x, Less(RandomUniformLike(float32[2]), 2)", "random"));
  EXPECT_TRUE(Declines("fold-constants", kX + "return x, ConstantOfShape([300,300])", "size budget"));
  EXPECT_TRUE(Declines("fold-constants", kX + "return Add(x, DequantizeLinear(int8[6], 0.5))", "stay quantized"));
}

TEST(Shapes, FoldOnlyWhatIsProvablyStatic) {
  const std::string passes = "fold-shapes fold-constants";
  const std::string size = kX + "s = Shape(x); n = Slice(s, [0], [1]);";
  EXPECT_TRUE(Rewrites(passes, kX + "return Mul(x, Cast<to=1>(Gather(Shape(x), int64[]{1})))", "Mul"));
  EXPECT_TRUE(Rewrites(passes, size + "return Reshape(x, Concat<axis=0>(n, [3,8]))", "Reshape"));
  EXPECT_TRUE(Rewrites(passes, size + "return Reshape(x, Concat<axis=0>([2], Mul(n, [12])))", "Reshape"));
  EXPECT_TRUE(Declines(passes, size + "return n", "only at run time"));
  EXPECT_TRUE(
      Declines(passes, "input x float32[N,M,2]; return Reshape(x, Gather(Shape(x), [2,0,1]))", "more than one size"));
  EXPECT_TRUE(Declines(passes, "input x float32[N,M,2]; return Reshape(x, Mul(Slice(Shape(x), [0], [2]), [1,2]))",
                       "empty tensors"));
  EXPECT_TRUE(Declines(passes, "input x float32[N]; input y float32[N]; return Equal(Shape(x), Shape(y))", ""));
}

TEST(ConstantIf, IsInlinedWithItsInitializersAndCaptures) {
  const std::string branches =
      "<then_branch={k = float32[6]; return Add(x, k)}, else_branch={k = float32[6]; return Mul(x, k)}>";
  EXPECT_TRUE(Rewrites("inline-constant-if", kX + "return If" + branches + "(bool[]{1}), If" + branches + "(bool[]{0})",
                       "Add Mul"));
  EXPECT_TRUE(Declines("inline-constant-if", kX + "input c bool[]; return If" + branches + "(c)", ""));
}

TEST(Passes, WorkInsideBodies) {
  EXPECT_TRUE(Rewrites("",
                       kX + "return Loop<body={input i int64[]; input c bool[]; input v float32; return Not(Not(c)), "
                            "Add(Identity(Relu(Relu(v))), Exp(float32[6]))}>(int64[]{3}, _, x)",
                       "Loop{Not Not Relu Add}"));
  EXPECT_TRUE(Rewrites(
      "", kX + "return Scan<num_scan_inputs=1, body={input r float32; dead = Neg(x); return Tanh(Dropout(r))}>(x)",
      "Scan{Tanh}"));
  EXPECT_TRUE(Rewrites(
      "", kX + "input c bool[]; y = Exp(x); return If<then_branch={return Neg(y)}, else_branch={return Abs(x)}>(c)",
      "Exp If{Neg}{Abs}"));
}

TEST(NoOps, AreRemoved) {
  const auto removes = [](const char* pass, const char* call) {
    return Rewrites(pass, fmt::format("{} return Neg({})", kX, call), "Neg");
  };
  EXPECT_TRUE(removes("eliminate-identity", "Concat<axis=0>(Identity(x))"));
  EXPECT_TRUE(removes("eliminate-dropout", "Dropout(x, 0.5, bool[]{0})"));
  EXPECT_TRUE(removes("eliminate-noop-cast", "Cast<to=1>(Cast<to=11>(x))"));
  EXPECT_TRUE(removes("eliminate-noop-reshape", "Reshape(x, [-1,4,6])"));
  EXPECT_TRUE(removes("eliminate-noop-transpose", "Transpose<perm=[0,1,2]>(x)"));
  EXPECT_TRUE(removes("eliminate-noop-pad", "Pad(x, [0,0,0,0,0,0])"));
  EXPECT_TRUE(removes("eliminate-noop-slice", "Slice(x, [0,-9], [9223372036854775807,9], [0,1])"));
  EXPECT_TRUE(removes("eliminate-noop-expand", "Expand(x, [1,6])"));
  EXPECT_TRUE(removes("eliminate-noop-arithmetic", "Add(0, Div(x, 1))"));
}

TEST(NoOps, NearMissesStay) {
  EXPECT_TRUE(Declines("eliminate-dropout", kX + "y, mask = Dropout(x); return y, mask", "mask"));
  EXPECT_TRUE(Declines("eliminate-dropout", kX + "input t bool[]; return Dropout<seed=1>(x, 0.5, t)", "training"));
  EXPECT_TRUE(Declines("eliminate-noop-cast", kX + "return Cast<to=1>(Cast<to=10>(x))", "round or wrap"));
  EXPECT_TRUE(Declines("eliminate-noop-cast", "input x int8[9]; return Cast<to=7>(Cast<to=4>(x))", "round or wrap"));
  EXPECT_TRUE(Declines("eliminate-noop-reshape", kX + "return Reshape(x, [-1,6,4])", ""));
  EXPECT_TRUE(Declines("eliminate-noop-transpose", "input x float32[4,4]; return Transpose(x)", ""));
  EXPECT_TRUE(Declines("eliminate-noop-pad", kX + "return Pad(x, [0,1,0,0,-1,0])", ""));
  EXPECT_TRUE(Declines("eliminate-noop-slice", kX + "return Slice(x, [-1], [-99], [1], [-1])", "reverse"));
  EXPECT_TRUE(Declines("eliminate-noop-slice", kX + "return Slice(x, [0], [3], [0])", ""));
  EXPECT_TRUE(Declines("eliminate-noop-expand", kX + "return Expand(x, [1,1,1,1])", ""));
  EXPECT_TRUE(Declines("eliminate-noop-arithmetic",
                       kX + "return Sub(0, x), Mul(x, float32[1,1,1,1]{1}), Mul(x, 1.000001)", ""));
}

TEST(Chains, AreMerged) {
  EXPECT_TRUE(Rewrites("merge-reshapes", kX + "return Reshape(Unsqueeze(Flatten(x), [0]), [-1,2])", "Reshape"));
  EXPECT_TRUE(
      Rewrites("merge-reshapes", "input x float32[2,4,6]; return Reshape(Reshape(x, [8,6]), [0,2,3])", "Reshape"));
  EXPECT_TRUE(Rewrites("merge-reshapes", kX + "return Neg(Squeeze(Unsqueeze(x, [1]), [1]))", "Neg"));
  EXPECT_TRUE(Declines("merge-reshapes", "input x float32[N,M,2]; return Unsqueeze(Unsqueeze(x, [0]), [0])",
                       "more than one size"));
  EXPECT_TRUE(
      Rewrites("merge-transposes", kX + "return Transpose<perm=[0,2,1]>(Transpose<perm=[1,2,0]>(x))", "Transpose"));
  EXPECT_TRUE(Rewrites("merge-transposes", kX + "return Neg(Transpose(Transpose(x)))", "Neg"));
  EXPECT_TRUE(Rewrites("merge-slices",
                       kX + "return Slice(Slice(Slice(x, [1], [5], [2]), [1], [9], [-1]), [-1], [0], [1], [-2])",
                       "Slice"));
  EXPECT_TRUE(Rewrites("merge-slices",
                       "opset 9;" + kX + "return Slice<starts=[1], ends=[3], axes=[1]>(Slice<starts=[1], ends=[9]>(x))",
                       "Slice"));
  EXPECT_TRUE(Declines("merge-slices", kX + "return Slice(Slice(x, [1], [-1], [2]), [1], [3], [2])", "one axis"));
  EXPECT_TRUE(
      Declines("merge-slices", kX + "y = Slice(x, [1], [5], [2]); return y, Slice(y, [1], [3], [1])", "also read"));
  EXPECT_TRUE(Rewrites("merge-concats", kX + "return Concat<axis=1>(x, Concat<axis=1>(x, x))", "Concat"));
  EXPECT_TRUE(Declines("merge-concats", kX + "y = Concat<axis=2>(x, x); return Concat<axis=1>(y, y)", ""));
}

TEST(DeadAndDuplicateParts, AreRemoved) {
  EXPECT_TRUE(Rewrites("eliminate-dead-nodes", kX + "dead = Exp(Abs(x)); return Neg(x)", "Neg"));
  EXPECT_TRUE(Rewrites("eliminate-common-subexpressions",
                       kX + "return Add(Exp(Elu<alpha=2.0>(x)), Exp(Elu<alpha=2.0>(x)))", "Elu Exp Add"));
  EXPECT_TRUE(Declines("eliminate-common-subexpressions", kX + "return Add(Elu<alpha=2.0>(x), Elu<alpha=3.0>(x))", ""));
  EXPECT_TRUE(Declines("eliminate-common-subexpressions",
                       kX + "return Less(Add(RandomUniformLike(x), RandomUniformLike(x)), 3)", ""));

  const Saved saved(kX + "unused = float32[9]; default idle float32[2]; default gain float32[]{2}; return "
                         "Add(Mul(Sub(Add(x, 2), 2), gain), float32[1]{2})",
                    TransformConfig().fields());
  EXPECT_EQ(saved.model.graph->inputs().size(), 2U);
  EXPECT_EQ(saved.model.graph->leaves().size(), 4U) << "x, gain, the scalar 2 once, and the vector";
}

TEST(DuplicateInitializers, OfInt8WeightsStayApart) {
  const auto count_sources = [](const std::string& text) {
    return Saved(text, TransformConfig().fields()).model.graph->leaves().size();
  };
  EXPECT_EQ(count_sources("input x uint8[2,3]; return MatMulInteger(x, int8[3,4], uint8[]{1}, int8[]{2}), "
                          "MatMulInteger(x, int8[3,5], uint8[]{1}, int8[]{2})"),
            6U)
      << "x, its zero point once, and two weights with a zero point each";
  EXPECT_EQ(count_sources("input x float32[2,3]; return MatMul(x, DequantizeLinear(int8[3,4], 0.5, int8[]{2})), "
                          "MatMul(x, DequantizeLinear(int8[3,5], 0.5, int8[]{2}))"),
            6U)
      << "x, the scale once, and two weights with a zero point each";
}

TEST(Outputs, KeepTheirNamesAndOrder) {
  const Saved saved(kX + "y = Neg(x); return Identity(x), Exp(float32[2]), y, Identity(y)", TransformConfig().fields());
  ASSERT_EQ(saved.model.graph->outputs().size(), 4U);
  for (size_t k = 0; k < 4; ++k) EXPECT_EQ(saved.model.graph->outputs()[k]->name, fmt::format("out{}", k));
  EXPECT_TRUE(saved.MatchesOriginal());
}

TEST(UnknownOperators, PassThrough) {
  const Saved saved(
      kX + "return Relu(Relu(my.Thing<gain=2.0>(Identity(x)))), my.Thing<gain=2.0>(x), my.Thing(float32[2])",
      TransformConfig().fields());
  EXPECT_EQ(saved.operators, "Thing Relu Relu Thing Thing");
  EXPECT_EQ(saved.model.opsets.count("my"), 1U);
}

}  // namespace
}  // namespace edgeinfer
