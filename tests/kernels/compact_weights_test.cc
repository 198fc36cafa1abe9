#include <fmt/ranges.h>

#include <cmath>

#include "base/checked.h"
#include "base/memory.h"
#include "guarded_run.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

// `zeros` is empty, or an operand.
std::string NBits(int rows, int depth, int bits, int block, int accuracy, const std::string& zeros) {
  return format(
      "input x float32[{0},{1}]; return com.microsoft.MatMulNBits<K={1}, N=37, bits={2}, block_size={3}, "
      "accuracy_level={4}>(x, uint8[37,{5},{6}], float32[37,{5}], {7}, _, float32[37])",
      rows, depth, bits, block, accuracy, CeilDiv(depth, block), block * bits / 8, zeros.empty() ? "_" : zeros);
}

TEST(CompactKernel, MultipliesBlocksInFloat32) {
  for (const int bits : {2, 4, 8}) {
    for (const int rows : {1, 7}) {
      EXPECT_TRUE(GuardedMatchesReference(NBits(rows, 64, bits, 32, 0, ""), {"tiles/compact "}));
      EXPECT_TRUE(GuardedMatchesReference(NBits(rows, 41, bits, 16, 0, "float32[37,3]*5"), {"tiles/compact "}));
      const std::string packed = format("uint8[37,{}]", CeilDiv(3 * bits, 8));
      EXPECT_TRUE(GuardedMatchesReference(NBits(rows, 300, bits, 128, 0, packed), {"tiles/compact "}));
    }
  }
}

// Whole numbers with 127 in each block are not changed by the rounding to int8, so the usual tolerance holds.
TEST(CompactKernel, MultipliesBlocksInInt8) {
  for (const int bits : {2, 4, 8}) {
    for (const auto& [rows, depth, block] : {std::tuple(1, 64, 32), {11, 48, 16}, {5, 80, 64}}) {
      for (const std::string& zeros :
           {std::string(), format("uint8[37,{}]", CeilDiv(CeilDiv(depth, block) * bits, 8))}) {
        std::string text = NBits(rows, depth, bits, block, 4, zeros);
        text.replace(text.find("(x,"), 3, "(whole,");
        text.insert(text.find("return"), format("floor = Reshape(Expand(float32[16]{{127{}}}, [{},16]), [-1]);"
                                                "whole = Max(Round(Mul(x, 127)), floor);",
                                                fmt::join(std::vector<std::string>(15, ",-127"), ""), depth / 16));
        EXPECT_TRUE(GuardedMatchesReference(text, {"tiles/compact-int8"}));
      }
    }
  }
  EXPECT_TRUE(GuardedMatchesReference(NBits(6, 41, 4, 32, 4, "float32[37,2]"), {"tiles/compact-int8", {}, 0.01}));
}

TEST(CompactKernel, PassesNanOnThroughTheRounding) {
  Session session(SourceOf(NBits(2, 64, 4, 32, 4, "")));
  std::vector<Tensor> inputs = InputsFor(session);
  inputs[0].SetReal(70, NAN);
  const Tensor& y = *session.Run(inputs)[0];
  for (int64_t i = 0; i < y.count(); ++i) EXPECT_EQ(std::isnan(y.Real(i)), i >= 37);
}

TEST(CompactKernel, ReadsStandardFormsOfWeights) {
  for (const char* product : {
           "MatMul(x, DequantizeLinear<axis=1>(int8[70,67], float32[67]))",
           "MatMul(x, DequantizeLinear(Transpose(uint8[67,70]), 0.01, uint8[]{100}))",
           "MatMul(x, Transpose(DequantizeLinear<axis=1, block_size=32>(int8[67,70], float32[67,3], int8[67,3])))",
           "MatMul(x, DequantizeLinear<axis=0, block_size=16>(int4[70,67], float32[5,67]))",
           "MatMul(x, DequantizeLinear<axis=0, block_size=32>(uint4[70,241], float32[3,241], uint4[3,241]))",
           "Gemm<transB=1>(x, DequantizeLinear<axis=1, block_size=16>(int4[241,70], float32[241,5]), float32[241])",
           "Gemm(x, DequantizeLinear<axis=0, block_size=16>(uint4[70,240], float32[5,240]), float32[1,240])",
           "Add(MatMul(x, Cast<to=1>(float16[70,67])), float32[67])",
           "Gemm<transB=1>(x, Cast<to=1>(float16[67,70]))",
       }) {
    for (const int rows : {2, 9})
      EXPECT_TRUE(GuardedMatchesReference(format("opset 21; input x float32[{},70]; return {}", rows, product),
                                          {"tiles/compact "}));
  }
}

TEST(CompactKernel, LeavesOtherBlocksToBeWidened) {
  for (const char* weights : {"DequantizeLinear<axis=0, block_size=10>(int8[70,67], float32[7,67])",
                              "DequantizeLinear<axis=0>(int8[70,67], float32[70])"})
    EXPECT_TRUE(FastMatchesReference(format("opset 21; input x float32[N,70]; return MatMul(x, {})", weights),
                                     "tiles/dense", {1e-4, 1e-3}));
}

// Only shared weights take the compact kernel.
TEST(CompactKernel, GivesExactSumsOfBytes) {
  for (const auto& [type, zeros, factor] :
       {std::tuple("int8", "_", "float32[]{0.5}"), {"uint8", "uint8[67]", "float32[67]"}}) {
    for (const int rows : {1, 19}) {
      EXPECT_TRUE(GuardedMatchesReference(
          format("input x uint8[{0},70]; input z int8[{0},70]; w = {1}[70,67]; zeros = {2};"
                 "return Concat<axis=0>(Mul(Cast<to=1>(MatMulInteger(x, w, uint8[]{{3}}, zeros)), {3}),"
                 "  Add(Mul(Cast<to=1>(MatMulInteger(z, w, _, zeros)), {3}), float32[67]))",
                 rows, type, zeros == std::string("_") ? "int8[]{0}" : zeros, factor),
          {"tiles/compact-int8", {}, 1e-7}));
      // A fused multiply-add may round the last bit the other way.
      EXPECT_TRUE(GuardedMatchesReference(
          format("input x uint8[{},70]; return Add(Mul(Cast<to=1>(MatMulInteger(x, {}[70,67], uint8[]{{3}}, {})), {}), "
                 "float32[67])",
                 rows, type, zeros, factor),
          {"tiles/matmul-int8", {}, 0x1p-23}));
    }
  }
}

TEST(CompactKernel, GathersRowsBeforeItWidensThem) {
  for (const char* table : {"DequantizeLinear<axis=0>(int8[300,64], float32[300], int8[300])",
                            "DequantizeLinear<axis=1, block_size=24>(int4[300,64], float32[300,3])",
                            "DequantizeLinear<axis=0, block_size=128>(uint4[30,64], float32[1,64], uint4[1,64])"}) {
    EXPECT_TRUE(FastMatchesReference(format("opset 21; input i int64[2,N]; return Gather({}, i)", table),
                                     "table/dequantize-rows"));
  }
}

TEST(CompactWeights, StaySmallAndAreHeldOnce) {
  const auto bytes_of = [](const std::string& text) {
    const ModelSource source = SourceOf("opset 21; input x float32[1,256]; input c bool[];" + text);
    const int64_t before = MemoryInUse();
    const Session session(source);
    return MemoryInUse() - before;
  };
  constexpr int64_t kCount = 256 * 256;
  EXPECT_LT(bytes_of("return MatMul(x, DequantizeLinear<axis=0, block_size=32>(int4[256,256], float32[8,256]))"),
            kCount * 0.7);
  EXPECT_LT(bytes_of("return MatMul(x, DequantizeLinear(int8[256,256], float32[256]))"), kCount * 1.1);
  EXPECT_LT(bytes_of("return Cast<to=1>(MatMul(Cast<to=10>(x), float16[256,256]))"), kCount * 2.1);
  EXPECT_LT(bytes_of("w = float32[256,256]; return If<then_branch={return MatMul(x, w)}, else_branch={return "
                     "MatMul(Neg(x), w)}>(c)"),
            kCount * 4.1);
}

}  // namespace
}  // namespace edgeinfer
