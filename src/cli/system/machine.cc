#include "cli/system/machine.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"

namespace edgeinfer {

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
