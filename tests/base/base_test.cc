#include <cmath>

#include "base/float16.h"
#include "base/text.h"
#include "graph/walk.h"
#include "onnx/reader.h"
#include "onnx/writer.h"
#include "runtime/load.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

TEST(Float16, RoundTripsEveryValueAndRoundsTiesToEven) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(DoubleToFloat16(Float16ToDouble(bits)), bits);
    const double next = bits == 0x7bff ? 65536 : Float16ToDouble(bits + 1);
    ASSERT_EQ(DoubleToFloat16(-(Float16ToDouble(bits) + next) / 2), 0x8000 | (bits + bits % 2));
  }
  EXPECT_EQ(Float16ToDouble(0x3c00), 1);
  EXPECT_EQ(DoubleToBfloat16(1 + 0x1p-8), 0x3f80);
  EXPECT_TRUE(std::isnan(Float16ToDouble(DoubleToFloat16(std::nan("")))));
}

TEST(Sizes, OverflowIsAnError) {
  EXPECT_TRUE(FailsWith([] { ElementCount(Shape{int64_t{1} << 62, 4}); }, "too large"));
  EXPECT_TRUE(FailsWith([] { ElementCount(Shape{-1, -4}); }, "negative"));
  EXPECT_TRUE(FailsWith([] { return Tensor(DType::kFloat32, {int64_t{1} << 40}); }, "memory"));
}

TEST(Text, CannotSteerTheTerminal) {
  EXPECT_EQ(Printable("a\x1b[2J \xc3\xa9 \xc2\x9b \xff\n"), "a\\x1b[2J \xc3\xa9 \\xc2\\x9b \\xff\n");
}

TEST(Dim, ProvesOnlyWhatHolds) {
  const Dim n = Dim::NewSymbol();
  const Dim m = Dim::NewSymbol();
  EXPECT_TRUE(ExactQuotient(n * m * 6, m * 2) == n * 3);
  EXPECT_TRUE((n + 2) * 3 - 6 == n + n + n);
  EXPECT_TRUE(ExactQuotient(n * 3, 2).is_unknown());
  EXPECT_TRUE((n + m).is_unknown());
  EXPECT_FALSE(Dim() == Dim());
  EXPECT_FALSE(n.DiffersFrom(m));
  EXPECT_TRUE(Broadcast({n, 1, n}, {m, m, 5})[0].is_unknown());
  EXPECT_TRUE(Broadcast({1, n}, {m, 5}) == (Dims{m, 5}));
}

TEST(Graph, CountsReadersOutputsAndCapturesInOneList) {
  const Model model = ParseModel(
      "input x float32[1]; y = Neg(x); return y, Abs(y), If<then_branch={return Exp(y)}, else_branch={return "
      "y}>(bool[]{1})");
  Value& y = *model.graph->outputs()[0];
  EXPECT_EQ(y.uses().size(), 4U);
  y.ReplaceUsesWith(*model.graph->inputs()[0]);
  model.graph->Erase(*y.producer());
  VerifyGraph(*model.graph);
  EXPECT_EQ(model.graph->inputs()[0]->uses().size(), 4U);
}

TEST(Graph, SortsALongReversedChainWithoutRecursion) {
  Graph graph;
  Value* value = &graph.AddInput({});
  for (int i = 0; i < 100'000; ++i) {
    Node& node = graph.AddNode(graph.nodes().empty() ? nullptr : &graph.nodes().front());
    node.SetInput(0, value);
    value = &node.AddOutput("v");
  }
  SortNodes(graph);
  EXPECT_EQ(graph.nodes().back().output(), value);
}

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
