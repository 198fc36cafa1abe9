// State that a session owns.
#include <set>

#include "support/allocations.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

Tensor Filled(const Shape& shape, double value) {
  Tensor tensor(DType::kFloat32, shape);
  for (int64_t i = 0; i < tensor.count(); ++i) tensor.SetReal(i, value);
  return tensor;
}

class CarriedState : public testing::TestWithParam<const char*> {};

// The judge feeds copies of its outputs back by hand.
TEST_P(CarriedState, GivesWhatFeedingBackGives) {
  const ModelSource source =
      SourceOf(std::string("input a float32[2,8]; input b float32[2,8]; input x float32[N,8];") + GetParam());
  for (const bool in_place : {false, true}) {
    Session session(source, AtLevel(EI_LEVEL_ALL));
    Session judge(source, AtLevel(EI_LEVEL_NONE));
    session.CarryState(std::vector<StateLink>{{0, 0, in_place}, {1, 1, in_place}});
    std::vector<Tensor> fed = InputsFor(judge);
    for (unsigned step = 0; step < 7; ++step) {
      fed[2] = RandomTensor(DType::kFloat32, {step % 3 == 2 ? 1 : 2, 8}, step);
      const bool restarts = step == 0 || step == 5;
      const auto got = session.Run(restarts ? fed : std::vector{Tensor(), Tensor(), fed[2]});
      const auto want = judge.Run(fed);
      for (size_t k = 0; k < want.size(); ++k)
        ASSERT_EQ(FindMismatch(*got[k], *want[k], kFloatNoise), std::nullopt) << "step " << step << ", output " << k;
      fed = {want[0]->Clone(), want[1]->Clone(), {}};
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Graphs, CarriedState,
    testing::Values("return Add(a, x), Sub(b, x)", "return Add(b, x), Sub(a, x)", "return b, a",
                    "n = Add(a, x); return n, Mul(b, 0.5), Sub(n, a)",  // The old value is read after the new is made.
                    "return Add(a, x), Add(b, x), Reshape(a, [16])",    // It is also returned.
                    "n = Add(Add(a, b), x); return n, n",               // One value for two states.
                    "return Add(a, x), a",                              // A delay.
                    "return Reshape(Relu(Reshape(Add(a, x), [16])), [2,8]), float32[2,8]",
                    "return MatMul(a, float32[8,8]), Transpose(Reshape(Add(b, x), [8,2]))",
                    "n = If<then_branch={return Add(a, x)}, else_branch={return b}>(Less(ReduceSum<keepdims=0>(x), 0));"
                    "return n, Neg(a)"));

TEST(SessionState, IsReadWhereItWasComputed) {
  Session session(SourceOf("input sum float32[1000]; input x float32[1000]; return Add(sum, x)"));
  session.CarryState(std::vector<StateLink>{{0, 0}});
  const Tensor x = Filled({1000}, 1);
  EXPECT_TRUE(FailsWith([&] { session.Run(std::vector{Tensor(), x}); }, "the state 'sum' has no value to start from"));
  session.Run(std::vector{Filled({1000}, 10), x});
  const std::vector continuing = {Tensor(), x};
  const int64_t allocations = AllocationCount();
  for (int step = 0; step < 4; ++step) {
    const Tensor* result = session.Run(continuing)[0];
    ASSERT_EQ(result->bytes(), session.state().value(0).bytes());
  }
  EXPECT_EQ(AllocationCount(), allocations);
  EXPECT_EQ(session.state().value(0).Real(999), 15);
  EXPECT_EQ(x.Real(0), 1);
}

TEST(SessionState, UpdatesParametersInOneBuffer) {
  Session session(SourceOf("input w float32[100000]; input rate float32[]; return Sub(w, rate)"));
  session.CarryState(std::vector<StateLink>{{.output = 0, .input = 0, .in_place = true}});
  const Tensor start = Filled({100000}, 8);
  const int64_t before = MemoryInUse();
  const std::byte* place = session.Run(std::vector{start, Filled({}, 1)})[0]->bytes();
  for (int step = 0; step < 3; ++step) EXPECT_EQ(session.Run(std::vector{Tensor(), Filled({}, 2)})[0]->bytes(), place);
  EXPECT_EQ(session.state().value(0).Real(5), 1);
  EXPECT_EQ(start.Real(5), 8);
  EXPECT_LT(MemoryInUse() - before, start.byte_count() * 11 / 10);
}

TEST(SessionState, GrowsIntoSpareRoom) {
  for (const int64_t reserved : {0, 2 * 200 * 16 * 4}) {
    Session session(SourceOf("input past float32[2,T,16]; input x float32[2,1,16]; return Concat<axis=1>(past, x)"));
    session.CarryState(std::vector<StateLink>{{.output = 0, .input = 0, .reserved_bytes = reserved}});
    std::set<std::shared_ptr<std::byte>> buffers;
    for (int token = 0; token < 200; ++token) {
      const std::vector inputs = {token == 0 ? Filled({2, 0, 16}, 0) : Tensor(), Filled({2, 1, 16}, token)};
      buffers.insert(session.Run(inputs)[0]->memory());
    }
    const Tensor& cache = session.state().value(0);
    ASSERT_EQ(cache.shape(), (Shape{2, 200, 16}));
    for (int64_t i = 0; i < cache.count(); ++i) ASSERT_EQ(cache.Real(i), i / 16 % 200);
    EXPECT_LE(buffers.size(), reserved > 0 ? 2U : 24U);
  }
}

TEST(SessionState, OutlivesAFailedRunUnlessItIsInPlace) {
  for (const bool in_place : {false, true}) {
    Session session(SourceOf("input s float32[3]; input i int64[]; n = Add(s, 1); return n, Gather(n, i)"));
    session.CarryState(std::vector<StateLink>{{0, 0, in_place}});
    const auto run = [&](const Tensor& start, double index) {
      return session.Run(std::vector{start, Tensor::Scalar(DType::kInt64, index)})[1]->Real(0);
    };
    EXPECT_EQ(run(Filled({3}, 0), 0), 1);
    EXPECT_TRUE(FailsWith([&] { run({}, 7); }, "out of range"));
    if (in_place) {
      EXPECT_TRUE(FailsWith([&] { run({}, 0); }, "has no value to start from"));
    } else {
      EXPECT_EQ(run({}, 0), 2);
    }
  }
}

}  // namespace
}  // namespace edgeinfer
