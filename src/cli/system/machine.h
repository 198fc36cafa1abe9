// What the operating system says about the board.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  // The Raspberry Pi firmware's complaints, now and since boot; nullopt where the board does not expose them.
  std::optional<std::vector<std::string>> throttling;
};

}  // namespace edgeinfer
