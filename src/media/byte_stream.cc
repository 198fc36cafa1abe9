#include "media/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/memory.h"

namespace edgeinfer {
namespace {

constexpr size_t kBlockBytes = 65536;

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

void Patience::Check(std::chrono::steady_clock::time_point waiting_since) const {
  if (should_stop && should_stop()) throw StreamStopped();
  Require(seconds == 0 || std::chrono::steady_clock::now() - waiting_since < std::chrono::duration<double>(seconds),
          "it has stalled: nothing came for {} s (--timeout); check the camera, or the program that writes it",
          seconds);
}

// Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to Ctrl-C.
ByteStream::ByteStream(std::string path, Patience patience)
    : path_(std::move(path)),
      patience_(std::move(patience)),
      descriptor_(path_ == kStandardInput ? STDIN_FILENO : open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) Fail("cannot open it: {}; check the path", LastError());
  struct stat status {};
  live_ = path_ == kStandardInput || fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode);
  if (!live_) file_bytes_ = static_cast<size_t>(std::min<uint64_t>(status.st_size, PTRDIFF_MAX / 2));
  Require(path_ != kStandardInput || isatty(descriptor_) == 0,
          "it is a terminal; pipe a recording or a camera into it");
}

ByteStream::~ByteStream() {
  if (descriptor_ >= 0 && path_ != kStandardInput) close(descriptor_);
}

bool ByteStream::BecomesReadable(int milliseconds) const {
  const auto waiting_since = std::chrono::steady_clock::now();
  pollfd request{descriptor_, POLLIN, 0};
  for (; live_ && milliseconds > 0; milliseconds -= kLongestWaitMilliseconds) {
    if (abandoned_ || (patience_.should_stop && patience_.should_stop())) throw StreamStopped();
    if (poll(&request, 1, std::min(milliseconds, kLongestWaitMilliseconds)) > 0) return true;
    patience_.Check(waiting_since);
  }
  return !live_;
}

void ByteStream::ReadBlock() {
  buffer_.erase(0, std::exchange(start_, 0));
  const size_t filled = buffer_.size();
  if (filled + kBlockBytes > buffer_.capacity()) RequireMachineCanHold(2 * static_cast<int64_t>(filled));
  buffer_.resize(filled + kBlockBytes);
  const ssize_t count = read(descriptor_, buffer_.data() + filled, kBlockBytes);
  if (count < 0 && errno != EINTR && errno != EAGAIN) Fail("cannot read it: {}", LastError());
  buffer_.resize(filled + static_cast<size_t>(std::max<ssize_t>(count, 0)));
  ended_ = count == 0;
}

bool ByteStream::Arrives(size_t least, int pause_milliseconds) {
  while (!ended_ && buffer_.size() - start_ < least) {
    if (!BecomesReadable(pause_milliseconds)) return false;
    ReadBlock();
  }
  return true;
}

ByteSpan ByteStream::Peek(size_t least) {
  while (!Arrives(least, INT_MAX)) continue;
  return AsBytes(buffer_).subspan(start_);
}

std::string ByteStream::Whole() {
  RequireMachineCanHold(static_cast<int64_t>(file_bytes_));
  buffer_.reserve(file_bytes_ + kBlockBytes);
  Peek(live_ ? kLargestPipedFile : SIZE_MAX);
  Require(ended_, "it has not ended after 256 MB; save it to a file, or if it is a stream, name its format with --raw");
  buffer_.erase(0, std::exchange(start_, 0));
  return std::exchange(buffer_, {});
}

std::string NameOfFile(const std::string& path) { return path == kStandardInput ? "standard input" : path; }

}  // namespace edgeinfer
