#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "base/stream_stopped.h"

namespace edgeinfer {

inline constexpr std::string_view kStandardInput = "-";
// Of a picture or an array. It keeps a stream that was mistaken for one from filling the memory.
inline constexpr size_t kLargestPipedFile = 256'000'000;

// A file, a pipe, standard input or bytes in memory, read once from the start. Errors do not name it; callers do.
class ByteStream {
 public:
  // `should_stop` is asked while a read waits.
  explicit ByteStream(std::string path, std::function<bool()> should_stop = {});
  explicit ByteStream(ByteSpan content) : live_(false), ended_(true), buffer_(AsText(content)) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  ~ByteStream();

  // It may never end.
  bool is_live() const { return live_; }

  // The bytes that have arrived and are not skipped yet: at least `least`, unless the stream ends first.
  ByteSpan Peek(size_t least);
  void Skip(size_t count) { start_ += count; }

  // Whether Peek(least) would return at once, after waiting for as long as the stream pauses for less than this.
  bool Arrives(size_t least, int pause_milliseconds);

  // Everything that is not skipped.
  std::string Whole();

 private:
  bool BecomesReadable(int milliseconds) const;
  void ReadBlock();

  std::string path_;
  std::function<bool()> should_stop_;
  int descriptor_ = -1;
  bool live_ = true;
  bool ended_ = false;
  size_t file_bytes_ = 0;
  std::string buffer_;
  size_t start_ = 0;
};

// For messages.
std::string NameOfFile(const std::string& path);

}  // namespace edgeinfer
