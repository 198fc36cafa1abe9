// What ONNX's own test data does not cover: errors, sequences, and corners of control flow.
#include "support/models.h"

namespace edgeinfer {
namespace {

using Values = std::vector<double>;

TEST(BadNodes, AreRefusedByName) {
  const std::string image = "input x float32[1,4,5,5]; return ";
  EXPECT_TRUE(RunFailsWith(image + "Conv<strides=[0,1]>(x, float32[1,4,1,1])", "strides [0,1]"));
  EXPECT_TRUE(RunFailsWith(image + "Conv<stride=[1,1]>(x, float32[1,4,1,1])", "attribute 'stride'"));
  EXPECT_TRUE(RunFailsWith(image + "Conv(x, float32[1,5,1,1])", "Is the input NHWC?"));
  EXPECT_TRUE(RunFailsWith(image + "Conv(x)", "input 1 is missing"));
  EXPECT_TRUE(RunFailsWith(image + "Add(x, int64[1])", "float32 and int64"));
  EXPECT_TRUE(RunFailsWith(image + "Reshape(x, [3,-1])", "cannot reshape [1,4,5,5] to [3,-1]"));
  EXPECT_TRUE(RunFailsWith(image + "Transpose<perm=[0,1,1,2]>(x)", "not a permutation"));
  EXPECT_TRUE(RunFailsWith(image + "Resize<mode='best'>(x, _, float32[4]{1})", "must be one of"));
  EXPECT_TRUE(RunFailsWith(image + "Expand(x, [1000000,1000000,1,1,1,1])", "needs 400.0 TB"));
}

TEST(BadValues, AreErrorsAtRunTime) {
  const std::string zero = "input x float32[2]; n = Cast<to=7>(x); return ";
  EXPECT_TRUE(RunFailsWith(zero + "Gather(x, Add(n, [2]))", "index 2 is out of range"));
  EXPECT_TRUE(RunFailsWith(zero + "Div([1], n)", "division by zero"));
  EXPECT_TRUE(RunFailsWith(
      zero + "Div([-9223372036854775807,0], Sub(n, [1])), Div(int32[]{-2147483648}, Cast<to=6>(Sub(n, [1])))",
      "overflows"));
  EXPECT_TRUE(RunFailsWith(zero + "ConstantOfShape(Sub(n, [1]))", "negative"));
}

TEST(Loop, StopsOnItsConditionAndStacksEachIteration) {
  const std::string loop =
      "last, each = Loop<body={input i int64[]; input go bool[]; input v float32[]; next = Mul(v, 2); return "
      "Less(next, 10), next, v}>";
  EXPECT_EQ(Evaluated(loop + "(_, bool[]{1}, 1); return each"), (Values{1, 2, 4, 8}));
  EXPECT_EQ(Evaluated(loop + "(int64[]{2}, bool[]{1}, 1); return last"), (Values{4}));
  EXPECT_EQ(Evaluated(loop + "(_, bool[]{0}, 1); return each"), Values());
}

TEST(Loop, SwapsAndGrowsCarriedValues) {
  EXPECT_EQ(Evaluated("a, b = Loop<body={input i int64[]; input go bool[]; input p float32; input q float32; return "
                      "go, q, Concat<axis=0>(p, q)}>"
                      "(int64[]{3}, _, float32[1]{1}, float32[1]{2}); return b"),
            (Values{1, 2, 2, 1, 2}));
}

TEST(Scan, FollowsAxesAndDirections) {
  EXPECT_EQ(Evaluated("total, sums = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], "
                      "scan_output_axes=[-1], scan_output_directions=[1],"
                      "body={input s float32; input r float32; t = Add(s, r); return t, t}>(float32[2]{0}, "
                      "float32[2,3]{1,2,3,4,5,6}); return sums"),
            (Values{6, 5, 3, 15, 11, 6}));
}

TEST(If, IgnoresAFaultInTheBranchNotTaken) {
  Session session(
      SourceOf("input x float32[2,3]; input c bool[]; return If<then_branch={return Neg(x)}, else_branch={return "
               "Squeeze(x, [0])}>(c)"));
  const auto run = [&](int condition) {
    return session.Run(std::vector{Tensor::Zeros(DType::kFloat32, {2, 3}), Tensor::Scalar(DType::kBool, condition)})[0]
        ->count();
  };
  EXPECT_EQ(run(1), 6);
  EXPECT_TRUE(FailsWith([&] { run(0); }, "cannot squeeze"));
}

TEST(Sequences, SplitEditAndJoin) {
  const std::string parts = "s = SplitToSequence(float32[5]{1,2,3,4,5}, int64[]{2});";
  EXPECT_EQ(Evaluated(parts + "return SequenceAt(s, int64[]{-1})"), (Values{5}));
  EXPECT_EQ(Evaluated(parts + "return SequenceLength(s)"), (Values{3}));
  EXPECT_EQ(
      Evaluated(
          parts +
          "return ConcatFromSequence<axis=0>(SequenceInsert(SequenceErase(s, int64[]{0}), float32[1]{9}, int64[]{1}))"),
      (Values{3, 4, 9, 5}));
}

TEST(Sequences, CollectALoopsResults) {
  const ModelSource source = SourceOf(
      "input x float32[N,2]; s = Loop<body={input i int64[]; input go bool[]; input list float32; return go, "
      "SequenceInsert(list, Mul(x, Cast<to=1>(i)))}>"
      "(int64[]{3}, _, SequenceEmpty()); return ConcatFromSequence<axis=1, new_axis=1>(s)");
  Session fast(source);
  Session judge(SourceOf("input x float32[N,2]; return Mul(Unsqueeze(x, [1]), float32[3,1]{0,1,2})"));
  for (const int64_t rows : {2, 5}) EXPECT_TRUE(SameOutputs(fast, judge, InputsFor(fast, rows)));
}

TEST(Dft, InvertsForLengthsWithLargePrimeFactors) {
  for (const int length : {1, 7, 22, 400}) {
    Session round_trip(SourceOf(fmt::format("input x float32[1,{},2]; return DFT<inverse=1>(DFT(x))", length)));
    const std::vector<Tensor> inputs = InputsFor(round_trip);
    EXPECT_EQ(FindMismatch(*round_trip.Run(inputs)[0], inputs[0], kFloatNoise), std::nullopt);
  }
}

}  // namespace
}  // namespace edgeinfer
