#include <chrono>
#include <ctime>
#include <random>
#include <thread>

#include "runtime/interpreter/arena_layout.h"
#include "runtime/interpreter/poisoning.h"
#include "support/allocations.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

constexpr const char* kNetwork =
    "input x float32[N,3,H,W]; a = Relu(Conv<pads=[1,1,1,1]>(x, float32[16,3,3,3], float32[16]));"
    "b = Add(a, Conv<group=16, pads=[1,1,1,1]>(a, float32[16,1,3,3])); c = Resize(MaxPool<kernel_shape=[2,2]>(b), _, "
    "float32[4]{1,1,2,2});"
    "rows = Reshape(GlobalAveragePool(c), Concat<axis=0>(Slice(Shape(x), [0], [1]), [-1]));"
    "scores = Softmax(Gemm(rows, float32[16,300])); return scores, ArgMax<axis=1>(scores), MatMul(Transpose(rows), "
    "rows)";

std::vector<Tensor> Pictures(int64_t batch, int64_t size) {
  return {RandomTensor(DType::kFloat32, {batch, 3, size, size + 1}, 1)};
}

TEST(Session, TakesNewShapesOnEveryRun) {
  Session fast(SourceOf(kNetwork), AtLevel(EI_LEVEL_ALL, 2));
  Session reference(SourceOf(kNetwork), AtLevel(EI_LEVEL_NONE));
  for (const int64_t batch : {8, 8, 8, 1, 0, 8}) EXPECT_TRUE(SameOutputs(fast, reference, Pictures(batch, 4)));
  // More shapes than there are cached plans, and then the first again.
  for (const int64_t size : {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 2})
    EXPECT_TRUE(SameOutputs(fast, reference, Pictures(1, size)));
}

TEST(Session, AllocatesNothingInASteadyState) {
  const std::string quantized =
      "input x float32[1,3,H,W]; q, s, z = DynamicQuantizeLinear(x); y, _ = GRU<hidden_size=4>(Reshape(x, [3,1,-1]), "
      "float32[1,12,1056], float32[1,12,4]);"
      "return ConvInteger(q, int8[4,3,3,3], z), QLinearConv(q, 0.1, uint8[]{3}, int8[4,3,1,1], 0.1, int8[]{0}, 9, "
      "uint8[]{1}), y,"
      "If<then_branch={return Neg(x)}, else_branch={return Abs(x)}>(Less(s, 1))";
  for (const std::string& text : {std::string(kNetwork), quantized}) {
    Session session(SourceOf(text), AtLevel(EI_LEVEL_ALL, 2));
    const std::vector<Tensor> inputs = Pictures(1, 32);
    const int64_t at_start = AllocationCount();
    for (int run = 0; run < 2; ++run) session.Run(inputs);
    const int64_t warmed_up = AllocationCount();
    for (int run = 0; run < 3; ++run) session.Run(inputs);
    EXPECT_GT(warmed_up, at_start) << "allocations are not being counted";
    EXPECT_EQ(AllocationCount(), warmed_up) << text;
  }
}

TEST(Session, LetsItsThreadsSleepBetweenRuns) {
  if (std::getenv("EDGEINFER_EMULATED_CORE") != nullptr)
    GTEST_SKIP() << "the emulator's own work counts as the process's";
  Session session(SourceOf(kNetwork), AtLevel(EI_LEVEL_ALL, 4));
  session.Run(Pictures(1, 64));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  // Spinning workers would each burn a million pauses, which is tens of milliseconds.
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 200);
}

TEST(Session, TreatsDefaultsAsConstantsUntilTheyAreOverridden) {
  Session session(
      SourceOf("input x float32[1]; default gain float32[1]{2}; default unused float32[1]; return Mul(x, Neg(gain))"));
  session.StartProfiling();
  const auto number = [](float value) { return Tensor::FromFloats({&value, 1}); };
  const auto run = [&](const Tensor& gain, const Tensor& unused) {
    return session.Run(std::vector{number(3), gain, unused})[0]->Real(0);
  };
  EXPECT_EQ(run({}, {}), -6);
  EXPECT_EQ(session.Profile().size(), 1U);
  EXPECT_EQ(run(number(5), {}), -15);
  EXPECT_EQ(run(number(7), number(0)), -21);
  EXPECT_EQ(run({}, {}), -6);
}

TEST(Session, RunsAGraphFromMemoryAndOverridesItsDefaults) {
  const char* text =
      "input x float32[2,8]; default w float32[8,8]; default turns int64[]{2};"
      "return Loop<body={input i int64[]; input go bool[]; input v float32[2,8]; return go, MatMul(v, w)}>(turns, _, "
      "MatMul(x, float32[8,8]))";
  Session session(std::make_shared<LoadedModel>(ParseModel(text), TransformConfig(), KernelOptions()), 1);
  Session judge(SourceOf(text), AtLevel(EI_LEVEL_NONE));
  const Tensor x = RandomTensor(DType::kFloat32, {2, 8}, 1);
  EXPECT_TRUE(SameOutputs(session, judge, {x, {}, {}}));
  EXPECT_TRUE(SameOutputs(session, judge, {x, RandomTensor(DType::kFloat32, {8, 8}, 2), {}}));
  EXPECT_TRUE(SameOutputs(session, judge, {x, {}, Tensor::Scalar(DType::kInt64, 1)}));
}

TEST(Session, TakesAnyArrayOfOneValueForAScalar) {
  Session session(SourceOf("input rate int64[]; return Add(rate, int64[]{1})"));
  for (const Shape& shape : {Shape(), Shape{1}, Shape{1, 1}})
    EXPECT_EQ(*session.Run(std::vector{Tensor::Zeros(DType::kInt64, shape)})[0], Tensor::Scalar(DType::kInt64, 1));
  EXPECT_TRUE(FailsWith([&] { session.Run(std::vector{Tensor::Zeros(DType::kInt64, {2})}); }, "has shape [2]"));
}

TEST(Session, TakesItsOwnResultsAsInputs) {
  Session session(SourceOf("input a float32[64]; input b float32[64]; return Add(Neg(b), 1), Mul(Neg(a), 2)"));
  std::vector<Tensor> state(2, Tensor::Zeros(DType::kFloat32, {64}));
  for (int step = 0; step < 3; ++step) {
    const auto results = session.Run(state);
    state = {*results[0], *results[1]};
  }
  EXPECT_EQ(state[0].Real(63), 3);
  EXPECT_EQ(state[1].Real(63), -2);
}

TEST(Session, NamesABadInputAndStaysUsable) {
  Session session(SourceOf("input x float32[N,3,H,W]; return Conv(x, float32[1,3,3,3]{1})"));
  const auto run = [&](DType dtype, const Shape& shape) {
    return [&session, dtype, shape] { session.Run(std::vector{Tensor::Zeros(dtype, shape)}); };
  };
  EXPECT_TRUE(FailsWith(run(DType::kInt64, {1, 3, 4, 4}), "input 'x' must be float32, but is int64"));
  EXPECT_TRUE(FailsWith(run(DType::kFloat32, {1, 4, 4, 3}), "looks NHWC"));
  EXPECT_TRUE(FailsWith(run(DType::kFloat32, {3, 4, 4}), "batch axis"));
  EXPECT_TRUE(FailsWith(run(DType::kFloat32, {1, 3, 2, 2}), "Conv node that makes 'out0': the window spans 3"));
  EXPECT_EQ(session.Run(std::vector{Tensor::Zeros(DType::kFloat32, {1, 3, 4, 4})})[0]->shape(), (Shape{1, 1, 2, 2}));
}

TEST(Session, ListsEveryUnsupportedOperatorAtOnce) {
  EXPECT_TRUE(RunFailsWith("input x float32[1]; return Zig(Zig(my.Zag(x)))", "Zig (2 nodes), my.Zag (1 node)"));
  EXPECT_TRUE(RunFailsWith("input x int8[1]; return edgeinfer.FlipSign(x)", "edgeinfer.FlipSign (1 node)"));
}

TEST(Session, FollowsShapesThatDependOnData) {
  const ModelSource source = SourceOf(
      "input x float32[N,4]; kept = Compress<axis=0>(x, Greater(ReduceMean<axes=[1], keepdims=0>(x), 0));"
      "return Relu(MatMul(kept, float32[4,3])), NonZero(Relu(kept)), ConstantOfShape(Shape(kept))");
  Session fast(source);
  Session reference(source, AtLevel(EI_LEVEL_NONE));
  for (unsigned seed = 0; seed < 12; ++seed)
    EXPECT_TRUE(SameOutputs(fast, reference, {RandomTensor(DType::kFloat32, {3, 4}, seed)}));
}

TEST(Session, StopsAnEndlessLoopAndStaysUsable) {
  Session session(SourceOf(
      "input trips int64[]; input x float32[2];"
      "return Loop<body={input i int64[]; input go bool[]; input v float32[2]; return go, Add(v, 1)}>(trips, _, x)"));
  const auto run = [&](double trips, Cancellation& cancellation) {
    const std::vector inputs = {Tensor::Scalar(DType::kInt64, trips), Tensor::Zeros(DType::kFloat32, {2})};
    return session.Run(inputs, &cancellation)[0]->Real(0);
  };
  Cancellation cancellation;
  cancellation.SetTimeout(0.02);
  EXPECT_TRUE(FailsWith([&] { run(1e18, cancellation); }, "model: the run timed out after 0.02 s"));

  cancellation.Reset();
  std::thread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cancellation.Cancel();
  });
  EXPECT_TRUE(FailsWith([&] { run(1e18, cancellation); }, "model: the run was cancelled"));
  other.join();
  EXPECT_THROW(run(0, cancellation), Interrupted);

  cancellation.Reset();
  EXPECT_EQ(run(3, cancellation), 3);
}

TEST(ArenaLayout, NeverOverlapsLiveTensorsAndReusesTheRest) {
  std::mt19937 engine(3);
  ArenaLayout arena;
  std::vector<std::pair<int64_t, int64_t>> live;
  for (int step = 0; step < 2000; ++step) {
    if (live.size() == 8) {
      std::swap(live[engine() % 8], live.back());
      arena.Free(live.back().first, live.back().second);
      live.pop_back();
    }
    const int64_t size = 1 + static_cast<int64_t>(engine() % 1000);
    const int64_t offset = arena.Allocate(size);
    ASSERT_EQ(offset % 64, 0);
    for (const auto& [other, length] : live) ASSERT_TRUE(offset + size <= other || other + length <= offset);
    live.emplace_back(offset, size);
  }
  EXPECT_LT(arena.size(), 2 * 8 * (1024 + kArenaRedzone));
}

}  // namespace
}  // namespace edgeinfer
