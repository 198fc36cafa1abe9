#include "base/cgroup.h"

#include <gtest/gtest.h>

#include "support/fake_root.h"

namespace edgeinfer {
namespace {

TEST(Cgroup, MemoryLimitIsTheTightestOnTheWayUp) {
  const auto limit = [](const FakeRoot& root) { return CgroupMemoryLimit(root.path()); };
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/a/b/c\n"},
                   {"sys/fs/cgroup/a/b/c/memory.max", "max\n"},
                   {"sys/fs/cgroup/a/b/memory.max", "9000\n"},
                   {"sys/fs/cgroup/a/memory.max", "5000\n"}}),
            5000);
  EXPECT_EQ(limit({{"proc/self/cgroup", "5:cpu:/\n4:memory:/docker/1f\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"}}),
            7000);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/memory.max", "max\n"}}), std::nullopt);
  EXPECT_EQ(CgroupMemoryLimit("/nonexistent"), std::nullopt);
}

TEST(Cgroup, CoreLimitIsTheTightestOnTheWayUp) {
  const auto limit = [](const FakeRoot& root) { return CgroupCoreLimit(root.path()); };
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/system.slice/camera.service\n"},
                   {"sys/fs/cgroup/system.slice/camera.service/cpu.max", "150000 100000\n"},
                   {"sys/fs/cgroup/system.slice/cpu.max", "max 100000\n"}}),
            2);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/system.slice/camera.service\n"},
                   {"sys/fs/cgroup/system.slice/camera.service/cpu.max", "300000 100000\n"},
                   {"sys/fs/cgroup/system.slice/cpu.max", "2000 10000\n"}}),
            1);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "300000 100000\n"}}), 3);
  EXPECT_EQ(limit({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}), std::nullopt);
}

TEST(Cgroup, CoreLimitOfVersion1IsThatOfTheCpuController) {
  const FakeRoot root({{"proc/self/cgroup", "4:cpuset:/other\n3:cpu,cpuacct:/a/b\n0::/a/b\n"},
                       {"sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us", "-1\n"},
                       {"sys/fs/cgroup/cpu/a/b/cpu.cfs_period_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n"},
                       {"sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n"}});
  EXPECT_EQ(CgroupCoreLimit(root.path()), 2);
}

}  // namespace
}  // namespace edgeinfer
