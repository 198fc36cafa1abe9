#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "base/checked.h"
#include "base/memory.h"

namespace edgeinfer {
namespace {

// Protobuf's limit for one message; it also ends an endless device.
constexpr size_t kLongestStream = 0x7fffffff;
constexpr int kMostLinks = 40;  // As in Linux.
constexpr const char* kFileChanged = "the file has changed since it was opened; load it again";

std::string LastError() { return std::generic_category().message(errno); }

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

std::string ReadToEnd(int descriptor) {
  std::string content;
  std::array<char, 65536> block{};
  while (true) {
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) Fail("cannot read it: {}", LastError());
    if (count > 0) content.append(block.data(), static_cast<size_t>(count));
    Require(content.size() <= kLongestStream, "it is a stream of over 2 GB; save it to a file first");
  }
}

int64_t InNanoseconds(const timespec& time) { return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec; }

int64_t ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return InNanoseconds(time);
}

FileStamp StampOf(const struct stat& status) {
  return {status.st_ino, status.st_nlink, S_ISREG(status.st_mode) ? status.st_size : 0, InNanoseconds(status.st_mtim),
          InNanoseconds(status.st_ctim)};
}

std::string FolderOf(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

std::string NameInProc(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// A file without a name vanishes with its process, so a kill leaves nothing to fill the card. -1 where the file system
// (FAT) has none, or where it could not be named later.
int OpenUnnamed(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(NameInProc(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
  return -1;
}

// The first name beside `path` that `create` can take, or "" if it fails for another reason. It does not contain the
// file's own name, which may be as long as names can be.
template <typename Create>
std::string TakeTemporaryName(const std::string& path, const Create& create) {
  for (int attempt = 0;; ++attempt) {
    std::string name = fmt::format("{}/edgeinfer-{}-{}.tmp", FolderOf(path), getpid(), attempt);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return "";
  }
}

}  // namespace

bool SameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

std::string FollowLinks(const std::string& path) {
  std::filesystem::path current = path;
  for (int followed = 0; followed <= kMostLinks; ++followed) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(current, not_a_link);
    if (not_a_link) return current;
    current = current.parent_path() / target;
  }
  Fail("{}: its symbolic links form a loop; remove one of them", path);
}

// Deleting a file, or renaming another over it, sets `changed` and leaves the content as it is.
bool FileStamp::IsSameVersion(const FileStamp& other) const {
  return inode == other.inode && size == other.size && modified == other.modified &&
         (changed == other.changed || links != other.links);
}

int64_t WallClockNow() { return ReadClock(CLOCK_REALTIME); }

InputFile::InputFile(const std::string& path) {
  OpenFile file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status {};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0)
    Fail("cannot open it: {}; check the path", LastError());
  Require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
  stamp_ = StampOf(status);
  descriptor_ = std::exchange(file.descriptor, -1);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::Read(int64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count = pread64(descriptor_, into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) Fail("cannot read it: {}", LastError());
    Require(count > 0, "{}", kFileChanged);
    into = into.subspan(static_cast<size_t>(count));
    offset += count;
  }
}

std::string InputFile::ReadAll() const {
  if (!has_size()) return ReadToEnd(descriptor_);
  RequireMachineCanHold(stamp_.size);
  std::string content(ToSize(stamp_.size), '\0');
  // The files of /sys claim a page, and hold less.
  size_t filled = 0;
  while (filled < content.size()) {
    const ssize_t count = pread64(descriptor_, &content[filled], content.size() - filled, static_cast<int64_t>(filled));
    if (count < 0 && errno != EINTR) Fail("cannot read it: {}", LastError());
    if (count == 0) content.resize(filled);
    if (count > 0) filled += static_cast<size_t>(count);
  }
  RequireVersion(stamp_);
  return content;
}

void InputFile::RequireVersion(const FileStamp& stamp) const {
  struct stat status {};
  Require(fstat(descriptor_, &status) == 0 && StampOf(status).IsSameVersion(stamp), "{}", kFileChanged);
}

void InputFile::AwaitNextTick() const {
  constexpr int64_t kLongestTick = 10'000'000;  // Of a kernel that runs at 100 Hz.
  // A time further ahead comes from another machine's clock.
  for (int64_t ahead = 0; (ahead = stamp_.changed - ReadClock(CLOCK_REALTIME_COARSE)) >= 0 && ahead <= kLongestTick;)
    std::this_thread::sleep_for(std::chrono::microseconds(250));
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(FollowLinks(path_)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  // /dev/stdout may lead to a file that no longer has a name.
  if (exists && (!S_ISREG(old.st_mode) || !SameFile(path_, target_))) {
    target_.clear();
    descriptor_ = open(path_.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
    Check(descriptor_ >= 0);
    return;
  }
  descriptor_ = OpenUnnamed(FolderOf(target_));
  if (descriptor_ < 0) {
    temporary_path_ = TakeTemporaryName(target_, [&](const char* name) {
      return (descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
    });
    Check(descriptor_ >= 0);
  }
  if (!exists) return;
  [[maybe_unused]] const int only_root_may = fchown(descriptor_, old.st_uid, old.st_gid);
  fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::Write(ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    Check(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

void AtomicFile::RewriteStart(ByteSpan bytes) {
  Check(pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
}

void AtomicFile::Commit() {
  if (target_.empty()) return;
  Check(fsync(descriptor_) == 0);
  if (temporary_path_.empty()) {
    const std::string unnamed = NameInProc(descriptor_);
    temporary_path_ = TakeTemporaryName(target_, [&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    Check(!temporary_path_.empty());
  }
  Check(rename(temporary_path_.c_str(), target_.c_str()) == 0);
  temporary_path_.clear();
  // The rename survives a power cut only once the folder is on disk. Some file systems cannot sync folders.
  const OpenFile directory{open(FolderOf(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (directory.descriptor >= 0) fsync(directory.descriptor);
}

void AtomicFile::Check(bool succeeded) const {
  if (!succeeded) Fail("{}: cannot write it: {}; check the folder and its free space", path_, LastError());
}

void WriteFileAtomically(const std::string& path, ByteSpan bytes) {
  AtomicFile file(path);
  file.Write(bytes);
  file.Commit();
}

}  // namespace edgeinfer
