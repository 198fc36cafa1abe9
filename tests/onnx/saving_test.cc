// A save is stopped at each of its system calls in turn, over an older model, with and without external weights.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "onnx/writer.h"
#include "runtime/load.h"
#include "support/file_faults.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

using Contents = std::map<std::string, std::string>;

class InterruptedSave : public testing::TestWithParam<bool> {
 protected:
  static constexpr double kOld = 1;
  static constexpr double kNew = 2;

  void Save(double weight) const {
    Model model = ParseModel(fmt::format("return float32[300]{{{0}}}, float32[400]{{{0}}}", weight));
    if (GetParam()) model.external_files = {"weights"};
    SaveModel(model, path_);
  }

  // The old model, alone in its folder.
  Contents Reset() const {
    for (const auto& [name, content] : Files()) std::filesystem::remove(folder_.path() / name);
    Save(kOld);
    return Files();
  }

  Contents Files() const {
    Contents files;
    for (const auto& file : std::filesystem::directory_iterator(folder_.path()))
      files[file.path().filename()] = AsText(FileBytes(file.path()).bytes());
    return files;
  }

  double SavedWeight() const {
    const Model model = ReadWholeModel(ModelSource::FromFile(path_));
    const double weight = model.graph->outputs()[0]->constant()->Real(0);
    EXPECT_EQ(model.graph->outputs()[1]->constant()->Real(399), weight);
    return weight;
  }

  TemporaryFolder folder_;
  std::string path_ = folder_.path() / "model.onnx";
};

TEST_P(InterruptedSave, ByAFullDiskChangesNothing) {
  for (int good_calls = 0;; ++good_calls) {
    const Contents before = Reset();
    ASSERT_EQ(before.size(), GetParam() ? 2U : 1U);
    const bool refused = FailsWith(
        [&] {
          const ScopedFileFault fault(FileFault::kDiskFull, good_calls);
          Save(kNew);
        },
        "cannot write it: No space left on device");
    if (!refused) {
      EXPECT_GE(good_calls, 4);
      EXPECT_EQ(SavedWeight(), kNew);
      return;
    }
    ASSERT_TRUE(Files() == before) << "after " << good_calls << " calls";
  }
}

TEST_P(InterruptedSave, ByAKillLeavesTheOldModelOrTheNewOne) {
  int times_old = 0;
  for (int good_calls = 0, status = SIGKILL; WIFSIGNALED(status); ++good_calls) {
    Reset();
    const pid_t child = fork();
    if (child == 0) {
      const ScopedFileFault fault(FileFault::kKilled, good_calls);
      Save(kNew);
      _exit(0);
    }
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_TRUE(status == 0 || WTERMSIG(status) == SIGKILL);
    const double weight = SavedWeight();
    ASSERT_TRUE(weight == kNew || (weight == kOld && status != 0)) << "after " << good_calls << " calls";
    times_old += weight == kOld ? 1 : 0;
  }
  EXPECT_GE(times_old, 4);
}

INSTANTIATE_TEST_SUITE_P(WeightsOutside, InterruptedSave, testing::Bool());

}  // namespace
}  // namespace edgeinfer
