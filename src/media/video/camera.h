// A Video4Linux camera, streaming through mapped buffers.
#pragma once

#include "media/video/video.h"

namespace edgeinfer {

// The system calls on an open device. Tests give a fake.
class CameraDevice {
 public:
  virtual ~CameraDevice() = default;
  // ioctl(2). Returns 0, or the error number.
  virtual int Control(unsigned long request, void* argument) = 0;
  // The mapping lasts as long as the device.
  virtual ByteSpan Map(uint32_t offset, uint32_t length) = 0;
  // poll(2): until a frame is ready, the device fails, or the time is up.
  virtual void Wait(int milliseconds) = 0;
};

bool IsCameraPath(const std::string& path);
std::unique_ptr<CameraDevice> OpenCameraDevice(const std::string& path);

// Without `wanted`, it takes MJPEG or else YUYV, at the size that the camera is set to.
std::unique_ptr<Video> OpenCamera(std::unique_ptr<CameraDevice> device, const std::optional<FrameFormat>& wanted,
                                  Patience patience);

}  // namespace edgeinfer
