// NaN, infinities, outliers and empty tensors, through each kind of convolution and matrix product.
#include <cmath>

#include "kernels/platform/cpu.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

using fmt::format;

// With `value` in one element of the first input.
testing::AssertionResult MatchesWithElement(const std::string& text, std::string_view kernel, float value) {
  if (KernelsOf(text).find(kernel) == std::string::npos) return testing::AssertionFailure() << KernelsOf(text);
  Session fast(SourceOf(text), AtLevel(EI_LEVEL_ALL));
  Session reference(SourceOf(text), AtLevel(EI_LEVEL_NONE));
  std::vector<Tensor> inputs = InputsFor(fast);
  inputs[0].SetReal(inputs[0].count() / 2 + 1, value);
  return SameOutputs(fast, reference, inputs) << " in " << text;
}

// XNNPACK has other kernels for a few outputs.
TEST(NotFinite, PassesThroughEveryKernelOutsideChains) {
  for (const float value : {NAN, INFINITY, -INFINITY}) {
    for (const int outputs : {1, 2, 3, 9, 40}) {
      const auto check = [&](const std::string& rest, const char* kernel) {
        EXPECT_TRUE(MatchesWithElement("input x float32[1,6,5,4];" + rest, kernel, value));
      };
      check(format("return ConvTranspose<strides=[2,2]>(x, float32[6,{},2,2])", outputs), "tiles/conv-transpose");
      check(format("return Relu(ConvTranspose(x, float32[6,{},3,3]))", outputs), "tiles/conv-transpose");
      check(format("return Clip(Conv<group=2>(x, float32[{},3,2,2]), -1, 1)", 2 * std::min(outputs, 9)),
            "xnnpack/conv");
      check(format("input w float32[{},6,1,1]; return Conv(x, w)", outputs), "xnnpack/conv");
      check(format("input w float32[4,{}]; return MatMul(x, w)", outputs), "xnnpack/matmul");
    }
    for (const char* window : {"1,1", "1,2", "3,1", "2,2", "2,3", "3,3", "2,6", "5,5", "1,31", "6,6"}) {
      for (const char* form : {"dilations=[1,2]", "dilations=[1,2], pads=[1,0,0,1], strides=[2,1]"}) {
        EXPECT_TRUE(MatchesWithElement(
            format("input x float32[3,5,9,65]; return Relu(Conv<group=5, {}>(x, float32[5,1,{}], float32[5]))", form,
                   window),
            "vector/depthwise", value));
      }
    }
  }
  EXPECT_TRUE(MatchesWithElement(
      "input x float32[3,2,4]; y, h = RNN<hidden_size=2>(x, float32[1,2,4], float32[1,2,2]); return y, h",
      "xnnpack/recurrent", NAN));
}

TEST(NotFinite, WinsAMaxPool) {
  const std::string pool = "MaxPool<kernel_shape=[2,2]>";
  EXPECT_TRUE(MatchesWithElement(format("input x float32[1,5,5,4]; return {}(x)", pool), "vector/pool", NAN));
  EXPECT_TRUE(MatchesWithElement(format("input x float32[1,5,5,40]; return {}(x)", pool), "vector/pool", NAN));
  EXPECT_TRUE(MatchesWithElement(format("input x float32[1,5,5,4]; return {}(Conv(x, float32[9,5,1,1]))", pool),
                                 "max-pool", NAN));
}

TEST(Outliers, DoNotLeaveARegionOfMissingData) {
  const ModelSource source =
      SourceOf("input x float32[1,32,21,21]; return Conv(x, float32[32,32,3,3]{0.01,0.03,0.02})");
  Session fast(source, AtLevel(EI_LEVEL_ALL));
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  for (int first_missing = 8; first_missing < 12; ++first_missing) {
    std::vector<Tensor> inputs = InputsFor(fast);
    for (int64_t i = 0; i < inputs[0].count(); ++i) {
      if (i % 21 >= first_missing) inputs[0].SetReal(i, -1e8);
    }
    EXPECT_TRUE(SameOutputs(fast, reference, inputs));
  }
}

TEST(EmptyInputs, GiveWhatThePaddingGives) {
  const std::string pads = "pads=[2,2,2,2]";
  const std::string real = "DequantizeLinear(QuantizeLinear(x, 0.125, int8[]{7}), 0.125, int8[]{7})";
  const auto int8_conv = [&](int groups) {
    return format(
        "QuantizeLinear(Conv<group={}, {}>({}, DequantizeLinear(int8[16,{},3,3], 0.25), DequantizeLinear(int32[16], "
        "4)), 2, int8[]{{3}})",
        groups, pads, real, 16 / groups);
  };
  for (const std::string& call : {
           format("Conv<{}>(x, float32[40,16,3,3], float32[40])", pads),
           format("Relu(Conv<{}, strides=[2,1]>(x, float32[5,16,2,2], float32[5]))", pads),
           format("Conv<{}, group=16>(x, float32[16,1,3,3], float32[16])", pads),
           format("Conv<{}, group=16>(x, float32[16,1,1,1], float32[16])", pads),
           format("Relu(Conv<{}, group=4>(x, float32[8,4,3,3], float32[8]))", pads),
           format("Conv(Conv<{}>(Sigmoid(Conv<auto_pad='SAME_UPPER'>(x, float32[9,16,3,3])), float32[7,9,3,3], "
                  "float32[7]), float32[3,7,1,1])",
                  pads),
           format("Conv<{}>(x, Mul(float32[3,16,3,3], ReduceMax(k)), float32[3])", pads),
           format("MaxPool<{}, kernel_shape=[3,3]>(Conv<auto_pad='SAME_UPPER'>(x, float32[9,16,3,3]))", pads),
           format("MaxPool<{}, kernel_shape=[3,3]>(x)", pads),
           format("AveragePool<{}, kernel_shape=[3,3]>(x)", pads),
           format("ConvInteger<{}>(QuantizeLinear(x, 0.125), int8[5,16,3,3], uint8[]{{9}})", pads),
           std::string("ConvTranspose(x, float32[16,3,3,3], float32[3])"),
           std::string("Pad(Conv<auto_pad='SAME_UPPER'>(x, float32[9,16,3,3]), [0,0,1,1,0,0,1,1])"),
           int8_conv(1),
           int8_conv(16),
       }) {
    const ModelSource source = SourceOf("input x float32[2,16,H,W]; input k float32[2]; return " + call);
    Session fast(source, AtLevel(EI_LEVEL_ALL, 2));
    Session reference(source, AtLevel(EI_LEVEL_NONE));
    for (const auto& [height, width] : {std::pair(0, 70), {3, 4}, {5, 0}, {0, 0}}) {
      const std::vector<Tensor> inputs = {RandomTensor(DType::kFloat32, {2, 16, height, width}, 1),
                                          RandomTensor(DType::kFloat32, {2}, 2)};
      EXPECT_TRUE(SameOutputs(fast, reference, inputs)) << call << " on " << height << " x " << width;
    }
  }
}

}  // namespace
}  // namespace edgeinfer
