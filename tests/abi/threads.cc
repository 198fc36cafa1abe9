// For ThreadSanitizer: several threads load, describe, run and cancel with one model. usage: threads MODEL
// MODEL takes float32 [1,8,H,W], a trip count and, over a default, float32 [1]. Its outputs are float32.
#include <edgeinfer/edgeinfer.hpp>

#include <cstdio>
#include <future>

namespace {

constexpr int kTurns = 6;

std::vector<std::vector<float>> Answers(const ei::Model& model, ei::Session& session, int turn) {
  const int64_t side = 4 + turn % 3;
  std::vector<float> picture(8 * side * side);
  for (size_t i = 0; i < picture.size(); ++i) picture[i] = static_cast<float>((i * 7 + turn) % 11) / 5 - 1;
  session.SetInput(0, {1, 8, side, side}, picture);
  session.SetInput<int64_t>(1, {}, {3});
  turn % 2 == 0 ? session.UnsetInput(2) : session.SetInput<float>(2, {1}, {5});
  session.Run();
  std::vector<std::vector<float>> answers;
  for (size_t k = 0; k < model.outputs().size(); ++k) answers.push_back(session.Output<float>(k));
  return answers;
}

bool IsCancelledFromElsewhere(ei::Session& session) {
  session.SetInput<int64_t>(1, {}, {INT64_MAX});
  const auto canceller = std::async(std::launch::async, [&] { session.Cancel(); });
  try {
    session.Run();
  } catch (const ei::Error& error) {
    return error.status() == EI_CANCELLED;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const ei::Source source = ei::Source::FromFile(argv[1]);
  auto loading = std::async(std::launch::async, [&] { return ei::Model(source); });
  const ei::Model shared(source);
  const ei::Model own = loading.get();

  ei::Session judge(own, 1);
  std::vector<std::vector<std::vector<float>>> expected;
  for (int turn = 0; turn < kTurns; ++turn) expected.push_back(Answers(own, judge, turn));

  std::vector<std::future<int>> threads;
  for (int first = 0; first < 4; ++first) {
    threads.push_back(std::async(std::launch::async, [&, first] {
      ei::Session session(shared, 1 + first % 3);
      int right = 0;
      for (int i = first; i < first + 3 * kTurns; ++i)
        right += Answers(shared, session, i % kTurns) == expected[i % kTurns];
      return right + IsCancelledFromElsewhere(session);
    }));
  }
  int right = 0;
  for (auto& thread : threads) right += thread.get();
  std::printf("%d of %d\n", right, 4 * (3 * kTurns + 1));
}
