#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/checked.h"
#include "base/text.h"

namespace edgeinfer {
namespace {

// Protobuf's limit for one message; it also ends an endless device.
constexpr size_t kLargestUnmappable = 0x7fffffff;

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
    Require(content.size() <= kLargestUnmappable, "it is a stream of over 2 GB; save it to a file first");
  }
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

FileBytes::FileBytes(const std::string& path) {
  const OpenFile file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status {};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0)
    Fail("cannot open it: {}; check the path", LastError());
  Require(!S_ISDIR(status.st_mode), "it is a folder, not a file");
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    unmappable_ = ReadToEnd(file.descriptor);
    bytes_ = AsBytes(unmappable_);
    return;
  }
  const size_t size = ToSize(status.st_size);
  mapping_ = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (mapping_ == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    Require(errno == ENOMEM, "cannot map its {} bytes: {}", size, LastError());
    throw OutOfMemory(fmt::format("its {} are {}", FormatBytes(status.st_size),
                                  sizeof(void*) == 4 ? "too large for a 32-bit process; use the aarch64 build"
                                                     : "more than this process may map; raise its limit (ulimit -v)"));
  }
  bytes_ = {static_cast<const std::byte*>(mapping_), size};
}

FileBytes::~FileBytes() {
  if (mapping_ != nullptr) munmap(mapping_, bytes_.size());
}

void FileBytes::Evict(ByteSpan part) const {
  if (mapping_ == nullptr) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto offset = static_cast<size_t>(part.data() - bytes_.data());
  madvise(static_cast<std::byte*>(mapping_) + offset / page * page, part.size() + offset % page, MADV_DONTNEED);
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    Check(descriptor_ >= 0);
    return;
  }
  descriptor_ = OpenUnnamed(FolderOf(path_));
  if (descriptor_ < 0) {
    temporary_path_ = TakeTemporaryName(path_, [&](const char* name) {
      return (descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
    });
    Check(descriptor_ >= 0);
  }
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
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

void AtomicFile::Commit() {
  struct stat status {};
  Check(fstat(descriptor_, &status) == 0);
  if (!S_ISREG(status.st_mode)) return;
  Check(fsync(descriptor_) == 0);
  if (temporary_path_.empty()) {
    const std::string unnamed = NameInProc(descriptor_);
    temporary_path_ = TakeTemporaryName(path_, [&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    Check(!temporary_path_.empty());
  }
  Check(rename(temporary_path_.c_str(), path_.c_str()) == 0);
  temporary_path_.clear();
  // The rename survives a power cut only once the folder is on disk. Some file systems cannot sync folders.
  const OpenFile directory{open(FolderOf(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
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
