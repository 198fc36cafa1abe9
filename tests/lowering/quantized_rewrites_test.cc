// Which path a quantized layer takes.
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

TEST(Int8Layers, KeepAPrunedChannelWhoseBiasFillsInt32) {
  const std::string scales = "float32[4]{0.25,0.00000003}";
  const std::string bias =
      "DequantizeLinear<axis=0>(int32[4]{90,2147483647,-70,-2147483648}, float32[4]{0.03125,0.00000000375})";
  const std::string x = "input x uint8[2,4,6,6]; real = DequantizeLinear(x, 0.125, uint8[]{37}); return ";
  for (const std::string& layer :
       {format("Conv(real, DequantizeLinear<axis=0>(int8[4,4,3,3], {}), {})", scales, bias),
        format("Conv<group=4>(real, DequantizeLinear<axis=0>(int8[4,1,3,3], {}), {})", scales, bias),
        format("Conv(real, DequantizeLinear<axis=0>(int8[4,4,1,1], {}), float32[4]{{1,-20,2,11}})", scales),
        format("Gemm(Flatten(real), DequantizeLinear(int8[144,4], {}), {})", scales, bias)})
    EXPECT_TRUE(FastMatchesReference(format("{} QuantizeLinear({}, 1, int8[]{{21}})", x, layer), "-int8", {}));
}

TEST(Int8Layers, AddInFloat32WhereInt32CouldOverflow) {
  const auto product = [](int depth, const char* bias) {
    return format(
        "input u uint8[2,{0}]; x = DequantizeLinear(u, 1); return QuantizeLinear(Gemm(x, "
        "DequantizeLinear(int8[{0},3]{{127}}, 1), DequantizeLinear(int32[3]{{{1}}}, 1)), 33554432)",
        depth, bias);
  };
  for (const std::string& text : {product(20'000, "2000000000"), product(70'000, "0")}) {
    Session session(SourceOf(text), AtLevel(EI_LEVEL_ALL));
    Session reference(SourceOf(text), AtLevel(EI_LEVEL_NONE));
    std::vector<Tensor> inputs = InputsFor(session);
    std::fill_n(inputs[0].data<uint8_t>(), inputs[0].count(), 255);
    EXPECT_TRUE(SameOutputs(session, reference, inputs, {}));
  }
}

TEST(QuantizePair, IsDroppedOnlyWhenExact) {
  EXPECT_EQ(KernelsOf("input x int8[9]; return QuantizeLinear(DequantizeLinear(x, 0.1, int8[]{3}), 0.1, int8[]{3})"),
            "");
  EXPECT_EQ(KernelsOf("input x int8[9]; return QuantizeLinear(DequantizeLinear(x, 0.1, int8[]{3}), 0.2, int8[]{3})"),
            "table/lookup-int8");
  EXPECT_EQ(KernelsOf("input x float32[9]; return DequantizeLinear(QuantizeLinear(x, 0.1), 0.1)"),
            "vector/quantize vector/dequantize");
}

TEST(BlockedWeights, RunOnTheDenseKernel) {
  EXPECT_TRUE(
      FastMatchesReference("opset 21; input x float32[N,10]; return MatMul(x, DequantizeLinear<axis=0, "
                           "block_size=4>(int4[10,5], float32[3,5], int4[3,5]))",
                           "tiles/dense"));
}

}  // namespace
}  // namespace edgeinfer
