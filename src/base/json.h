// Writing and reading JSON. The library behind it is slow to compile, so only json.cc sees it.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgeinfer {

// One encoded value, in ASCII. Bytes of a string that are not UTF-8 become the replacement character.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  // NOLINTBEGIN(google-explicit-constructor): values are written as plain literals.
  Json() = default;  // null, as are NaN and the infinities, which JSON lacks.
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}
  Json(float value);
  Json(double value);
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)

  static Json Object(const Members& members);

  // Holds element(i) for each i below `count`.
  template <typename Element>
  static Json Array(size_t count, const Element& element) {
    Json array;
    array.text_ = "[";
    for (size_t i = 0; i < count; ++i) array.text_.append(i == 0 ? "" : ", ").append(Json(element(i)).text_);
    array.text_ += "]";
    return array;
  }
  template <typename List>
  static Json Array(const List& items) {
    return Array(items.size(), [&](size_t i) { return items[i]; });
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

// A parsed document.
struct JsonValue {
  enum Kind { kNull, kBool, kNumber, kString, kList, kObject };

  Kind kind = kNull;
  std::string text;  // A string's content, or a number or truth value as JSON spells it.
  std::vector<JsonValue> items;
  std::vector<std::string> keys;  // Of an object: one per item, sorted.

  // Null if there is no such member, or if it is null.
  const JsonValue* Find(std::string_view key) const;
};

// A failure names the line and the column.
JsonValue ParseJson(std::string_view text);

}  // namespace edgeinfer
