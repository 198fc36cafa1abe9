#include "cli/system/machine.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/error.h"

namespace edgeinfer {
namespace {

std::optional<std::vector<std::string>> ReadThrottling() {
  for (const char* path : {"/sys/devices/platform/soc/soc:firmware/get_throttled",
                           "/sys/devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled"}) {
    unsigned flags = 0;
    if (!(std::ifstream(path) >> std::hex >> flags)) continue;
    constexpr std::array kCauses = {"under-voltage", "frequency capped", "throttled", "soft temperature limit"};
    constexpr unsigned kSinceBootShift = 16;
    std::vector<std::string> causes;
    for (unsigned bit = 0; bit < kCauses.size(); ++bit) {
      const bool now = (flags >> bit & 1) != 0;
      if (now || (flags >> (bit + kSinceBootShift) & 1) != 0)
        causes.push_back(fmt::format("{} {}", kCauses[bit], now ? "now" : "since boot"));
    }
    return causes;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> ReadKilobytesField(const char* path, std::string_view key) {
  std::ifstream file(path);
  int64_t kilobytes = 0;
  for (std::string word; file >> word;) {
    if (word == key && file >> kilobytes) return kilobytes * 1024;
  }
  return std::nullopt;
}

Machine::Machine()
    : page_size(sysconf(_SC_PAGESIZE)),
      memory_bytes(page_size * sysconf(_SC_PHYS_PAGES)),
      available_bytes(ReadKilobytesField("/proc/meminfo", "MemAvailable:")),
      throttling(ReadThrottling()) {
  if (std::string model; std::getline(std::ifstream("/sys/firmware/devicetree/base/model"), model, '\0')) board = model;
  if (double millidegrees = 0; std::ifstream("/sys/class/thermal/thermal_zone0/temp") >> millidegrees)
    temperature = millidegrees / 1000;
  utsname names{};
  uname(&names);
  const std::string_view architecture = names.machine;
  kernel = fmt::format("{} {} {}", names.sysname, names.release, architecture);
  // A 64-bit kernel calls itself armv8l to a process with the 32-bit personality.
  kernel_bits = architecture.find("64") != std::string_view::npos || architecture == "armv8l" ? 64 : 32;
}

}  // namespace edgeinfer
