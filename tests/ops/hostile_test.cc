// Small models that ask for endless work or memory, and bad values that arrive only with a run.
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

using Values = std::vector<double>;

// Zeros that no pass can see through: `n` is int64 [2], and `s` an int64 scalar.
testing::AssertionResult IsRefusedLate(const std::string& expression, std::string_view fragment) {
  return RunFailsWith(
      "opset 18; input x float32[2]; m = Unsqueeze(x, [0]); n = Cast<to=7>(x); s = ReduceSum<keepdims=0>(n); return " +
          expression,
      fragment);
}

TEST(LateValues, IndicesOutOfRangeAreErrors) {
  for (const std::string index :
       {"Add(n, [2])", "Sub(n, [3])", "Add(n, [4294967296])", "Add(n, [-9223372036854775807])"}) {
    for (const char* form :
         {"Gather(x, {0})", "GatherElements(x, {0})", "GatherND(x, Unsqueeze({0}, [1]))", "ScatterElements(x, {0}, x)",
          "ScatterND(x, Unsqueeze({0}, [1]), x)", "SequenceAt(SequenceConstruct(x, x), ReduceMax<keepdims=0>({0}))",
          "NegativeLogLikelihoodLoss(Concat<axis=0>(m, m), {0})"}) {
      EXPECT_TRUE(IsRefusedLate(fmt::format(fmt::runtime(form), index), "out of range"));
    }
  }
}

TEST(LateValues, ShapesThatAreNegativeOrHugeAreErrors) {
  for (const char* form : {"ConstantOfShape({0})", "Expand(1, {0})", "Tile(Slice(m, [0], [1], [1]), {0})",
                           "Resize(m, _, _, {0})", "Pad(x, {0})", "OneHot(n, ReduceMax<keepdims=0>({0}), x)"}) {
    EXPECT_TRUE(
        IsRefusedLate(fmt::format(fmt::runtime(form), "Sub(n, [5])"), form[0] == 'P' ? "crop more" : "negative"));
    EXPECT_TRUE(IsRefusedLate(fmt::format(fmt::runtime(form), "Add(n, [4611686018427387904])"), "too large"));
  }
  EXPECT_TRUE(IsRefusedLate("Range(s, int64[]{1000000000000000}, int64[]{1})", "8000.0 TB of memory"));
  EXPECT_TRUE(IsRefusedLate("Range(s, int64[]{5}, s)", "delta is 0"));
  EXPECT_TRUE(IsRefusedLate("Mod([7], n)", "division by zero"));
}

TEST(LateValues, SizesThatOverflowAreErrors) {
  for (const char* expression : {"Tile(m, Add(n, [4611686018427387904]))", "Tile(m, Add(n, [1,-9223372036854775807]))",
                                 "Tile(m, [1,4611686018427387904])", "Pad(x, Add(n, [9223372036854775807,0]))"}) {
    EXPECT_TRUE(IsRefusedLate(expression, "too large")) << expression;
  }
}

TEST(LateValues, AreCheckedForAScalarToo) {
  EXPECT_TRUE(IsRefusedLate("Slice(s, n, n)", "longer than the rank 0"));
  EXPECT_TRUE(IsRefusedLate("Pad(s, n)", "should have 0 entries"));
  EXPECT_TRUE(IsRefusedLate("ReduceSum(ReduceSum<keepdims=0>(x), n)", "out of range for rank 0"));
}

TEST(HugeWindow, CostsOnlyItsTapsOnTheInput) {
  const char* window = "<kernel_shape=[1,2000000000], pads=[0,1999999998,0,0]>";
  for (const uint32_t level : {EI_LEVEL_NONE, EI_LEVEL_ALL}) {
    Session session(
        SourceOf(fmt::format("opset 19; input x float32[1,1,2,2]; return MaxPool{0}(x), AveragePool{0}(x)", window)),
        AtLevel(level));
    const auto results = session.Run(std::vector{Tensor::FromFloats({{1, 2, 4, 9}}).Reshaped({1, 1, 2, 2})});
    EXPECT_TRUE(*results[0] == Tensor::FromFloats({{2, 9}}).Reshaped({1, 1, 2, 1}));
    EXPECT_TRUE(*results[1] == Tensor::FromFloats({{1.5, 6.5}}).Reshaped({1, 1, 2, 1}));
  }
  EXPECT_EQ(Evaluated("return MaxPool<kernel_shape=[20], dilations=[2], pads=[19,19]>(float32[1,1,4]{9,1,2,3})"),
            (Values{3, 9, 3, 9}));
  EXPECT_TRUE(
      RunFailsWith("return MaxPool<kernel_shape=[50000,50000], auto_pad='SAME_UPPER'>(float32[1,1,1,1])", "taps"));
}

TEST(EmptyTensor, CannotHaveEndlessOtherAxes) {
  EXPECT_EQ(Evaluated("return Shape(Concat<axis=0>(float32[0,1000,1000], float32[0,1000,1000]))"),
            (Values{0, 1000, 1000}));
  EXPECT_TRUE(RunFailsWith("return Unique<axis=0>(ConstantOfShape([1000000000000,0]))", "it is empty, but"));
}

TEST(MemoryLimit, CoversWhatKernelsKeepBesideTensors) {
  const ScopedMemoryLimit limit(MemoryInUse() + 1'000'000);
  EXPECT_TRUE(RunFailsWith("input x uint8[300000]; return Unique(x)", "of memory"));
  EXPECT_TRUE(RunFailsWith("input x uint8[30000]; return SplitToSequence(x)", "of memory"));
  EXPECT_TRUE(RunFailsWith("input x uint8[2]; return Resize<mode='cubic'>(x, _, _, [300000])", "of memory"));
  EXPECT_TRUE(FailsWith([] { Tensor::FromStrings(std::vector{std::string(2'000'000, 'a')}); }, "of memory"));
}

TEST(HugeName, IsShortenedInMessages) {
  const std::string name(100'000, 'n');
  const Model model = ParseModel(fmt::format("input x float32[2]; {0} = Neg(x); return {0}", name));
  const std::string described = ToString(model.graph->nodes().front());
  EXPECT_LT(described.size(), 500U);
  EXPECT_TRUE(described.starts_with("the Neg node that makes 'nnn"));
}

}  // namespace
}  // namespace edgeinfer
