#include "cli/train/report.h"

#include <algorithm>

#include "base/json.h"
#include "cli/output/console.h"

namespace edgeinfer {
namespace {

// More would not fit a terminal.
constexpr int64_t kMostTableClasses = 20;
constexpr int64_t kMostJsonClasses = 1000;

std::string Figures(const Tally& tally) {
  std::string text = fmt::format("loss {:.4f}", tally.loss().value_or(0));
  if (const std::optional<double> accuracy = tally.accuracy())
    text += fmt::format(", accuracy {:.1f}%", 100 * *accuracy);
  return text;
}

int64_t ClassCountOf(const Tally& tally, const Labels& labels) {
  int64_t classes = tally.confusion.empty() ? 0 : std::ssize(labels);
  for (const auto& [pair, count] : tally.confusion) classes = std::max({classes, pair.first + 1, pair.second + 1});
  return classes;
}

int64_t Confusions(const Tally& tally, size_t truth, size_t given) {
  const auto found = tally.confusion.find({truth, given});
  return found != tally.confusion.end() ? found->second : 0;
}

std::string ConfusionTable(const Tally& tally, const Labels& labels, size_t classes) {
  const auto name = [&](size_t c) { return c < labels.size() ? OnOneLine(labels[c]) : std::to_string(c); };
  std::vector<std::vector<std::string>> rows = {{"true \\ answered"}};
  for (size_t truth = 0; truth < classes; ++truth) {
    rows[0].push_back(name(truth));
    rows.push_back({name(truth)});
    for (size_t given = 0; given < classes; ++given)
      rows.back().push_back(std::to_string(Confusions(tally, truth, given)));
  }
  return FormatTable(rows, "l" + std::string(classes, 'r'));
}

std::string CommonestMistakes(const Tally& tally, const Labels& labels) {
  std::multimap<int64_t, std::pair<int64_t, int64_t>, std::greater<>> mistakes;
  for (const auto& [pair, count] : tally.confusion) {
    if (pair.first != pair.second) mistakes.emplace(count, pair);
  }
  std::vector<std::vector<std::string>> rows = {{"true", "answered", "times"}};
  for (const auto& [count, pair] : mistakes) {
    if (std::ssize(rows) > kMostTableClasses) break;
    rows.push_back({OnOneLine(NameOfClass(labels, pair.first)), OnOneLine(NameOfClass(labels, pair.second)),
                    std::to_string(count)});
  }
  return FormatTable(rows, "llr");
}

}  // namespace

void PrintEpoch(const EpochReport& r, bool json) {
  if (!json) {
    return Print("epoch {:{}}/{}: {}{} ({:.1f} s)", r.epoch, std::to_string(r.epochs).size(), r.epochs,
                 Figures(r.training), r.validation.rows > 0 ? "; held back: " + Figures(r.validation) : "", r.seconds);
  }
  Print("{}", Json::Object({{"epoch", r.epoch},
                            {"epochs", r.epochs},
                            {"steps", r.steps},
                            {"loss", r.training.loss()},
                            {"accuracy", r.training.accuracy()},
                            {"validation_loss", r.validation.loss()},
                            {"validation_accuracy", r.validation.accuracy()},
                            {"seconds", r.seconds}})
                  .text());
}

void PrintOutcome(const std::string& output, const Tally& tally, bool held_back, const Labels& labels, bool json) {
  const int64_t count = ClassCountOf(tally, labels);
  const auto classes = static_cast<size_t>(count);
  if (json) {
    const auto row = [&](size_t truth) {
      return Json::Array(classes, [&](size_t given) { return Confusions(tally, truth, given); });
    };
    return Print(
        "{}", Json::Object({{"output", output},
                            {"items", tally.rows},
                            {"held_back", held_back},
                            {"loss", tally.loss()},
                            {"accuracy", tally.accuracy()},
                            {"labels", Json::Array(labels)},
                            {"confusion", count > 0 && count <= kMostJsonClasses ? Json::Array(classes, row) : Json()}})
                  .text());
  }
  Print("\non the {} items that {}: {}", tally.rows, held_back ? "were held back" : "it was trained on",
        Figures(tally));
  if (count > 0)
    PrintToStdout(count <= kMostTableClasses ? ConfusionTable(tally, labels, classes)
                                             : CommonestMistakes(tally, labels));
  Print("saved {}", output);
}

void PrintWeights(const TrainableModel& model, bool json) {
  const std::map<std::string, Value*> stored = StoredWeights(*model.model.graph);
  std::vector<size_t> from_end(model.learned.size(), 1);
  for (size_t k = from_end.size(); k-- > 1;)
    from_end[k - 1] = from_end[k] + (model.learned[k - 1].layer != model.learned[k].layer ? 1 : 0);
  std::vector<std::vector<std::string>> rows = {{"weight", "shape", "layer from the end"}};
  for (size_t k = 0; k < from_end.size(); ++k) {
    const std::string& name = model.learned[k].name;
    const Shape& shape = stored.at(name)->initializer()->shape();
    rows.push_back({OnOneLine(name), ToString(shape), std::to_string(from_end[k])});
    if (json)
      Print("{}",
            Json::Object({{"name", name}, {"shape", Json::Array(shape)}, {"layer_from_end", from_end[k]}}).text());
  }
  if (!json) PrintToStdout(FormatTable(rows, "llr"));
}

}  // namespace edgeinfer
