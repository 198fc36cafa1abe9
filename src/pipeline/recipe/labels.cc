#include "pipeline/recipe/labels.h"

#include <algorithm>

#include "base/error.h"
#include "media/text/json_value.h"
#include "media/text/parse_number.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

// A map may skip numbers, as COCO's does.
constexpr size_t kHighestSparseNumber = 100'000;

// Keras gives each class as [synset, name].
const std::string& NameIn(const JsonValue& entry) {
  const JsonValue& name = entry.kind == JsonValue::kList && !entry.items.empty() ? entry.items.back() : entry;
  Require(name.kind == JsonValue::kString || name.kind == JsonValue::kNumber,
          "it holds an entry that is not a name; give a list of strings");
  return name.text;
}

Labels FromMap(const JsonValue& map) {
  const bool by_name = std::all_of(map.items.begin(), map.items.end(),
                                   [](const JsonValue& item) { return item.kind == JsonValue::kNumber; });
  Labels labels;
  for (size_t i = 0; i < map.items.size(); ++i) {
    const std::string& text = by_name ? map.items[i].text : map.keys[i];
    const std::optional<size_t> number = ParseNumber<size_t>(text);
    Require(number && *number < std::max(map.items.size(), kHighestSparseNumber),
            "{} is not a class number; give a list of names, or a map from numbers to names", Quoted(text));
    labels.resize(std::max(labels.size(), *number + 1));
    Require(labels[*number].empty(), "class {} has two names", *number);
    labels[*number] = by_name ? map.keys[i] : NameIn(map.items[i]);
  }
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].empty()) labels[i] = NameOfClass({}, static_cast<int64_t>(i));
  }
  return labels;
}

Labels FromDocument(const JsonValue& document) {
  // A Hugging Face config.json, and two usual wrappers.
  for (const char* key : {"id2label", "labels", "names"}) {
    const JsonValue* inner = document.Find(key);
    if (inner != nullptr && !inner->items.empty()) return FromDocument(*inner);
  }
  if (document.kind == JsonValue::kObject) return FromMap(document);
  Labels labels;
  for (const JsonValue& item : document.items) labels.push_back(NameIn(item));
  return labels;
}

// A list of tokens may well start with "[PAD]", and an alphabet with "[".
bool IsDocument(std::string_view text) {
  text = Trimmed(text);
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  const std::string_view rest = Trimmed(text.substr(1));
  if (rest == "]" || rest == "}") return true;
  const std::string_view line = Trimmed(rest.substr(0, rest.find('\n')));
  if (line.size() < 2) return false;
  const bool numbered =
      line[0] >= '0' && line[0] <= '9' && line.find_first_of(text[0] == '{' ? ":" : ",") != std::string_view::npos;
  return line[0] == '"' || line[0] == '\'' || line[0] == '[' || numbered;
}

JsonValue ParseDocument(std::string_view text) {
  try {
    return ParseJson(text);
  } catch (const Error&) {
    return ParsePythonLiteral(text);
  }
}

// What follows "n01440764 ", or "7 ", "7: " or "7," on the line of class 7.
std::optional<std::string_view> AfterIdentifier(std::string_view line, size_t number) {
  const size_t end = line.find_first_of(" \t:,");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view word = line.substr(0, end);
  const bool synset = word.size() == 9 && word[0] == 'n' && ParseNumber<uint32_t>(word.substr(1));
  const std::string_view name = Trimmed(line.substr(end + 1));
  return (synset || ParseNumber<size_t>(word) == number) && !name.empty() ? std::optional(name) : std::nullopt;
}

Labels FromLines(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  Labels lines;
  Labels names;
  bool all_identified = true;
  for (const std::string_view line : Split(text, '\n')) {
    lines.emplace_back(line);
    if (Trimmed(line).empty()) continue;
    const std::optional<std::string_view> name = AfterIdentifier(Trimmed(line), names.size());
    all_identified = all_identified && name;
    names.emplace_back(name.value_or(""));
  }
  return all_identified ? names : lines;
}

}  // namespace

Labels DecodeLabels(ByteSpan bytes) {
  const std::string text = DecodeText(bytes);
  size_t number = 0;
  for (const std::string_view line : Split(text, '\n'))
    Require(IsUtf8(line), "line {} is not UTF-8 text; save the file as UTF-8", ++number);
  Labels labels = IsDocument(text) ? LabelsInDocument(text) : FromLines(text);
  Require(!labels.empty(), "it holds no labels");
  return labels;
}

Labels LabelsInDocument(std::string_view text) { return FromDocument(ParseDocument(text)); }

std::optional<Labels> ClassNames(const Labels& labels, int64_t count) {
  Labels names;
  for (const std::string& label : labels) names.emplace_back(Trimmed(label));
  if (std::ssize(names) > count) std::erase(names, "");
  return std::ssize(names) == count ? std::optional(std::move(names)) : std::nullopt;
}

std::string NameOfClass(const Labels& names, int64_t index) {
  return index >= 0 && index < std::ssize(names) ? names[static_cast<size_t>(index)] : fmt::format("class {}", index);
}

}  // namespace edgeinfer
