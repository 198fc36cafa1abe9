#include "base/memory.h"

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

}  // namespace
}  // namespace edgeinfer
