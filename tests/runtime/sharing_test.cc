// One model in several sessions, threads and processes.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/memory.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

constexpr const char* kLayers =
    "input x float32[1,8,H,W]; default gain float32[1]{2};"
    "a = Conv<group=64, pads=[1,1,1,1]>(Relu(Conv<pads=[1,1,1,1]>(x, float32[64,8,3,3])), float32[64,1,3,3]);"
    "top, where = TopK(Gemm(Flatten(GlobalAveragePool(a)), float32[64,2000]), [3]); return Mul(top, gain)";

std::vector<Tensor> Feed(int64_t size, const Tensor& gain = {}) {
  return {RandomTensor(DType::kFloat32, {1, 8, size, size}, 1), gain};
}

TEST(Sharing, FurtherSessionsHoldNoWeights) {
  const int64_t empty = MemoryInUse();
  Session first(SourceOf(kLayers), AtLevel(EI_LEVEL_ALL));
  const int64_t one = MemoryInUse();
  Session second(first.model(), 1);
  EXPECT_GT(one - empty, 64 * 2000 * 4);
  EXPECT_LT(MemoryInUse() - one, 10'000);
  EXPECT_TRUE(SameOutputs(first, second, Feed(5), {}));
}

TEST(Sharing, ThreadsRunOneModelAtOnce) {
  Session judge(SourceOf(kLayers), AtLevel(EI_LEVEL_ALL));
  const auto feed = [](int turn) { return Feed(3 + turn % 5, turn % 3 == 0 ? Tensor::FromFloats({{5}}) : Tensor()); };
  const auto shared = Session(SourceOf(kLayers)).model();
  std::vector<Tensor> expected(15);
  for (int turn = 0; turn < 15; ++turn) expected[turn] = judge.Run(feed(turn))[0]->Clone();
  std::vector<std::jthread> threads(4);
  for (int t = 0; t < 4; ++t) {
    threads[t] = std::jthread([&, t] {
      Session session(shared, 1);
      for (int turn = t; turn < 15 + t; ++turn) EXPECT_EQ(*session.Run(feed(turn))[0], expected[turn % 15]);
    });
  }
}

TEST(Sharing, EachSessionHasItsOwnRandomSequence) {
  Session first(SourceOf("input i int64[]; return Gather(float32[2], i), RandomUniform<shape=[4], seed=3.0>()"));
  Session second(first.model(), 1);
  const auto draw = [](Session& session, double index = 0) {
    return session.Run(std::vector{Tensor::Scalar(DType::kInt64, index)})[1]->Clone();
  };
  const Tensor drawn[] = {draw(first), draw(first)};
  EXPECT_NE(drawn[0], drawn[1]);
  EXPECT_EQ(draw(second), drawn[0]);
  EXPECT_THROW(draw(second, 9), Error);
  EXPECT_NE(draw(second), drawn[0]);
}

// Unlike the C library's, AddressSanitizer's locks stay held in a child, and a thread that is starting takes them.
void AwaitOtherThreadsAsleep() {
  for (int awake = 2; awake > 1; std::this_thread::yield()) {
    awake = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string status;
      std::getline(std::ifstream(task.path() / "stat"), status);
      if (!status.empty() && status.find(") S ") == std::string::npos) ++awake;
    }
  }
}

TEST(Sharing, AChildOfForkRunsAndFreesTheSession) {
  if (std::getenv("EDGEINFER_EMULATED_CORE") != nullptr)
    GTEST_SKIP() << "qemu-user cannot start threads in the child of a process that has some";
  auto session = std::make_unique<Session>(SourceOf(kLayers), AtLevel(EI_LEVEL_ALL, 3));
  auto unused = std::make_unique<Session>(session->model(), 3);
  const std::vector<Tensor> inputs = Feed(24);
  const Tensor expected = session->Run(inputs)[0]->Clone();
  AwaitOtherThreadsAsleep();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool same = *session->Run(inputs)[0] == expected;
    session.reset();
    unused.reset();
    _exit(same ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(*session->Run(inputs)[0], expected);
}

}  // namespace
}  // namespace edgeinfer
