#include "generate/generator.h"

#include <algorithm>

#include "runtime/cancellation.h"
#include "runtime/input_shapes.h"
#include "support/allocations.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

ModelSource TinyModel(const std::string& name) {
  return ModelSource::FromFile("tests/generate/models/" + name + "/model.onnx");
}

std::vector<int32_t> Prompt(int count) {
  std::vector<int32_t> tokens(static_cast<size_t>(count));
  for (int i = 0; i < count; ++i) tokens[static_cast<size_t>(i)] = (i * i + 3 * i + 5) % 61;
  return tokens;
}

const GenerationOptions kEndless = {.stop_tokens = std::vector<int32_t>()};

// The graph as written, on the whole sequence at once, with empty caches.
std::vector<float> JudgedScores(const ModelSource& source, const std::vector<int32_t>& tokens) {
  Session session(source, AtLevel(EI_LEVEL_NONE));
  std::vector<Tensor> inputs;
  for (const InputInfo& info : session.inputs()) {
    const int64_t length = info.name.starts_with("past") ? 0 : std::ssize(tokens);
    Tensor& input = inputs.emplace_back(
        info.dtype, ShapeWithFreeSizes(info, [&](size_t axis, size_t) { return axis == 0 ? 1 : length; }));
    for (int64_t i = 0; i < input.count(); ++i)
      input.SetInteger(i, info.name == "input_ids"      ? tokens[static_cast<size_t>(i)]
                          : info.name == "position_ids" ? i
                                                        : 1);
  }
  const Tensor& scores = *session.Run(inputs)[0];
  return {scores.data<float>() + scores.count() - scores.shape().back(), scores.data<float>() + scores.count()};
}

TEST(Generator, ScoresAsTheGraphDoesWithItsCacheInPlace) {
  for (const char* name : {"llama", "genai_llama", "opt"}) {
    Generator generator(TinyModel(name), {.threads = 2});
    EXPECT_TRUE(generator.decoder().has_cache_in_place()) << name;
    std::vector<int32_t> tokens = Prompt(9);
    generator.decoder().Score(tokens, nullptr);
    tokens.resize(6);
    for (const int32_t token : {7, 8, 9}) {
      tokens.push_back(token);
      generator.decoder().Score(tokens, nullptr);
    }
    const std::span<float> scores = generator.decoder().Score(tokens, nullptr);
    const std::vector<float> wanted = JudgedScores(TinyModel(name), tokens);
    for (size_t i = 0; i < wanted.size(); ++i) EXPECT_NEAR(scores[i], wanted[i], 1e-3) << name;
  }
}

TEST(Generator, DecodesWithoutNewPlans) {
  for (const char* name : {"llama", "genai_llama"}) {
    Generator generator(TinyModel(name), {.threads = 1});
    std::vector<int32_t> tokens = Prompt(12);
    const auto score = [&](size_t count) { generator.decoder().Score(std::span(tokens).first(count), nullptr); };
    for (const size_t count : {12, 4, 5}) score(count);
    const int64_t before = AllocationCount();
    for (size_t count = 6; count <= 12; ++count) score(count);
    EXPECT_EQ(AllocationCount() - before, 0) << name;
  }
}

TEST(Generator, GoesOnWithTheSameAnswerAfterItIsCancelled) {
  Generator generator(TinyModel("llama"), {.threads = 1});
  generator.Start(Prompt(5), kEndless);
  const std::vector wanted = {generator.Next(), generator.Next(), generator.Next()};
  generator.Start(Prompt(5), kEndless);
  EXPECT_EQ(generator.reused_tokens(), 4U);
  EXPECT_EQ(generator.Next(), wanted[0]);
  Cancellation cancellation;
  cancellation.Cancel();
  EXPECT_THROW(generator.Next(&cancellation), Interrupted);
  EXPECT_EQ(generator.Next(), wanted[1]);
  EXPECT_EQ(generator.Next(), wanted[2]);
}

}  // namespace
}  // namespace edgeinfer
