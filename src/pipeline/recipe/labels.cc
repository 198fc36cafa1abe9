#include "pipeline/recipe/labels.h"

#include <algorithm>

#include "base/error.h"
#include "base/parse.h"
#include "media/table/record.h"
#include "media/text/python_literal.h"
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

struct IdentifiedLine {
  std::optional<size_t> number;  // Empty for a synset.
  std::string_view name;
};

// "n01440764 tench", "7 cat", "7: cat" or "7,cat".
std::optional<IdentifiedLine> ReadIdentified(std::string_view line) {
  const size_t end = line.find_first_of(" \t:,;");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view word = line.substr(0, end);
  const bool synset = word.size() == 9 && word[0] == 'n' && ParseNumber<uint32_t>(word.substr(1));
  const IdentifiedLine identified{ParseNumber<size_t>(word), Trimmed(line.substr(end + 1))};
  return (synset || identified.number) && !identified.name.empty() ? std::optional(identified) : std::nullopt;
}

JsonValue NameValue(std::string_view name) { return {JsonValue::kString, std::string(name)}; }

// Numbers start from 0 and may skip a few, as COCO's do. Any others are part of the names, as in "10 euros".
Labels FromLines(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  Labels lines;
  JsonValue map{JsonValue::kObject};
  size_t next = 0;
  bool all_identified = true;
  for (const std::string_view line : Split(text, '\n')) {
    lines.emplace_back(line);
    if (Trimmed(line).empty()) continue;
    const std::optional<IdentifiedLine> identified = ReadIdentified(Trimmed(line));
    const size_t number = identified ? identified->number.value_or(next) : 0;
    all_identified =
        all_identified && identified && number >= next && number < kHighestSparseNumber && (next > 0 || number == 0);
    if (!all_identified) continue;
    map.keys.push_back(std::to_string(number));
    map.items.push_back(NameValue(identified->name));
    next = number + 1;
  }
  return all_identified && 4 * map.keys.size() >= 3 * next ? FromMap(map) : lines;
}

// The index of the first of `headings` that the header has.
std::optional<size_t> FindHeading(const Record& header, std::initializer_list<std::string_view> headings) {
  for (const std::string_view heading : headings) {
    for (size_t column = 0; column < header.width; ++column) {
      if (SameName(header.cells[column], heading)) return column;
    }
  }
  return std::nullopt;
}

// A table whose header has a column of names, and perhaps one of their numbers.
std::optional<Labels> FromTable(std::string_view text, char separator) {
  int64_t line = 1;
  const std::optional<Record> header = TakeRecord(text, line, separator, /*allow_comments=*/false);
  if (!header || header->width < 2) return std::nullopt;
  const auto names =
      FindHeading(*header, {"display_name", "name", "class_name", "label_name", "label", "class", "category"});
  const auto numbers = FindHeading(*header, {"index", "id", "class_id", "label_id", "idx", "number", ""});
  if (!names) return std::nullopt;
  JsonValue map{JsonValue::kObject};
  while (const std::optional<Record> row = TakeRecord(text, line, separator, /*allow_comments=*/false)) {
    if (row->width == 0) continue;
    if (row->cells.size() != header->cells.size() && !numbers) return std::nullopt;
    Require(row->cells.size() == header->cells.size(), "line {} has other columns than the header; quote its name",
            row->line);
    map.keys.push_back(numbers ? row->cells[*numbers] : std::to_string(map.keys.size()));
    map.items.push_back(NameValue(row->cells[*names]));
  }
  Require(text.empty(), "line {}: a quote is never closed; close or delete it", line);
  return FromMap(map);
}

// Without its quotes, or a comment after it.
std::string_view YamlScalar(std::string_view text) {
  text = Trimmed(text);
  if (text.starts_with('\'') || text.starts_with('"')) return text.substr(1, text.find(text[0], 1) - 1);
  return Trimmed(text.substr(0, text.find(" #")));
}

// The `names` of a YOLO data set's data.yaml. `text` is what follows that key.
Labels FromYamlNames(std::string_view text) {
  if (const std::string_view list = Trimmed(text); list.starts_with('[') || list.starts_with('{')) {
    const std::string_view whole = list.substr(0, list.find(list[0] == '[' ? ']' : '}') + 1);
    if (whole.find_first_of("'\"") != std::string_view::npos || !whole.starts_with('[')) return LabelsInDocument(whole);
    Labels labels;
    for (const std::string_view name : Split(whole.substr(1, whole.size() - 2), ','))
      labels.emplace_back(Trimmed(name));
    return labels;
  }
  JsonValue map{JsonValue::kObject};
  for (const std::string_view line : Split(text, '\n')) {
    const std::string_view entry = Trimmed(line);
    if (entry.empty() || entry[0] == '#') continue;
    const bool listed = entry[0] == '-';
    if (!listed && line[0] != ' ') break;
    const size_t mark = listed ? 0 : entry.find(':');
    map.keys.push_back(listed ? std::to_string(map.keys.size()) : std::string(YamlScalar(entry.substr(0, mark))));
    map.items.push_back(NameValue(YamlScalar(entry.substr(mark + 1))));
  }
  return FromMap(map);
}

Labels FromText(const std::string& text) {
  constexpr std::string_view kYamlKey = "\nnames:";
  if (IsDocument(text)) return LabelsInDocument(text);
  const std::string lines = "\n" + text + "\n";
  if (const size_t key = lines.find(kYamlKey); key != std::string::npos)
    return FromYamlNames(std::string_view(lines).substr(key + kYamlKey.size()));
  Require(lines.find("\nitem {") == std::string::npos,
          "it is a TensorFlow label map; save the labels as a JSON map from numbers to names");
  for (const char separator : {',', ';', '\t'}) {
    const size_t first = std::min(lines.find_first_not_of('\n'), lines.size());
    if (std::optional<Labels> labels = FromTable(std::string_view(lines).substr(first), separator))
      return std::move(*labels);
  }
  return FromLines(text);
}

}  // namespace

Labels DecodeLabels(ByteSpan bytes) {
  const std::string text = DecodeText(bytes);
  size_t number = 0;
  for (const std::string_view line : Split(text, '\n'))
    Require(IsUtf8(line), "line {} is not UTF-8 text; save the file as UTF-8", ++number);
  Labels labels = FromText(text);
  Require(!labels.empty(), "it holds no labels");
  return labels;
}

Labels LabelsIn(const JsonValue& document) {
  // A Hugging Face config.json, and two usual wrappers.
  for (const char* key : {"id2label", "labels", "names"}) {
    const JsonValue* inner = document.Find(key);
    if (inner != nullptr && !inner->items.empty()) return LabelsIn(*inner);
  }
  if (document.kind == JsonValue::kObject) return FromMap(document);
  Labels labels;
  for (const JsonValue& item : document.items) labels.push_back(NameIn(item));
  return labels;
}

Labels LabelsInDocument(std::string_view text) { return LabelsIn(ParseDocument(text)); }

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
