// Reads and prepares a video's frames on two threads of its own, while the caller runs the model.
//
//   the video --(reading thread)--> one frame --(preparing thread)--> one batch --> Take()
//
// Normally each thread waits until its place is free, so every frame is answered. For a live answer, a newer frame
// replaces the one in either place instead. Preparing then starts just before the caller is expected back, so that few
// frames are decoded in vain.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "pipeline/inputs/reader.h"

namespace edgeinfer {

struct ArrivedFrame : Frame {
  double time;  // In seconds since 1970.
};

// What came of a frame: a batch, or why it is damaged.
struct PreparedFrame {
  int64_t number = 0;
  std::optional<Batch> batch;
  std::string damage;
};

// Empty at the end.
std::optional<ArrivedFrame> AwaitFrame(Video& video);

class FrameQueue {
 public:
  using Prepare = std::function<PreparedFrame(ArrivedFrame)>;

  // It borrows `video`.
  FrameQueue(Video& video, Prepare prepare, bool only_newest);
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;
  ~FrameQueue();

  // Empty at the end. If the video fails, this does, after the frames that came before.
  std::optional<PreparedFrame> Take();

 private:
  using Clock = std::chrono::steady_clock;

  void Read();
  void PrepareAll();
  void Stop();

  Video& video_;
  Prepare prepare_;
  bool only_newest_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<ArrivedFrame> arrived_;
  std::optional<PreparedFrame> ready_;
  std::optional<PreparedFrame> damaged_;  // It goes first, and never replaces a good frame.
  bool reading_ = true;
  bool preparing_ = true;
  bool stopping_ = false;
  std::exception_ptr failure_;

  Clock::time_point taken_ = Clock::now();
  Clock::time_point start_preparing_ = taken_;
  Clock::duration preparation_{};

  std::thread reader_;
  std::thread preparer_;
};

}  // namespace edgeinfer
