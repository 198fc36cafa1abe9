#include "graph/walk.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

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

}  // namespace
}  // namespace edgeinfer
