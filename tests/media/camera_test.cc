// No camera has been tested. The fake follows the kernel's Documentation/userspace-api/media/v4l, and refuses the calls
// that it says a driver refuses.
#include "media/video/camera.h"

#include <gmock/gmock.h>
#include <linux/videodev2.h>

#include <deque>

#include "media/picture/jpeg.h"

namespace edgeinfer {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint32_t kFakeWidth = 6;
constexpr uint32_t kFakeHeight = 4;
constexpr uint32_t kFakeStride = 16;
constexpr uint32_t kBufferBytes = 4096;

struct Capture {
  std::string bytes;
  uint32_t sequence = 0;
  uint32_t flags = 0;
  int error = 0;
};

struct FakeCamera : CameraDevice {
  int Control(unsigned long request, void* argument) override {
    switch (request) {
      case VIDIOC_QUERYCAP:
        // `capabilities` describes every node of the device together.
        static_cast<v4l2_capability*>(argument)->capabilities =
            V4L2_CAP_DEVICE_CAPS | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        static_cast<v4l2_capability*>(argument)->device_caps = abilities;
        return 0;
      case VIDIOC_S_FMT:
        if (is_busy || !buffers.empty()) return EBUSY;
        [[fallthrough]];
      case VIDIOC_G_FMT:
        return Describe(*static_cast<v4l2_format*>(argument));
      case VIDIOC_REQBUFS:
        return MakeBuffers(*static_cast<v4l2_requestbuffers*>(argument));
      case VIDIOC_STREAMON:
        is_streaming = *static_cast<int*>(argument) == V4L2_BUF_TYPE_VIDEO_CAPTURE && !buffers.empty();
        return is_streaming ? 0 : EINVAL;
      case VIDIOC_QUERYBUF:
      case VIDIOC_QBUF:
      case VIDIOC_DQBUF:
        return UseBuffer(request, *static_cast<v4l2_buffer*>(argument));
      default:
        return ENOTTY;
    }
  }

  // A driver replaces what it does not have, rather than fail.
  int Describe(v4l2_format& request) const {
    if (request.type != V4L2_BUF_TYPE_VIDEO_CAPTURE) return EINVAL;
    v4l2_pix_format& format = request.fmt.pix;
    if (std::count(formats.begin(), formats.end(), format.pixelformat) == 0) format.pixelformat = formats[0];
    format.width = kFakeWidth;
    format.height = kFakeHeight;
    format.bytesperline = format.pixelformat == V4L2_PIX_FMT_MJPEG ? 0 : kFakeStride;
    format.colorspace = colour_space;
    return 0;
  }

  // It grants fewer than are asked for.
  int MakeBuffers(v4l2_requestbuffers& request) {
    if (request.type != V4L2_BUF_TYPE_VIDEO_CAPTURE || request.memory != V4L2_MEMORY_MMAP) return EINVAL;
    buffers.assign(request.count = 2, std::string(kBufferBytes, 'x'));
    return 0;
  }

  int UseBuffer(unsigned long request, v4l2_buffer& buffer) {
    if (buffer.type != V4L2_BUF_TYPE_VIDEO_CAPTURE || buffer.memory != V4L2_MEMORY_MMAP ||
        buffer.index >= buffers.size())
      return EINVAL;
    if (request == VIDIOC_DQBUF) return Dequeue(buffer);
    buffer.m.offset = buffer.index * kBufferBytes;
    buffer.length = kBufferBytes;
    if (request == VIDIOC_QUERYBUF) return 0;
    if (std::count(queued.begin(), queued.end(), buffer.index) > 0) return EINVAL;
    queued.push_back(buffer.index);
    // A queued buffer is the driver's to fill.
    std::fill_n(buffers[buffer.index].begin(), kBufferBytes, 'x');
    buffer.flags = V4L2_BUF_FLAG_QUEUED;
    return 0;
  }

  int Dequeue(v4l2_buffer& buffer) {
    if (!is_streaming) return EINVAL;
    if (!std::exchange(has_waited, false) || queued.empty() || captures.empty()) return EAGAIN;
    const Capture capture = captures.front();
    captures.pop_front();
    buffer.index = queued.front();
    queued.pop_front();
    std::copy(capture.bytes.begin(), capture.bytes.end(), buffers[buffer.index].begin());
    buffer.bytesused = static_cast<uint32_t>(capture.bytes.size());
    buffer.sequence = capture.sequence;
    buffer.flags = capture.flags;
    return capture.error;
  }

  ByteSpan Map(uint32_t offset, uint32_t length) override {
    return AsBytes(buffers.at(offset / kBufferBytes)).first(length);
  }
  void Wait(int /*milliseconds*/) override { has_waited = true; }

  uint32_t abilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
  std::vector<uint32_t> formats = {V4L2_PIX_FMT_YUYV};
  uint32_t colour_space = V4L2_COLORSPACE_SRGB;
  bool is_busy = false;
  std::deque<Capture> captures;

  std::vector<std::string> buffers;
  std::deque<uint32_t> queued;
  bool is_streaming = false;
  bool has_waited = false;
};

std::unique_ptr<Video> Opened(const FakeCamera& camera, const std::optional<FrameFormat>& wanted = {},
                              Patience patience = {}) {
  return OpenCamera(std::make_unique<FakeCamera>(camera), wanted, std::move(patience));
}

std::string GreyYuyv(uint8_t luma) {
  std::string frame(kFakeStride * kFakeHeight, '\x80');
  for (uint32_t pixel = 0; pixel < kFakeWidth * kFakeHeight; ++pixel)
    frame[pixel / kFakeWidth * kFakeStride + pixel % kFakeWidth * 2] = static_cast<char>(luma);
  return frame;
}

// Of the last pixel, which a wrong stride would miss.
int GreyOf(const std::optional<Frame>& frame) {
  const Tensor pixels = frame->picture({}).pixels;
  EXPECT_EQ(pixels.shape(), (Shape{kFakeHeight, kFakeWidth, 3}));
  return pixels.data<uint8_t>()[pixels.count() - 1];
}

TEST(Camera, TakesYuyvInItsRangeAndNumbersFramesPastThoseThatWereLost) {
  FakeCamera camera;
  camera.captures = {{GreyYuyv(16), 0xfffffffe}, {GreyYuyv(235), 0xffffffff}, {GreyYuyv(126), 2}};
  const std::unique_ptr<Video> video = Opened(camera);
  const std::optional<Frame> frames[] = {video->NextFrame(), video->NextFrame(), video->NextFrame()};
  EXPECT_THAT((std::vector{frames[0]->number, frames[1]->number, frames[2]->number}), testing::ElementsAre(0, 1, 4));
  EXPECT_THAT((std::vector{GreyOf(frames[0]), GreyOf(frames[1]), GreyOf(frames[2])}),
              testing::ElementsAre(0, 255, 128));
  camera.colour_space = V4L2_COLORSPACE_JPEG;
  EXPECT_EQ(GreyOf(Opened(camera)->NextFrame()), 16);
}

TEST(Camera, PrefersMjpegUnlessToldOtherwise) {
  Tensor pixels = NewPixels(kFakeWidth, kFakeHeight);
  std::fill_n(pixels.data<uint8_t>(), pixels.count(), 90);
  FakeCamera camera;
  camera.formats.push_back(V4L2_PIX_FMT_MJPEG);
  camera.captures = {{EncodeJpeg(pixels)}};
  EXPECT_EQ(GreyOf(Opened(camera)->NextFrame()), 90);
  camera.captures = {{GreyYuyv(235)}};
  EXPECT_EQ(GreyOf(Opened(camera, FrameFormat{PixelFormat::kYuyv, kFakeWidth, kFakeHeight})->NextFrame()), 255);
}

TEST(Camera, ADamagedFrameFailsAloneAndALostCameraForGood) {
  FakeCamera camera;
  camera.captures = {{GreyYuyv(16), 0, V4L2_BUF_FLAG_ERROR}, {"short", 1}, {GreyYuyv(235), 2}, {.error = ENODEV}};
  const std::unique_ptr<Video> video = Opened(camera);
  for (int damaged = 0; damaged < 2; ++damaged) {
    const std::optional<Frame> frame = video->NextFrame();
    EXPECT_THROW(frame->picture({}), Error);
  }
  EXPECT_EQ(GreyOf(video->NextFrame()), 255);
  EXPECT_THAT([&] { video->NextFrame(); }, ThrowsMessage<Error>(HasSubstr("plugged in")));
}

TEST(Camera, AWaitEndsWithThePatience) {
  EXPECT_THAT([] { Opened({}, {}, {.seconds = 0.01})->NextFrame(); }, ThrowsMessage<Error>(HasSubstr("stalled")));
  EXPECT_THROW(Opened({}, {}, {[] { return true; }})->NextFrame(), StreamStopped);
}

TEST(Camera, WhatCannotServeSaysWhy) {
  const auto refusal = [](const auto& change, const std::optional<FrameFormat>& wanted, const char* cause) {
    FakeCamera camera;
    change(camera);
    EXPECT_THAT([&] { Opened(camera, wanted); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  refusal([](FakeCamera& camera) { camera.abilities = V4L2_CAP_META_CAPTURE | V4L2_CAP_STREAMING; }, {},
          "several nodes");
  refusal([](FakeCamera& camera) { camera.abilities |= V4L2_CAP_IO_MC; }, {}, "rpicam-vid");
  refusal([](FakeCamera& camera) { camera.formats = {V4L2_PIX_FMT_SBGGR10}; }, {}, "neither MJPEG nor YUYV");
  refusal([](FakeCamera& camera) { camera.is_busy = true; }, {}, "the other program");
  refusal([](FakeCamera& /*camera*/) {}, FrameFormat{PixelFormat::kYuyv, 640, 480}, "its nearest is 6x4");
}

}  // namespace
}  // namespace edgeinfer
