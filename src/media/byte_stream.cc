#include "media/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/memory.h"

namespace edgeinfer {
namespace {

constexpr size_t kBlockBytes = 65536;
constexpr size_t kLargestPipedFile = 256'000'000;

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to Ctrl-C.
ByteStream::ByteStream(std::string path, std::function<bool()> should_stop)
    : path_(std::move(path)),
      should_stop_(std::move(should_stop)),
      descriptor_(path_ == kStandardInput ? STDIN_FILENO : open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) Fail("cannot open it: {}; check the path", LastError());
  struct stat status {};
  live_ = path_ == kStandardInput || fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode);
  Require(path_ != kStandardInput || isatty(descriptor_) == 0,
          "it is a terminal; pipe a recording or a camera into it");
}

ByteStream::~ByteStream() {
  if (path_ != kStandardInput) close(descriptor_);
}

// A signal may go to another thread, or come just before the wait, so each wait is short.
void ByteStream::WaitForBytes() const {
  constexpr int kMilliseconds = 100;
  pollfd request{descriptor_, POLLIN, 0};
  do {
    if (should_stop_ && should_stop_()) throw StreamStopped();
  } while (poll(&request, 1, kMilliseconds) <= 0);
}

ByteSpan ByteStream::Peek(size_t least) {
  if (buffer_.size() - start_ < least) buffer_.erase(0, std::exchange(start_, 0));
  while (!ended_ && buffer_.size() - start_ < least) {
    if (live_) WaitForBytes();
    const size_t filled = buffer_.size();
    if (filled + kBlockBytes > buffer_.capacity()) RequireMachineCanHold(2 * static_cast<int64_t>(filled));
    buffer_.resize(filled + kBlockBytes);
    const ssize_t count = read(descriptor_, buffer_.data() + filled, kBlockBytes);
    if (count < 0 && errno != EINTR && errno != EAGAIN) Fail("cannot read it: {}", LastError());
    buffer_.resize(filled + static_cast<size_t>(std::max<ssize_t>(count, 0)));
    ended_ = count == 0;
  }
  return AsBytes(buffer_).subspan(start_);
}

std::string ByteStream::Whole() {
  if (!live_) return std::string(AsText(FileBytes(path_).bytes()));
  Require(Peek(kLargestPipedFile).size() < kLargestPipedFile,
          "it has not ended after 256 MB; save it to a file, or if it is a stream, name its format with --raw");
  return std::move(buffer_);
}

std::string NameOfFile(const std::string& path) { return path == kStandardInput ? "standard input" : path; }

}  // namespace edgeinfer
