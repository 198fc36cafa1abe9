#include "media/sound/callback_stream.h"

#include <algorithm>
#include <cstring>

namespace edgeinfer {

uint64_t CallbackStream::Read(void* target, uint64_t count) noexcept {
  uint64_t done = 0;
  try {
    while (done < count && !ended_) {
      const ByteSpan arrived = stream_.Peek(1);
      const auto size = static_cast<size_t>(std::min<uint64_t>(arrived.size(), count - done));
      if (target != nullptr) std::memcpy(static_cast<std::byte*>(target) + done, arrived.data(), size);
      stream_.Skip(size);
      done += size;
      ended_ = arrived.empty();
    }
  } catch (...) {
    failure_ = std::current_exception();
    ended_ = true;
  }
  position_ += static_cast<int64_t>(done);
  return done;
}

bool CallbackStream::Seek(int64_t offset, bool from_start) noexcept {
  const int64_t step = from_start ? offset - position_ : offset;
  return step >= 0 && Read(nullptr, static_cast<uint64_t>(step)) == static_cast<uint64_t>(step);
}

void CallbackStream::Rethrow() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace edgeinfer
