#include "cli/console.h"

#include <algorithm>
#include <cstdio>

#include "base/text.h"

namespace edgeinfer {

void PrintToStdout(std::string_view text) {
  const std::string safe = Printable(text);
  Require(std::fwrite(safe.data(), 1, safe.size(), stdout) == safe.size() && std::fflush(stdout) == 0,
          "cannot write to standard output; is the disk full?");
}

void PrintToStderr(std::string_view text) { std::fputs(Printable(text).c_str(), stderr); }

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line.append(alignment[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  }
  return text;
}

}  // namespace edgeinfer
