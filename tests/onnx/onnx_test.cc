#include "onnx/reader.h"
#include "onnx/writer.h"
#include "runtime/load.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

TEST(Onnx, RoundTripsEveryElementType) {
  for (const DType dtype :
       {DType::kFloat16, DType::kFloat64, DType::kBool, DType::kInt4, DType::kUint4, DType::kInt2, DType::kUint64}) {
    const Tensor tensor = RandomTensor(dtype, {3, 5}, 1);
    EXPECT_TRUE(ReadTensorProto(ModelSource::FromBytes(SerializeTensorProto({"t", tensor}))).tensor == tensor)
        << ToString(dtype);
  }
}

TEST(Onnx, RefusesEveryTruncationOfAModel) {
  const std::string bytes(
      AsText(SourceOf("input x float32[N,2]; return Relu(Gemm<transB=1>(x, float32[3,2]))").bytes()));
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_TRUE(FailsWith([&] { ReadWholeModel(ModelSource::FromBytes(bytes.substr(0, length))); }, "")) << length;
  }
}

}  // namespace
}  // namespace edgeinfer
