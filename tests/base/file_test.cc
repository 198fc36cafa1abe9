#include "base/file.h"

#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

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
