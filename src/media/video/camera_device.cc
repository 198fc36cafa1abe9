#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include "media/video/camera.h"

namespace edgeinfer {
namespace {

class SystemCameraDevice : public CameraDevice {
 public:
  explicit SystemCameraDevice(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
    const int error = errno;
    if (descriptor_ < 0) {
      Fail("cannot open the camera: {}; {}", std::generic_category().message(error),
           error == EACCES ? "add this user to the group 'video'" : "see v4l2-ctl --list-devices");
    }
  }
  SystemCameraDevice(const SystemCameraDevice&) = delete;
  SystemCameraDevice& operator=(const SystemCameraDevice&) = delete;

  // Closing also stops the stream.
  ~SystemCameraDevice() override {
    for (const std::span<std::byte> mapping : mappings_) munmap(mapping.data(), mapping.size());
    close(descriptor_);
  }

  int Control(unsigned long request, void* argument) override {
    while (ioctl(descriptor_, request, argument) != 0) {
      if (errno != EINTR) return errno;
    }
    return 0;
  }

  ByteSpan Map(uint32_t offset, uint32_t length) override {
    void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
    if (start == MAP_FAILED)  // NOLINT(performance-no-int-to-ptr)
      Fail("cannot map the camera's buffers: {}", std::generic_category().message(errno));
    return mappings_.emplace_back(static_cast<std::byte*>(start), length);
  }

  void Wait(int milliseconds) override {
    pollfd request{descriptor_, POLLIN, 0};
    poll(&request, 1, milliseconds);
  }

 private:
  int descriptor_;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace

// A camera that is unplugged has no node, and should still be reported as a camera.
bool IsCameraPath(const std::string& path) {
  constexpr unsigned kVideoMajor = 81;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return path.starts_with("/dev/video") || path.starts_with("/dev/v4l/");
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == kVideoMajor;
}

std::unique_ptr<CameraDevice> OpenCameraDevice(const std::string& path) {
  return std::make_unique<SystemCameraDevice>(path);
}

}  // namespace edgeinfer
