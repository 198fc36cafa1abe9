#include "runtime/seeded_inputs.h"

#include "support/models.h"

namespace edgeinfer {
namespace {

// The shapes that are found, starting as `edgeinfer bench` does.
std::string ShapesFoundFor(const std::string& text) {
  Session session(SourceOf(text));
  std::string shapes;
  for (const Tensor& input : FindSeededInputs(*session.model(), {1, 1}, [&](const std::vector<Tensor>& inputs) {
         session.Run(inputs);
         return true;
       })) {
    shapes += ToString(input.shape());
  }
  return shapes;
}

TEST(SeededInputs, HaveSizesOfOneWhereThoseRun) {
  EXPECT_EQ(ShapesFoundFor("input x float32[N,T]; return Neg(x)"), "[1,1]");
}

TEST(SeededInputs, TakeTheSizesThatWeightsImply) {
  // Channels, and a length that a stride halves, as in Whisper's encoder.
  EXPECT_EQ(
      ShapesFoundFor(
          "input x float32[N,F,T]; a = Conv<pads=[1,1]>(x, float32[6,80,3]);"
          "return Add(Transpose<perm=[0,2,1]>(Conv<pads=[1,1], strides=[2]>(a, float32[6,6,3])), float32[1500,6])"),
      "[1,80,3000]");
  // Patches and a class token, as in a vision transformer.
  EXPECT_EQ(
      ShapesFoundFor("input x float32[N,C,H,W]; p = Reshape(Conv<strides=[14,14]>(x, float32[4,3,14,14]), [0,4,-1]);"
                     "return Add(Concat<axis=2>(float32[1,4,1], p), float32[1,4,730])"),
      "[1,3,384,384]");
  EXPECT_EQ(ShapesFoundFor(
                "input x float32[N,C,H,W]; return Gemm(Flatten(Conv<group=5>(x, float32[5,2,3,3])), float32[605,2])"),
            "[1,10,13,13]");
  EXPECT_EQ(
      ShapesFoundFor(
          "input a float32[N,A]; input b float32[N,B]; return MatMul(a, float32[13,2]), MatMul(b, float32[700,2])"),
      "[1,13][1,700]");
  EXPECT_EQ(ShapesFoundFor(
                "input x float32[T,N,F]; y, _ = GRU<hidden_size=4>(x, float32[1,12,39], float32[1,12,4]); return y"),
            "[1,32,39]");
  // A window that covers the whole of a small feature map.
  EXPECT_EQ(ShapesFoundFor("input x float32[N,3,H,W]; a = Conv<strides=[16,16]>(x, float32[512,3,16,16]);"
                           "return Gemm(Flatten(Conv<group=512>(a, float32[512,1,8,8])), float32[512,2])"),
            "[1,3,128,128]");
  EXPECT_EQ(ShapesFoundFor("input x float32[N]; return Reshape(x, [3,7])"), "[21]");
}

TEST(SeededInputs, GrowLongerWhereOnlyARunCanTell) {
  EXPECT_EQ(ShapesFoundFor("input x float32[N,T]; return Gather<axis=1>(x, [9000])"), "[1,16000]");
  EXPECT_EQ(ShapesFoundFor("input x float32[T]; return Gather(x, [600])"), "[1024]");
}

TEST(SeededInputs, ArePositiveWhereZerosDoNotRun) {
  EXPECT_EQ(ShapesFoundFor("input n int64[50]; return Div(int64[]{7}, n)"), "[50]");
}

TEST(SeededInputs, FailWithTheFirstErrorIfNothingRuns) {
  EXPECT_TRUE(FailsWith([] { ShapesFoundFor("input x float32[N,T]; return Gather<axis=1>(x, [90000000])"); },
                        "an axis of size 1"));
}

}  // namespace
}  // namespace edgeinfer
