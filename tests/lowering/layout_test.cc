// The rewrites to channels-last and to float32.
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(Layout, StaysChannelsLastAcrossANetwork) {
  EXPECT_EQ(KernelsOf("input x float32[1,3,12,12]; a = Relu(BatchNormalization(Conv(x, float32[8,3,3,3]), float32[8], "
                      "float32[8], float32[8], float32[8]{1}));"
                      "b = Mul(a, Sigmoid(GlobalAveragePool(a))); c = Concat<axis=1>(b, Slice(a, [2], [6], [1]));"
                      "return Gemm(Flatten(ReduceMean<axes=[2,3]>(MaxPool<kernel_shape=[2,2]>(c))), float32[12,5])"),
            "tiles/to-nhwc+conv vector/reduce vector/unary vector/broadcast copy/strided copy/concat "
            "vector/pool vector/reduce tiles/dense");
}

TEST(Layout, MapsEveryAxisWhenAllSizesAreEqual) {
  for (const char* use : {"Concat<axis=2>(y, y)", "Pad(y, [0,1,0,2,0,0,1,0])", "Slice(y, [1,0], [3,2], [1,3])",
                          "Softmax<axis=2>(y)", "Add(y, float32[4,1])", "Add(y, float32[4])",
                          "ReduceMax<axes=[1], keepdims=0>(y)", "ReduceMax<axes=[2], keepdims=0>(y)",
                          "DepthToSpace<blocksize=2, mode='CRD'>(y)", "DepthToSpace<blocksize=2>(y)",
                          "SpaceToDepth<blocksize=2>(y)", "Resize<mode='linear'>(y, _, float32[4]{1,1,2,1.5})",
                          "PRelu(y, float32[4,1,1])", "Flatten(y)", "InstanceNormalization(y, float32[4], float32[4])",
                          "Reshape(y, Concat<axis=0>(Shape<start=1, end=3>(y), [-1]))"}) {
    EXPECT_TRUE(FastMatchesReference(format("input x float32[4,4,4,4]; y = Conv(x, float32[4,4,1,1]); return {}", use),
                                     "conv"));
  }
}

TEST(Float16, RunsOnTheFloat32Kernels) {
  const std::string text = "input x float16[1,4,6,6]; return Softmax<axis=1>(Relu(Conv(x, float16[5,4,3,3])))";
  EXPECT_TRUE(FastMatchesReference(text, "conv", {.absolute = 2e-3}));
  EXPECT_EQ(KernelsOf(text), "xnnpack/cast tiles/to-nhwc+conv vector/softmax xnnpack/cast copy/strided");
}

}  // namespace
}  // namespace edgeinfer
