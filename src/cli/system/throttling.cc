// There are three places to look, best first:
//   1. The firmware's mailbox, as `vcgencmd get_throttled` does. It needs the group "video".
//   2. The sysfs file get_throttled, which has the same flags, and which newer kernels lack.
//   3. The hwmon sensor rpi_volt, which anyone may read, but which knows only of under-voltage.
#include "cli/system/throttling.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace edgeinfer {
namespace {

constexpr std::array kThrottlingCauses = {"under-voltage", "frequency capped", "throttled", "soft temperature limit"};

// A property message with the one tag that runs a command, as in vcgencmd.c of raspberrypi/utils.
struct FirmwareCommand {
  static constexpr uint32_t kTextBytes = 1024;

  uint32_t message_bytes = sizeof(FirmwareCommand);
  uint32_t status = 0;
  uint32_t tag = 0x00030080;
  uint32_t value_bytes = kTextBytes;
  uint32_t reply_bytes = 0;
  uint32_t error = 0;
  char text[kTextBytes] = "get_throttled";  // The reply replaces it: "throttled=0x50005".
  uint32_t end_tag = 0;
};

std::optional<unsigned> FlagsFromMailbox(const std::string& root, MailboxCall call) {
  constexpr std::string_view kPrefix = "throttled=0x";
  // Newer systems keep vcio for root, and give the group a device that takes only commands.
  for (const char* path : {"/dev/vcio_gencmd", "/dev/vcio"}) {
    const int device = open((root + path).c_str(), O_RDONLY | O_CLOEXEC);
    if (device < 0) continue;
    FirmwareCommand command;
    const bool answered = call(device, &command.message_bytes) && command.error == 0;
    close(device);
    const std::string_view reply(command.text, sizeof command.text);
    unsigned flags = 0;
    if (answered && reply.starts_with(kPrefix) &&
        std::from_chars(reply.data() + kPrefix.size(), reply.data() + reply.size(), flags, 16).ec == std::errc())
      return flags;
  }
  return std::nullopt;
}

std::optional<unsigned> FlagsFromSysfs(const std::string& root) {
  for (const char* path : {"/sys/devices/platform/soc/soc:firmware/get_throttled",
                           "/sys/devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled"}) {
    if (unsigned flags = 0; std::ifstream(root + path) >> std::hex >> flags) return flags;
  }
  return std::nullopt;
}

// The alarm covers the last two seconds.
std::optional<unsigned> FlagsFromVoltageSensor(const std::string& root) {
  std::error_code none;
  for (const auto& sensor : std::filesystem::directory_iterator(root + "/sys/class/hwmon", none)) {
    std::string name;
    std::ifstream(sensor.path() / "name") >> name;
    if (unsigned alarm = 0; name == "rpi_volt" && std::ifstream(sensor.path() / "in0_lcrit_alarm") >> alarm)
      return alarm;
  }
  return std::nullopt;
}

Throttling DescribeThrottling(unsigned flags, bool voltage_only) {
  constexpr unsigned kSinceBootShift = 16;
  Throttling throttling{.voltage_only = voltage_only};
  for (unsigned bit = 0; bit < kThrottlingCauses.size(); ++bit) {
    const bool now = (flags >> bit & 1) != 0;
    if (now || (flags >> (bit + kSinceBootShift) & 1) != 0)
      throttling.causes.push_back(fmt::format("{} {}", kThrottlingCauses[bit], now ? "now" : "since boot"));
  }
  return throttling;
}

}  // namespace

// The request's number holds the size of this process's pointers, and a 64-bit kernel takes both sizes.
bool CallMailbox(int device, uint32_t* message) { return ioctl(device, _IOWR(100, 0, char*), message) == 0; }

std::optional<Throttling> ReadThrottling(const std::string& root, MailboxCall call) {
  if (const auto flags = FlagsFromMailbox(root, call)) return DescribeThrottling(*flags, /*voltage_only=*/false);
  if (const auto flags = FlagsFromSysfs(root)) return DescribeThrottling(*flags, /*voltage_only=*/false);
  if (const auto flags = FlagsFromVoltageSensor(root)) return DescribeThrottling(*flags, /*voltage_only=*/true);
  return std::nullopt;
}

}  // namespace edgeinfer
