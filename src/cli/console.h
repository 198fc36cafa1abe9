// Results go to stdout, and everything else to stderr. Both are made safe for a terminal.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace edgeinfer {

void PrintToStdout(std::string_view text);
void PrintToStderr(std::string_view text);

// One line of a result.
template <typename... Args>
void Print(fmt::format_string<Args...> format, Args&&... args) {
  PrintToStdout(fmt::vformat(format, fmt::make_format_args(args...)) + "\n");
}

// One line of an error, a warning or progress.
template <typename... Args>
void Note(fmt::format_string<Args...> format, Args&&... args) {
  PrintToStderr("edgeinfer: " + fmt::vformat(format, fmt::make_format_args(args...)) + "\n");
}

// Aligned columns. `alignment` has 'l' or 'r' for each.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

class Stopwatch {
 public:
  double Milliseconds() const {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace edgeinfer
