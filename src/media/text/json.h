// The JSON library is slow to compile, so only json.cc sees it.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgeinfer {

// One encoded value.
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

// The numeric members of a JSON object.
std::map<std::string, double> ParseJsonNumbers(std::string_view text);

}  // namespace edgeinfer
