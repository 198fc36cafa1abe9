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
// Whether its reader has gone. That ends the process instead, unless SIGPIPE is ignored.
bool StdoutIsClosed();

// A bar on stderr, if that is a terminal. It lasts until the next thing is printed.
void ShowProgress(size_t done, size_t total, std::string_view stage = "");

// Spells out line breaks, so that a name or a label cannot pass for more lines of a result.
std::string OnOneLine(std::string_view text);

// Adds the line's end. It keeps a break at the start, or before the indented entry of a list, and spells out the rest.
std::string AsMessage(std::string_view text);

// One line of a result.
template <typename... Args>
void Print(fmt::format_string<Args...> format, Args&&... args) {
  PrintToStdout(AsMessage(fmt::vformat(format, fmt::make_format_args(args...))));
}

// One line of an error, a warning or progress.
template <typename... Args>
void Note(fmt::format_string<Args...> format, Args&&... args) {
  PrintToStderr(AsMessage("edgeinfer: " + fmt::vformat(format, fmt::make_format_args(args...))));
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
