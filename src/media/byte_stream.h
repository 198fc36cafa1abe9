#pragma once

#include <functional>
#include <string>

#include "base/file.h"

namespace edgeinfer {

inline constexpr std::string_view kStandardInput = "-";

// What a wait for more bytes throws when it is told to stop. It is no Error, so that nothing reports it as one.
struct StreamStopped {};

// A file, a pipe or standard input, read once from the start. Errors do not name it; callers do.
class ByteStream {
 public:
  // `should_stop` is asked while a read waits.
  explicit ByteStream(std::string path, std::function<bool()> should_stop = {});
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // It may never end.
  bool is_live() const { return live_; }

  // The bytes that have arrived and are not skipped yet: at least `least`, unless the stream ends first.
  ByteSpan Peek(size_t least);
  void Skip(size_t count) { start_ += count; }

  // Everything, if nothing was skipped.
  std::string Whole();

 private:
  void WaitForBytes() const;

  std::string path_;
  std::function<bool()> should_stop_;
  int descriptor_;
  bool live_ = true;
  bool ended_ = false;
  std::string buffer_;
  size_t start_ = 0;
};

// For messages.
std::string NameOfFile(const std::string& path);

}  // namespace edgeinfer
