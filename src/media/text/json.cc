#include "media/text/json.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/error.h"

namespace edgeinfer {

Json::Json(float value) {
  if (std::isfinite(value)) text_ = fmt::format("{}", value);
}

Json::Json(double value) {
  if (std::isfinite(value)) text_ = fmt::format("{}", value);
}

Json::Json(std::string_view value)
    : text_(nlohmann::json(value).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace)) {}

Json Json::Object(const Members& members) {
  Json object;
  object.text_ = "{";
  for (const auto& [key, value] : members) {
    object.text_.append(object.text_.size() == 1 ? "" : ", ").append(Json(key).text_).append(": ").append(value.text_);
  }
  object.text_ += "}";
  return object;
}

std::map<std::string, double> ParseJsonNumbers(std::string_view text) {
  const nlohmann::json object = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  Require(object.is_object(), "it is not a JSON object");
  std::map<std::string, double> numbers;
  for (const auto& member : object.items()) {
    if (member.value().is_number()) numbers[member.key()] = member.value().get<double>();
  }
  return numbers;
}

}  // namespace edgeinfer
