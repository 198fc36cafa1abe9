#include "support/file_faults.h"

#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <optional>

namespace edgeinfer {
namespace {

std::optional<FileFault> armed;
int good_calls_left = 0;

bool MeetsFault() {
  if (!armed || good_calls_left-- > 0) return false;
  if (armed == FileFault::kKilled) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

}  // namespace

ScopedFileFault::ScopedFileFault(FileFault fault, int good_calls) {
  armed = fault;
  good_calls_left = good_calls;
}

ScopedFileFault::~ScopedFileFault() { armed.reset(); }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" {
ssize_t __real_write(int file, const void* bytes, size_t size);
int __real_fsync(int file);
int __real_linkat(int from_folder, const char* from, int to_folder, const char* to, int flags);
int __real_rename(const char* from, const char* to);

ssize_t __wrap_write(int file, const void* bytes, size_t size) {
  return MeetsFault() ? -1 : __real_write(file, bytes, size);
}
int __wrap_fsync(int file) { return MeetsFault() ? -1 : __real_fsync(file); }
int __wrap_linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  return MeetsFault() ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}
int __wrap_rename(const char* from, const char* to) { return MeetsFault() ? -1 : __real_rename(from, to); }
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace edgeinfer
