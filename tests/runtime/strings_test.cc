// A string lives as long as some tensor holds it, and no longer.
#include "base/memory.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

Tensor Words(int turn) {
  return Tensor::FromStrings(std::vector{fmt::format("{:.<1000}", turn), fmt::format("{:-<1000}", turn)});
}

TEST(Strings, DoNotPileUpInASession) {
  const int64_t at_start = MemoryInUse();
  {
    Session session(SourceOf(
        "input s string[2]; input n float32[];"
        "last, all = Loop<body={input i int64[]; input go bool[]; input v string[2];"
        "  return go, Gather(v, [1,0]), Cast<to=8>(Add(n, Cast<to=1>(i)))}>(int64[]{3}, _, s);"
        "return last, all, Concat<axis=0>(s, Reshape(s, [-1])), SequenceAt(SequenceConstruct(s), int64[]{0})"));
    int64_t warmed_up = 0;
    for (int turn = 1000; turn < 1100; ++turn) {
      const auto results = session.Run(std::vector{Words(turn), Tensor::Scalar(DType::kFloat32, turn * 3)});
      const std::string first = fmt::format("{:.<1000}", turn);
      ASSERT_EQ(results[0]->Text(1), first);
      ASSERT_EQ(std::stod(std::string(results[1]->Text(0))), turn * 3);
      ASSERT_EQ(results[2]->Text(2), first);
      ASSERT_EQ(results[3]->Text(0), first);
      if (turn == 1005) warmed_up = MemoryInUse();
    }
    EXPECT_EQ(MemoryInUse(), warmed_up);
  }
  EXPECT_EQ(MemoryInUse(), at_start);
}

TEST(Strings, OutliveTheSessionInACopyOfItsResult) {
  Tensor kept;
  {
    Session session(SourceOf("input s string[2]; return Gather(s, [1])"));
    kept = session.Run(std::vector{Words(1)})[0]->Clone();
    session.Run(std::vector{Words(2)});
  }
  EXPECT_EQ(kept.Text(0), Words(1).Text(1));
}

TEST(Strings, OutliveTheirTensorInASequence) {
  Tensor kept;
  {
    Session session(SourceOf("input s string[2]; return SplitToSequence(s)"));
    kept = *session.Run(std::vector{Words(1)})[0];
  }
  EXPECT_EQ(kept.items()[1].Text(0), Words(1).Text(1));
}

TEST(Strings, CanBeState) {
  Session session(SourceOf("input all string[N]; input s string[2]; return Concat<axis=0>(all, s)"));
  session.CarryState(std::vector<StateLink>{{0, 0}});
  for (int turn = 1; turn < 4; ++turn) session.Run(std::vector{turn == 1 ? Words(0) : Tensor(), Words(turn)});
  for (int64_t i = 0; i < 8; ++i)
    EXPECT_EQ(session.state().value(0).Text(i), Words(static_cast<int>(i / 2)).Text(i % 2));
}

}  // namespace
}  // namespace edgeinfer
