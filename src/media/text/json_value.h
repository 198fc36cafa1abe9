// A parsed JSON document. The JSON library is slow to compile, so only json_value.cc sees it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace edgeinfer {

struct JsonValue {
  enum Kind { kNull, kBool, kNumber, kString, kList, kObject };

  Kind kind = kNull;
  std::string text;  // A string's content, or a number or truth value as JSON spells it.
  std::vector<JsonValue> items;
  std::vector<std::string> keys;  // Of an object: one per item, sorted.

  const JsonValue* Find(std::string_view key) const;
};

// A failure names the line and the column.
JsonValue ParseJson(std::string_view text);

// Lists and dictionaries of strings and numbers, as Python prints them.
JsonValue ParsePythonLiteral(std::string_view text);

// In ASCII. Bytes that are not UTF-8 become the replacement character.
std::string QuoteJson(std::string_view text);

}  // namespace edgeinfer
