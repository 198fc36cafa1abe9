// Makes one of the calls that saving depends on (write, fsync, linkat, rename) go wrong.
#pragma once

namespace edgeinfer {

enum class FileFault { kDiskFull, kKilled };

// While it lives, the call after `good_calls` others meets `fault`. A full disk stays full.
class ScopedFileFault {
 public:
  ScopedFileFault(FileFault fault, int good_calls);
  ScopedFileFault(const ScopedFileFault&) = delete;
  ScopedFileFault& operator=(const ScopedFileFault&) = delete;
  ~ScopedFileFault();
};

}  // namespace edgeinfer
