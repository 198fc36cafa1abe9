// A session goes on working after a run has failed, wherever it stopped.
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

// An arena, scratch, late tensors, and bodies with executors of their own.
constexpr const char* kBusyNetwork =
    "input x float32[1,3,H,W]; a = Relu(Conv<pads=[1,1,1,1]>(x, float32[8,3,3,3]));"
    "y, _ = GRU<hidden_size=4>(Reshape(a, [-1,1,8]), float32[1,12,8], float32[1,12,4]);"
    "last, all = Loop<body={input i int64[]; input go bool[]; input v float32[1,8,H,W];"
    "  w = Softmax<axis=1>(Conv(v, float32[8,8,1,1])); return go, w, w}>(int64[]{3}, _, a);"
    "return y, last, all, NonZero(Greater(x, 0))";

std::vector<Tensor> Picture(int64_t size) { return {RandomTensor(DType::kFloat32, {1, 3, size, size}, 1)}; }

TEST(Recovery, SurvivesRunningOutOfMemoryAtEveryPoint) {
  Session judge(SourceOf(kBusyNetwork), AtLevel(EI_LEVEL_NONE));
  const std::vector<Tensor> small = Picture(2);
  const std::vector<Tensor> large = Picture(12);
  const auto model = Session(SourceOf(kBusyNetwork)).model();
  int failures = 0;
  for (int64_t room = 1;; room += 1500, ++failures) {
    Session session(model, 2);
    ASSERT_TRUE(SameOutputs(session, judge, small));
    try {
      const ScopedMemoryLimit limit(MemoryInUse() + room);
      session.Run(large);
      break;
    } catch (const OutOfMemory& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("model: ")) << error.what();
    }
    ASSERT_TRUE(SameOutputs(session, judge, small)) << "with room for " << room;
  }
  EXPECT_GT(failures, 10);
}

TEST(Recovery, GivesBackWhatAFailedRunTook) {
  Session session(
      SourceOf("input trips int64[]; input x float32[1000];"
               "return Loop<body={input i int64[]; input go bool[]; return go, Neg(x)}>(trips, _)"));
  const Tensor x = Tensor::Zeros(DType::kFloat32, {1000});
  const std::vector endless = {Tensor::Scalar(DType::kInt64, 1e18), x};
  const std::vector brief = {Tensor::Scalar(DType::kInt64, 3), x};
  const int64_t at_start = MemoryInUse();
  const ScopedMemoryLimit limit(at_start + 1'000'000);
  EXPECT_THROW(session.Run(endless), OutOfMemory);
  EXPECT_LE(MemoryInUse(), at_start);
  EXPECT_EQ(session.Run(brief)[0]->shape(), (Shape{3, 1000}));
}

TEST(Recovery, SurvivesAnErrorInsideALoop) {
  Session session(
      SourceOf("input trips int64[]; input x float32[3];"
               "return Loop<body={input i int64[]; input go bool[]; return go, Gather(x, i)}>(trips, _)"));
  const auto run = [&](double trips) {
    return session.Run(std::vector{Tensor::Scalar(DType::kInt64, trips), Tensor::FromFloats({{4, 5, 6}})})[0]->Clone();
  };
  EXPECT_TRUE(FailsWith([&] { run(4); }, "index 3 is out of range"));
  EXPECT_EQ(run(2), Tensor::FromFloats({{4, 5}}));
}

}  // namespace
}  // namespace edgeinfer
