#include "pipeline/inputs/frame_queue.h"

#include <utility>

namespace edgeinfer {

std::optional<ArrivedFrame> AwaitFrame(Video& video) {
  std::optional<Frame> frame = video.NextFrame();
  if (!frame) return std::nullopt;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  return ArrivedFrame{std::move(*frame), std::chrono::duration<double>(now.time_since_epoch()).count()};
}

FrameQueue::FrameQueue(Video& video, Prepare prepare, bool only_newest)
    : video_(video), prepare_(std::move(prepare)), only_newest_(only_newest), reader_([this] { Read(); }) {
  try {
    preparer_ = std::thread([this] { PrepareAll(); });
  } catch (...) {
    Stop();
    throw;
  }
}

FrameQueue::~FrameQueue() { Stop(); }

void FrameQueue::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  video_.Abandon();
  changed_.notify_all();
  reader_.join();
  if (preparer_.joinable()) preparer_.join();
}

void FrameQueue::Read() {
  std::exception_ptr failure;
  try {
    while (std::optional<ArrivedFrame> frame = AwaitFrame(video_)) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return only_newest_ || !arrived_ || stopping_; });
      if (stopping_) break;
      arrived_ = std::move(frame);
      changed_.notify_all();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = failure;
  reading_ = false;
  changed_.notify_all();
}

void FrameQueue::PrepareAll() {
  std::unique_lock lock(mutex_);
  try {
    while (!stopping_ && (arrived_ || reading_)) {
      if (!arrived_ || damaged_ || (ready_ && !only_newest_)) {
        changed_.wait(lock);
      } else if (only_newest_ && Clock::now() < start_preparing_) {
        changed_.wait_until(lock, Clock::time_point(start_preparing_));
      } else {
        ArrivedFrame frame = *std::exchange(arrived_, std::nullopt);
        changed_.notify_all();
        lock.unlock();
        const Clock::time_point start = Clock::now();
        PreparedFrame prepared = prepare_(std::move(frame));
        lock.lock();
        preparation_ = Clock::now() - start;
        (prepared.batch ? ready_ : damaged_) = std::move(prepared);
        changed_.notify_all();
      }
    }
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    failure_ = std::current_exception();
  }
  preparing_ = false;
  changed_.notify_all();
}

std::optional<PreparedFrame> FrameQueue::Take() {
  std::unique_lock lock(mutex_);
  const Clock::duration away = Clock::now() - taken_;
  start_preparing_ = {};
  changed_.notify_all();
  changed_.wait(lock, [&] { return ready_ || damaged_ || !preparing_; });
  if (!ready_ && !damaged_ && failure_) std::rethrow_exception(failure_);
  std::optional<PreparedFrame> frame = std::exchange(damaged_ ? damaged_ : ready_, std::nullopt);
  taken_ = Clock::now();
  start_preparing_ = taken_ + away - 2 * preparation_;
  changed_.notify_all();
  return frame;
}

}  // namespace edgeinfer
