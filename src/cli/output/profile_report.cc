#include "cli/output/profile_report.h"

#include <map>
#include <numeric>

#include "cli/output/console.h"

namespace edgeinfer {
namespace {

double Milliseconds(int64_t nanoseconds, int64_t runs) {
  return static_cast<double>(nanoseconds) / 1e6 / static_cast<double>(runs);
}

double TotalNanoseconds(const std::vector<ProfileEntry>& entries) {
  return std::accumulate(entries.begin(), entries.end(), 1.0,
                         [](double sum, const ProfileEntry& e) { return sum + static_cast<double>(e.nanoseconds); });
}

}  // namespace

std::string DescribeProfile(const std::vector<ProfileEntry>& entries, int64_t runs) {
  const double total = TotalNanoseconds(entries);
  const auto row = [&](int64_t nanoseconds, std::vector<std::string> rest) {
    rest.insert(rest.begin(), {fmt::format("{:.4f}", Milliseconds(nanoseconds, runs)),
                               fmt::format("{:.1f}%", 100 * static_cast<double>(nanoseconds) / total)});
    return rest;
  };
  std::vector<std::vector<std::string>> nodes = {{"ms", "share", "operator", "kernel", "output", "node"}};
  std::map<std::pair<std::string, std::string>, ProfileEntry> kinds;
  for (const ProfileEntry& entry : entries) {
    nodes.push_back(row(entry.nanoseconds, {entry.op_type, entry.kernel, entry.output, entry.name}));
    ProfileEntry& kind = kinds[{entry.op_type, entry.kernel}];
    kind = {"", entry.op_type, entry.kernel, "", kind.calls + 1, kind.nanoseconds + entry.nanoseconds};
  }
  std::multimap<int64_t, const ProfileEntry*, std::greater<>> by_time;
  for (const auto& [key, kind] : kinds) by_time.emplace(kind.nanoseconds, &kind);
  std::vector<std::vector<std::string>> totals = {{"ms", "share", "operator", "kernel", "nodes"}};
  for (const auto& [time, kind] : by_time)
    totals.push_back(row(time, {kind->op_type, kind->kernel, std::to_string(kind->calls)}));
  return FormatTable(nodes, "rrllll") + "\n" + FormatTable(totals, "rrllr");
}

Json ProfileAsJson(const std::vector<ProfileEntry>& entries, int64_t runs) {
  const double total = TotalNanoseconds(entries);
  return Json::Array(entries.size(), [&](size_t i) {
    const ProfileEntry& entry = entries[i];
    return Json::Object({{"name", entry.name},
                         {"op", entry.op_type},
                         {"kernel", entry.kernel},
                         {"ms", Milliseconds(entry.nanoseconds, runs)},
                         {"share", static_cast<double>(entry.nanoseconds) / total}});
  });
}

}  // namespace edgeinfer
