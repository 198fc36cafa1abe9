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

TEST(AtomicFile, WritesThroughLinksAndKeepsThem) {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const fs::path link = folder.path() / "first";
  const fs::path target = folder.path() / "real/target";
  fs::create_directory(folder.path() / "real");
  fs::create_symlink("real/second", link);
  fs::create_symlink("target", folder.path() / "real/second");
  WriteFileAtomically(link, AsBytes("was dangling"));
  EXPECT_EQ(AsText(FileBytes(target).bytes()), "was dangling");
  fs::permissions(target, fs::perms::owner_all);
  WriteFileAtomically(link, AsBytes("new"));
  EXPECT_EQ(AsText(FileBytes(target).bytes()), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(fs::is_symlink(link) && fs::is_symlink(folder.path() / "real/second"));

  fs::create_symlink("loop", folder.path() / "loop");
  EXPECT_TRUE(FailsWith([&] { WriteFileAtomically(folder.path() / "loop", {}); }, "form a loop"));
}

TEST(AtomicFile, TakesTheLongestNameAndKeepsPermissions) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / std::string(255, 'n');
  WriteFileAtomically(path, AsBytes("old"));
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  WriteFileAtomically(path, AsBytes("new"));
  EXPECT_EQ(AsText(FileBytes(path).bytes()), "new");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms::owner_all);
}

}  // namespace
}  // namespace edgeinfer
