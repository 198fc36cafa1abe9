#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace edgeinfer {

using ByteSpan = std::span<const std::byte>;

inline std::string_view AsText(ByteSpan bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline ByteSpan AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// A file's content: mapped where possible, read otherwise (a pipe). Errors do not name the file; callers do.
class FileBytes {
 public:
  explicit FileBytes(const std::string& path);
  FileBytes(const FileBytes&) = delete;
  FileBytes& operator=(const FileBytes&) = delete;
  ~FileBytes();

  ByteSpan bytes() const { return bytes_; }

  // Drops the pages of `part` from resident memory, once it has been copied. They stay readable.
  void Evict(ByteSpan part) const;

 private:
  ByteSpan bytes_;
  void* mapping_ = nullptr;
  std::string unmappable_;
};

// Writes beside `path` and renames on Commit(), so that a failure or a kill leaves any old file whole.
// A device or a pipe, which cannot be replaced, is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void Write(ByteSpan bytes);
  void Commit();

 private:
  void Check(bool succeeded) const;

  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

void WriteFileAtomically(const std::string& path, ByteSpan bytes);

}  // namespace edgeinfer
