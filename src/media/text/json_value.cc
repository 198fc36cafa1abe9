#include "media/text/json_value.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

constexpr int kDeepest = 32;

JsonValue Convert(const nlohmann::json& json, int depth) {
  Require(depth <= kDeepest, "its JSON is nested over {} deep", kDeepest);
  if (json.is_null()) return {};
  if (json.is_string()) return {JsonValue::kString, json.get<std::string>()};
  if (!json.is_structured()) return {json.is_boolean() ? JsonValue::kBool : JsonValue::kNumber, json.dump()};
  JsonValue value{json.is_object() ? JsonValue::kObject : JsonValue::kList};
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_object()) value.keys.push_back(item.key());
    value.items.push_back(Convert(*item, depth + 1));
  }
  return value;
}

// `text` starts after the backslash.
void TakePythonEscape(std::string_view& text, std::string& content) {
  const char letter = text[0];
  text.remove_prefix(1);
  const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  if (digits == 0) {
    content += letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter;
    return;
  }
  uint32_t point = 0;
  const char* end = std::from_chars(text.data(), text.data() + std::min(digits, text.size()), point, 16).ptr;
  Require(static_cast<size_t>(end - text.data()) == digits && point <= 0x10ffff, "it has a malformed \\{} escape",
          letter);
  AppendUtf8(content, point);
  text.remove_prefix(digits);
}

std::string TakePythonString(std::string_view& text) {
  const char quote = text[0];
  text.remove_prefix(1);
  std::string content;
  while (true) {
    Require(!text.empty(), "the string {} has no closing quote", Quoted(content));
    const char letter = text[0];
    text.remove_prefix(1);
    if (letter == quote) return content;
    if (letter == '\\' && !text.empty()) {
      TakePythonEscape(text, content);
    } else {
      content += letter;
    }
  }
}

char NextSign(std::string_view text) {
  const size_t at = text.find_first_not_of(" \n");
  return at == std::string_view::npos ? '\0' : text[at];
}

}  // namespace

const JsonValue* JsonValue::Find(std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  return found == keys.end() ? nullptr : &items[static_cast<size_t>(found - keys.begin())];
}

JsonValue ParseJson(std::string_view text) {
  try {
    return Convert(nlohmann::json::parse(text), 0);
  } catch (const nlohmann::json::exception& error) {
    // After the library's own code for it, and before its copy of the text.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    Fail("it is not valid JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }
}

// Rewrites the strings, the numbers that are keys, and commas before a closing bracket.
JsonValue ParsePythonLiteral(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    if (text[0] == '\'' || text[0] == '"') {
      json += QuoteJson(TakePythonString(text));
      continue;
    }
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string_view token = text.substr(0, std::max<size_t>(digits, 1));
    text.remove_prefix(token.size());
    const char next = digits > 0 || token == "," ? NextSign(text) : '\0';
    if (digits > 0 && next == ':') {
      json += QuoteJson(token);
    } else if (token != "," || (next != ']' && next != '}')) {
      json += token;
    }
  }
  return ParseJson(json);
}

std::string QuoteJson(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

}  // namespace edgeinfer
