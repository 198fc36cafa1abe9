#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>

#include "base/file.h"
#include "base/stream_stopped.h"

namespace edgeinfer {

inline constexpr std::string_view kStandardInput = "-";
// Of a picture or an array. It keeps a stream that was mistaken for one from filling the memory.
inline constexpr size_t kLargestPipedFile = 256'000'000;

// A signal may go to another thread, or come just before a wait, so each wait is short.
inline constexpr int kLongestWaitMilliseconds = 100;

// What ends a wait for a pipe or a camera.
struct Patience {
  std::function<bool()> should_stop;
  double seconds = 0;  // After which the stream counts as stalled. 0 waits for ever.

  // Throws StreamStopped, or fails if nothing has come for too long.
  void Check(std::chrono::steady_clock::time_point waiting_since) const;
};

// A file, a pipe, standard input or bytes in memory, read once from the start. Errors do not name it; callers do.
class ByteStream {
 public:
  explicit ByteStream(std::string path, Patience patience = {});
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

  // From another thread: makes a wait throw StreamStopped.
  void Abandon() { abandoned_ = true; }

  // Everything that is not skipped.
  std::string Whole();

 private:
  bool BecomesReadable(int milliseconds) const;
  void ReadBlock();

  std::string path_;
  Patience patience_;
  std::atomic<bool> abandoned_ = false;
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
