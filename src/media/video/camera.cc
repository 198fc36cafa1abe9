// Follows the kernel's Documentation/userspace-api/media/v4l:
//   1. Ask what the device can do, and agree on a format. The driver may answer with another than it was asked for.
//   2. Map a few of its buffers, queue them, and start the stream.
//   3. For each frame, take a filled buffer, copy it, and queue it again at once.
#include "media/video/camera.h"

#include <linux/videodev2.h>

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

namespace edgeinfer {
namespace {

constexpr uint32_t kCameraBuffers = 4;
constexpr const char* kRibbonCameraAdvice =
    "for a Raspberry Pi camera module, use rpicam-vid -t 0 -n --codec mjpeg -o - | edgeinfer run MODEL - --latest";

constexpr std::pair<uint32_t, PixelFormat> kCameraFormats[] = {
    {V4L2_PIX_FMT_MJPEG, PixelFormat::kMjpeg},   {V4L2_PIX_FMT_JPEG, PixelFormat::kMjpeg},
    {V4L2_PIX_FMT_YUYV, PixelFormat::kYuyv},     {V4L2_PIX_FMT_NV12, PixelFormat::kNv12},
    {V4L2_PIX_FMT_YUV420, PixelFormat::kYuv420}, {V4L2_PIX_FMT_RGB24, PixelFormat::kRgb},
    {V4L2_PIX_FMT_BGR24, PixelFormat::kBgr},     {V4L2_PIX_FMT_GREY, PixelFormat::kGrey}};

FrameFormat FormatOf(const v4l2_pix_format& format, PixelFormat pixels) {
  // The later fields are valid only with this mark. Their defaults follow from the colour space.
  const bool extended = format.priv == V4L2_PIX_FMT_PRIV_MAGIC;
  uint32_t encoding = extended ? format.ycbcr_enc : 0;
  uint32_t range = extended ? format.quantization : 0;
  if (encoding == V4L2_YCBCR_ENC_DEFAULT) encoding = V4L2_MAP_YCBCR_ENC_DEFAULT(format.colorspace);
  if (range == V4L2_QUANTIZATION_DEFAULT)
    range = V4L2_MAP_QUANTIZATION_DEFAULT(pixels == PixelFormat::kGrey, format.colorspace, encoding);
  return {pixels,
          format.width,
          format.height,
          range == V4L2_QUANTIZATION_LIM_RANGE,
          encoding == V4L2_YCBCR_ENC_709 ? ColourMatrix::kBt709 : ColourMatrix::kBt601,
          format.bytesperline};
}

class Camera : public Video {
 public:
  Camera(std::unique_ptr<CameraDevice> device, const std::optional<FrameFormat>& wanted, Patience patience)
      : device_(std::move(device)), patience_(std::move(patience)) {
    RequireCapture();
    ChooseFormat(wanted);
    Start();
  }

  bool is_live() const override { return true; }
  void Abandon() override { abandoned_ = true; }

  std::optional<Frame> NextFrame() override {
    v4l2_buffer buffer = NewBuffer();
    int error = 0;
    for (const auto since = std::chrono::steady_clock::now();
         (error = device_->Control(VIDIOC_DQBUF, &buffer)) == EAGAIN;) {
      if (abandoned_) throw StreamStopped();
      patience_.Check(since);
      device_->Wait(kLongestWaitMilliseconds);
    }
    Check(error, "take a frame");
    Require(buffer.index < buffers_.size(), "the camera's driver gave a buffer that it never made");
    const ByteSpan whole = buffers_[buffer.index];
    Frame frame{Number(buffer.sequence),
                Copy(whole.first(std::min<size_t>(buffer.bytesused, whole.size())), buffer.flags)};
    Check(device_->Control(VIDIOC_QBUF, &buffer), "queue a buffer");
    return frame;
  }

 private:
  static v4l2_buffer NewBuffer(uint32_t index = 0) {
    v4l2_buffer buffer{};
    buffer.index = index;
    buffer.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    buffer.memory = V4L2_MEMORY_MMAP;
    return buffer;
  }

  static void Check(int error, const char* action) {
    if (error == 0) return;
    Fail("the camera cannot {}: {}; {}", action, std::generic_category().message(error),
         error == EBUSY ? "stop the other program that uses it"
                        : "check that it is still plugged in, and its power supply");
  }

  void RequireCapture() {
    v4l2_capability device{};
    Check(device_->Control(VIDIOC_QUERYCAP, &device), "describe itself");
    const uint32_t can = (device.capabilities & V4L2_CAP_DEVICE_CAPS) != 0 ? device.device_caps : device.capabilities;
    // Such a device is one part of a pipeline that libcamera has to set up.
    Require((can & V4L2_CAP_IO_MC) == 0, "it gives only a sensor's raw data; {}", kRibbonCameraAdvice);
    Require((can & V4L2_CAP_VIDEO_CAPTURE) != 0 && (can & V4L2_CAP_STREAMING) != 0,
            "it does not capture video; a camera often has several nodes, so see v4l2-ctl --list-devices");
  }

  void ChooseFormat(const std::optional<FrameFormat>& wanted) {
    v4l2_format current{};
    current.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    Check(device_->Control(VIDIOC_G_FMT, &current), "tell its format");
    for (const auto& [code, pixels] : kCameraFormats) {
      if (wanted && wanted->pixels != pixels) continue;
      v4l2_format format{};
      format.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
      v4l2_pix_format& agreed = format.fmt.pix;
      agreed.width = wanted ? static_cast<uint32_t>(wanted->width) : current.fmt.pix.width;
      agreed.height = wanted ? static_cast<uint32_t>(wanted->height) : current.fmt.pix.height;
      agreed.pixelformat = code;
      agreed.priv = V4L2_PIX_FMT_PRIV_MAGIC;
      const int error = device_->Control(VIDIOC_S_FMT, &format);
      if (error == EINVAL) continue;
      Check(error, "take a format");
      if (agreed.pixelformat != code) continue;
      Require(!wanted || (agreed.width == wanted->width && agreed.height == wanted->height),
              "the camera does not have the size of --raw; its nearest is {}x{}", agreed.width, agreed.height);
      format_ = FormatOf(agreed, pixels);
      return;
    }
    Require(!wanted, "the camera does not have the format of --raw; see v4l2-ctl --list-formats-ext");
    Fail("the camera offers neither MJPEG nor YUYV; {}", kRibbonCameraAdvice);
  }

  void Start() {
    v4l2_requestbuffers request{};
    request.count = kCameraBuffers;
    request.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    request.memory = V4L2_MEMORY_MMAP;
    Check(device_->Control(VIDIOC_REQBUFS, &request), "make its buffers");
    Require(request.count > 0, "the camera has no memory for its buffers; choose a smaller size with --raw");
    for (uint32_t index = 0; index < request.count; ++index) {
      v4l2_buffer buffer = NewBuffer(index);
      Check(device_->Control(VIDIOC_QUERYBUF, &buffer), "describe a buffer");
      buffers_.push_back(device_->Map(buffer.m.offset, buffer.length));
      Check(device_->Control(VIDIOC_QBUF, &buffer), "queue a buffer");
    }
    int type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    Check(device_->Control(VIDIOC_STREAMON, &type), "start");
  }

  // The driver counts in 32 bits, and some do not count at all.
  int64_t Number(uint32_t sequence) {
    const auto step = static_cast<int32_t>(sequence - std::exchange(sequence_, sequence));
    return number_ += number_ < 0 ? 1 : std::max(step, 1);
  }

  LazyPicture Copy(ByteSpan bytes, uint32_t flags) const {
    if ((flags & V4L2_BUF_FLAG_ERROR) != 0)
      return [](const Shrinkage& /*shrinkage*/) -> Picture { Fail("the camera's driver marked it as damaged"); };
    return format_.pixels == PixelFormat::kMjpeg ? LazyJpegFrame(bytes) : LazyRawFrame(bytes, format_);
  }

  std::unique_ptr<CameraDevice> device_;
  Patience patience_;
  std::atomic<bool> abandoned_ = false;
  FrameFormat format_;
  std::vector<ByteSpan> buffers_;
  uint32_t sequence_ = 0;
  int64_t number_ = -1;
};

}  // namespace

std::unique_ptr<Video> OpenCamera(std::unique_ptr<CameraDevice> device, const std::optional<FrameFormat>& wanted,
                                  Patience patience) {
  return std::make_unique<Camera>(std::move(device), wanted, std::move(patience));
}

}  // namespace edgeinfer
