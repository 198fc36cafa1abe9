#include "base/memory.h"

#include <filesystem>

#include "base/file.h"
#include "base/machine_memory.h"
#include "support/models.h"
#include "support/scoped.h"

namespace edgeinfer {
namespace {

TEST(MemoryLimit, CoversTheTotalOfWhatLives) {
  const ScopedMemoryLimit limit(MemoryInUse() + 1'000'000);
  auto first = AllocateBytes(600'000);
  EXPECT_TRUE(FailsWith([] { AllocateBytes(600'000); }, "needs 600.0 KB of memory beside the"));
  first.reset();
  EXPECT_NE(AllocateBytes(1'000'000), nullptr);
}

TEST(MemoryLimit, IsTheMachinesByDefault) {
  { const ScopedMemoryLimit limit(1); }
  EXPECT_EQ(MemoryLimit(), MachineMemory());
  EXPECT_TRUE(FailsWith([] { AllocateBytes(int64_t{1} << 50); },
                        sizeof(void*) == 4 ? "too large for a 32-bit process" : "this machine allows"));
}

TEST(MemoryLimit, FailedAllocationsGainContextAndKeepTheirKind) {
  const auto nested = [](const std::function<void()>& action) {
    InContext([] { return "outer"; }, [&] { InContext([] { return "inner"; }, action); });
  };
  EXPECT_THROW(nested([] { throw std::bad_alloc(); }), OutOfMemory);
  EXPECT_THROW(nested([] { AllocateBytes(int64_t{1} << 50); }), OutOfMemory);
  EXPECT_THROW(nested([] { throw std::logic_error("ours"); }), std::logic_error);
  EXPECT_TRUE(FailsWith([&] { nested([] { throw std::length_error(""); }); }, "outer: inner: out of memory"));
}

std::optional<int64_t> LimitGiven(std::initializer_list<std::pair<std::string, std::string>> files) {
  const TemporaryFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    WriteFileAtomically(root.path() / name, AsBytes(content));
  }
  return CgroupMemoryLimit(root.path());
}

TEST(CgroupMemoryLimit, IsTheTightestOnTheWayUp) {
  EXPECT_EQ(LimitGiven({{"proc/self/cgroup", "0::/a/b/c\n"},
                        {"sys/fs/cgroup/a/b/c/memory.max", "max\n"},
                        {"sys/fs/cgroup/a/b/memory.max", "9000\n"},
                        {"sys/fs/cgroup/a/memory.max", "5000\n"}}),
            5000);
  EXPECT_EQ(LimitGiven({{"proc/self/cgroup", "5:cpu:/\n4:memory:/docker/1f\n"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"}}),
            7000);
  EXPECT_EQ(LimitGiven({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}), std::nullopt);
  EXPECT_EQ(LimitGiven({}), std::nullopt);
}

}  // namespace
}  // namespace edgeinfer
