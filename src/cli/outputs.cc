#include "cli/outputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "base/checked.h"
#include "base/text.h"
#include "cli/console.h"
#include "media/npy.h"
#include "media/npz.h"
#include "onnx/writer.h"

namespace edgeinfer {
namespace {

constexpr int64_t kShownValues = 10;

std::vector<std::string> ReadLines(const std::string& path) {
  const FileBytes file(path);
  std::string_view text = AsText(file.bytes());
  Require(text.find('\0') == std::string_view::npos, "it is not UTF-8 text; save it as UTF-8, one label per line");
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (text.find_first_not_of("\r\n") != std::string_view::npos) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  Require(!lines.empty(), "it holds no labels");
  return lines;
}

Json ElementAsJson(const Tensor& tensor, int64_t i) {
  switch (tensor.dtype()) {
    case DType::kString:
      return tensor.Text(i);
    case DType::kBool:
      return tensor.Integer(i) != 0;
    case DType::kUint64:
      return tensor.data<uint64_t>()[i];
    case DType::kFloat64:
      return tensor.Real(i);
    default:
      return IsFloat(tensor.dtype()) ? Json(static_cast<float>(tensor.Real(i))) : Json(tensor.Integer(i));
  }
}

std::string Summary(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t i = 0; i < std::min(tensor.count(), kShownValues); ++i) {
    values.push_back(IsFloat(tensor.dtype()) ? fmt::format("{:.5g}", tensor.Real(i)) : ElementAsJson(tensor, i).text());
  }
  std::string text = fmt::format("  [{}{}]\n", Join(values, ", "), tensor.count() > kShownValues ? ", ..." : "");
  if (tensor.count() < 2 || !kNumbers.contains(tensor.dtype())) return text;
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  int64_t top = 0;
  int64_t nans = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double value = tensor.Real(i);
    nans += std::isnan(value) ? 1 : 0;
    sum += std::isnan(value) ? 0 : value;
    least = std::min(least, value);
    if (value > most) top = i;
    most = std::max(most, value);
  }
  return text + fmt::format("  min {:.5g}, mean {:.5g}, max {:.5g} at index {}{}\n", least,
                            sum / static_cast<double>(tensor.count() - nans), most, top,
                            nans > 0 ? fmt::format("; {} are NaN", nans) : "");
}

// The number of classes, if the tensor is one list of scores per batch item.
std::optional<int64_t> ClassCount(const Tensor& tensor, const Ranking& ranking) {
  if (ranking.count == 0 || !kNumbers.contains(tensor.dtype()) || tensor.count() < 2) return std::nullopt;
  const int64_t classes = tensor.rank() > 1 ? tensor.count() / tensor.dim(0) : tensor.count();
  const bool is_list = std::find(tensor.shape().begin(), tensor.shape().end(), classes) != tensor.shape().end();
  return is_list && (ranking.labels.empty() || std::ssize(ranking.labels) == classes) ? std::optional(classes)
                                                                                      : std::nullopt;
}

void RequireScores(std::span<const NamedTensor> outputs, const Ranking& ranking) {
  std::vector<std::string> shapes;
  for (const auto& [name, tensor] : outputs) {
    if (ranking.count == 0 || ClassCount(tensor, ranking)) return;
    shapes.push_back(fmt::format("'{}' is {}", name, tensor));
  }
  if (ranking.labels.empty()) Fail("--top needs an output that is a list of scores, but {}", Join(shapes, ", "));
  Fail("{}: it has {} labels, but no output is a list of that many scores: {}", ranking.labels_file,
       ranking.labels.size(), Join(shapes, ", "));
}

struct Ranked {
  int64_t index;
  std::string label;
  float score;
};

// One list per batch item, best first.
std::vector<std::vector<Ranked>> Rank(const Tensor& tensor, int64_t classes, const Ranking& ranking) {
  std::vector<std::vector<Ranked>> lists;
  std::vector<int64_t> order(ToSize(classes));
  for (int64_t first = 0; first < tensor.count(); first += classes) {
    const auto key = [&](int64_t i) {
      return std::isnan(tensor.Real(first + i)) ? -std::numeric_limits<double>::infinity() : tensor.Real(first + i);
    };
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return key(a) > key(b); });
    std::vector<Ranked>& list = lists.emplace_back();
    for (const int64_t i : std::span(order).first(std::min(order.size(), ranking.count))) {
      list.push_back({i, ranking.labels.empty() ? fmt::format("class {}", i) : ranking.labels[ToSize(i)],
                      static_cast<float>(tensor.Real(first + i))});
    }
  }
  return lists;
}

Json RankingAsJson(const std::vector<std::vector<Ranked>>& lists) {
  return Json::Array(lists.size(), [&](size_t item) {
    return Json::Array(lists[item].size(), [&](size_t i) {
      const Ranked& entry = lists[item][i];
      return Json::Object({{"index", entry.index}, {"label", entry.label}, {"score", entry.score}});
    });
  });
}

double Milliseconds(int64_t nanoseconds, int runs) { return static_cast<double>(nanoseconds) / 1e6 / runs; }

double TotalNanoseconds(const std::vector<ProfileEntry>& entries) {
  return std::accumulate(entries.begin(), entries.end(), 1.0,
                         [](double sum, const ProfileEntry& e) { return sum + static_cast<double>(e.nanoseconds); });
}

}  // namespace

Ranking::Ranking(const Options& options, std::span<const OutputInfo> outputs)
    : labels_file(options.labels), count(static_cast<size_t>(options.top)) {
  for (const OutputInfo& output : outputs) {
    if (!output.keys.empty()) keys[output.name] = output.keys;
  }
  if (labels_file.empty()) return;
  labels = InContext([&] { return labels_file; }, [&] { return ReadLines(labels_file); });
  if (count == 0) count = 5;
}

std::string DescribeOutputs(std::span<const NamedTensor> outputs, const Ranking& ranking) {
  RequireScores(outputs, ranking);
  std::string text;
  for (const auto& [name, tensor] : outputs) {
    text += fmt::format("{}: {}\n", name, tensor);
    const std::optional<int64_t> classes = ClassCount(tensor, ranking);
    if (!classes) {
      if (ranking.keys.contains(name)) text += fmt::format("  columns: {}\n", Join(ranking.keys.at(name), ", "));
      text += Summary(tensor);
      continue;
    }
    const auto lists = Rank(tensor, *classes, ranking);
    for (size_t item = 0; item < lists.size(); ++item) {
      std::vector<std::vector<std::string>> rows;
      for (const Ranked& entry : lists[item]) rows.push_back({"", fmt::format("{:.4f}", entry.score), entry.label});
      text += (lists.size() > 1 ? fmt::format(" item {}\n", item) : "") + FormatTable(rows, "lrl");
    }
  }
  return text;
}

Json OutputsAsJson(std::span<const NamedTensor> outputs, const Ranking& ranking) {
  RequireScores(outputs, ranking);
  return Json::Array(outputs.size(), [&](size_t k) {
    const Tensor& tensor = outputs[k].tensor;
    Json::Members members = {{"name", outputs[k].name},
                             {"dtype", ToString(tensor.dtype())},
                             {"shape", Json::Array(tensor.shape())},
                             {"values", Json::Array(ToSize(tensor.count()), [&](size_t i) {
                                return ElementAsJson(tensor, static_cast<int64_t>(i));
                              })}};
    if (ranking.keys.contains(outputs[k].name))
      members.emplace_back("keys", Json::Array(ranking.keys.at(outputs[k].name)));
    if (const std::optional<int64_t> classes = ClassCount(tensor, ranking))
      members.emplace_back("top", RankingAsJson(Rank(tensor, *classes, ranking)));
    return Json::Object(members);
  });
}

void CheckOutputPath(const std::string& path, std::span<const OutputInfo> outputs) {
  if (path.ends_with(".npz")) return;
  Require(path.ends_with(".npy") || path.ends_with(".pb"),
          "{}: outputs can be saved as .npz, .npy or .pb; use one of these endings", path);
  Require(outputs.size() == 1, "{}: it can hold one tensor, but the model has {} outputs; save them as .npz", path,
          outputs.size());
}

void SaveOutputs(const std::string& path, std::span<const NamedTensor> outputs) {
  Require(outputs.size() == 1 || path.ends_with(".npz"), "{}: the output is a sequence; save it as .npz", path);
  const std::string bytes = InContext([&] { return path; },
                                      [&] {
                                        return path.ends_with(".npz")   ? EncodeNpz(outputs)
                                               : path.ends_with(".npy") ? EncodeNpy(outputs[0].tensor)
                                                                        : SerializeTensorProto(outputs[0]);
                                      });
  WriteFileAtomically(path, AsBytes(bytes));
}

std::string DescribeProfile(const std::vector<ProfileEntry>& entries, int runs) {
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

Json ProfileAsJson(const std::vector<ProfileEntry>& entries, int runs) {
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
