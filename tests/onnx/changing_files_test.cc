// A model's files change after its source was made, or while it is read.
#include <fstream>
#include <thread>

#include "onnx/writer.h"
#include "runtime/load.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// With its weights inside, or outside.
class ChangingFiles : public testing::TestWithParam<bool> {
 protected:
  void Save(const fs::path& path, int weight, int count = 5000) const {
    Model model =
        ParseModel(fmt::format("default gain float32[]{{1}}; return Mul(float32[{}]{{{}}}, gain)", count, weight));
    if (GetParam()) model.external_files = {"weights"};
    SaveModel(model, path);
  }
  std::string WeightsOf(const fs::path& model) const { return model.string() + (GetParam() ? ".data" : ""); }
  // The bytes of such a file with other weights.
  std::string Other(int weight, int count = 5000) const {
    const TemporaryFolder elsewhere;
    Save(elsewhere.path() / "m.onnx", weight, count);
    return std::string(AsText(FileBytes(WeightsOf(elsewhere.path() / "m.onnx")).bytes()));
  }
  void Overwrite(const std::string& bytes) const { std::ofstream(WeightsOf(path_), std::ios::binary) << bytes; }
  static double Answer(Session& session) {
    return session.Run(std::vector{Tensor::Scalar(DType::kFloat32, 10)})[0]->Real(7);
  }

  TemporaryFolder folder_;
  fs::path path_ = folder_.path() / "m.onnx";
};

TEST_P(ChangingFiles, LeaveALoadedModelAsItWas) {
  Save(path_, 2);
  const ModelSource source = ModelSource::FromFile(path_);
  Session session(source);
  for (const std::string& replacement : {Other(5), std::string()}) {
    const auto time = fs::last_write_time(WeightsOf(path_));
    Overwrite(replacement);
    fs::last_write_time(WeightsOf(path_), time);
    Session second(session.model(), 1);
    EXPECT_EQ(Answer(second), 20);
    EXPECT_TRUE(FailsWith([&] { Session again(source); }, "has changed since"));
  }
}

TEST_P(ChangingFiles, AreNoticedBeforeTheFirstLoad) {
  Save(path_, 2);
  const ModelSource source = ModelSource::FromFile(path_);
  std::this_thread::sleep_for(std::chrono::milliseconds(25));  // File times are that coarse.
  Overwrite(Other(5));
  EXPECT_TRUE(FailsWith([&] { Session session(source); }, "has changed since"));
}

TEST_P(ChangingFiles, AreNoticedByAModelTooLargeToKeep) {
  constexpr int kCount = 2'200'000;
  Save(path_, 2, kCount);
  const int64_t before = MemoryInUse();
  Session session(ModelSource::FromFile(path_));
  EXPECT_LT(MemoryInUse() - before, kCount * 5);
  {
    Session second(session.model(), 1);
    EXPECT_EQ(Answer(second), 20);
  }
  Overwrite("");
  EXPECT_TRUE(FailsWith([&] { Answer(session); }, "has changed since"));
  EXPECT_EQ(session.Run(std::vector{Tensor()})[0]->Real(7), 2);
}

TEST_P(ChangingFiles, NeverGiveAMixtureWhileTheyAreRead) {
  constexpr int kCount = 100'000;
  Save(path_, 2, kCount);
  const std::string versions[] = {Other(5, kCount), Other(2, kCount)};
  const std::jthread writer([&](const std::stop_token& stop) {
    for (size_t turn = 0; !stop.stop_requested(); ++turn) {
      Overwrite(versions[turn % 2]);
      std::this_thread::sleep_for(std::chrono::milliseconds(turn % 4 == 0 ? 30 : 0));
    }
  });
  for (int loaded = 0; loaded < 30;) {
    try {
      const Model model = ReadWholeModel(ModelSource::FromFile(path_));
      const Tensor& weights = *model.graph->nodes().back().constant_input(0);
      ASSERT_EQ(weights.Real(0), weights.Real(kCount - 1));
      ++loaded;
    } catch (const Error&) {
      std::this_thread::yield();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(WeightsOutside, ChangingFiles, testing::Bool());

TEST(ModelSource, OutlivesItsName) {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "m.onnx";
  Model first = ParseModel("return Neg(2)");
  Model second = ParseModel("return Neg(3)");
  SaveModel(first, path);
  const ModelSource source = ModelSource::FromFile(path);
  SaveModel(second, path);
  EXPECT_EQ(Session(source).Run({})[0]->Real(0), -2);
}

}  // namespace
}  // namespace edgeinfer
