#include "cli/output/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/text.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kSpelledBreak = "\\x0a";

bool stdout_closed = false;
bool progress_shown = false;

void EraseProgress() {
  if (std::exchange(progress_shown, false)) std::fputs("\r\x1b[K", stderr);
}

// In characters of UTF-8.
size_t Width(std::string_view text) {
  return static_cast<size_t>(std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; }));
}

}  // namespace

void PrintToStdout(std::string_view text) {
  if (stdout_closed || text.empty()) return;
  EraseProgress();
  const std::string safe = Printable(text);
  if (std::fwrite(safe.data(), 1, safe.size(), stdout) == safe.size() && std::fflush(stdout) == 0) return;
  stdout_closed = errno == EPIPE;
  Require(stdout_closed, "cannot write to standard output; is the disk full?");
}

void PrintToStderr(std::string_view text) {
  EraseProgress();
  std::fputs(Printable(text).c_str(), stderr);
}

bool StdoutIsClosed() { return stdout_closed; }

void ShowProgress(size_t done, size_t total, std::string_view stage) {
  constexpr size_t kWidth = 30;
  if (isatty(STDERR_FILENO) == 0) return;
  EraseProgress();
  std::fputs(
      fmt::format("[{:<{}}] {}/{} {}", std::string(kWidth * done / total, '#'), kWidth, done, total, stage).c_str(),
      stderr);
  progress_shown = true;
}

std::string OnOneLine(std::string_view text) {
  std::string line;
  for (const char letter : text) letter == '\n' ? line += kSpelledBreak : line += letter;
  return line;
}

std::string AsMessage(std::string_view text) {
  std::string message;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool stray_break = text[i] == '\n' && i > 0 && !text.substr(i + 1).starts_with("  ");
    message += stray_break ? kSpelledBreak : text.substr(i, 1);
  }
  return message + "\n";
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - Width(row[i]), ' ');
      line.append(OnOneLine(alignment[i] == 'r' ? padding + row[i] : row[i] + padding)).append("  ");
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace edgeinfer
