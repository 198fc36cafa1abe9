// What the operating system says about the board.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cli/system/throttling.h"

namespace edgeinfer {

// In bytes, from a line such as "MemTotal: 948304 kB".
std::optional<int64_t> ReadKilobytesField(const char* path, std::string_view key);

struct Machine {
  Machine();

  std::optional<std::string> board;
  std::string kernel;
  int kernel_bits = 0;
  int64_t page_size = 0;
  int64_t memory_bytes = 0;
  std::optional<int64_t> available_bytes;
  std::optional<double> temperature;  // Celsius.
  std::optional<Throttling> throttling;
};

}  // namespace edgeinfer
