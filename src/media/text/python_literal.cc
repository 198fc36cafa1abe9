#include "media/text/python_literal.h"

#include <utf8.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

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
  utf8::unchecked::append(point, std::back_inserter(content));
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

// Rewrites the strings, the numbers that are keys, and commas before a closing bracket.
JsonValue ParsePythonLiteral(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    if (text[0] == '\'' || text[0] == '"') {
      json += Json(TakePythonString(text)).text();
      continue;
    }
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string_view token = text.substr(0, std::max<size_t>(digits, 1));
    text.remove_prefix(token.size());
    const char next = digits > 0 || token == "," ? NextSign(text) : '\0';
    if (digits > 0 && next == ':') {
      json += Json(token).text();
    } else if (token != "," || (next != ']' && next != '}')) {
      json += token;
    }
  }
  return ParseJson(json);
}

}  // namespace edgeinfer
