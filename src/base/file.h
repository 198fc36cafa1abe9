#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace edgeinfer {

using ByteSpan = std::span<const std::byte>;

inline std::string_view AsText(ByteSpan bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline ByteSpan AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// Whether both paths name one existing file, under any spelling and through any link.
bool SameFile(const std::string& a, const std::string& b);

// The path at the end of a chain of symbolic links. Nothing need be there yet.
std::string FollowLinks(const std::string& path);

// What tells one version of a file from another. Times are in nanoseconds.
struct FileStamp {
  uint64_t inode = 0;
  uint64_t links = 0;
  int64_t size = 0;
  int64_t modified = 0;
  int64_t changed = 0;  // Unlike `modified`, this cannot be set back, as `cp -p` does.

  bool IsSameVersion(const FileStamp& other) const;
};

// No file that has been written so far has a later time, unless a clock is wrong.
int64_t WallClockNow();

// An open file. It is read and never mapped, because touching a mapping of a file that has been truncated kills the
// process. Errors do not name the file; callers do.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // As it was when it was opened.
  const FileStamp& stamp() const { return stamp_; }
  // False for a pipe, a device, and the files of /proc, which only ReadAll() can read.
  bool has_size() const { return stamp_.size > 0; }

  void Read(int64_t offset, std::span<std::byte> into) const;
  std::string ReadAll() const;

  // Fails if the file is no longer the version that `stamp` describes.
  void RequireVersion(const FileStamp& stamp) const;
  // File times advance in ticks of some milliseconds. For a file that has only just been written, this waits for the
  // next tick, so that any later write changes its stamp.
  void AwaitNextTick() const;

 private:
  int descriptor_;
  FileStamp stamp_;
};

// A file's whole content. Errors do not name the file; callers do.
class FileBytes {
 public:
  explicit FileBytes(const std::string& path) : content_(InputFile(path).ReadAll()) {}
  ByteSpan bytes() const { return AsBytes(content_); }

 private:
  std::string content_;
};

// Writes beside `path` and renames on Commit(), so that a failure or a kill leaves any old file whole. If `path` is a
// link, its target is replaced and the link stays. A device or a pipe, which cannot be replaced, is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(ByteSpan bytes);
  // Replaces the first bytes that were written, as a header whose counts are known last. A pipe cannot.
  void RewriteStart(ByteSpan bytes);
  // The file takes its name. It may still be written to, and then grows in place.
  void Commit();

 private:
  void Check(bool succeeded) const;

  std::string path_;
  std::string target_;  // Empty if it is written directly.
  std::string temporary_path_;
  int descriptor_ = -1;
};

void WriteFileAtomically(const std::string& path, ByteSpan bytes);

}  // namespace edgeinfer
