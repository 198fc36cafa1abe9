#include "base/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace edgeinfer {
namespace {

constexpr int kDeepest = 32;

JsonValue FromLibrary(const nlohmann::json& json, int depth) {
  Require(depth <= kDeepest, "its JSON is nested over {} deep", kDeepest);
  if (json.is_null()) return {};
  if (json.is_string()) return {JsonValue::kString, json.get<std::string>()};
  if (!json.is_structured()) return {json.is_boolean() ? JsonValue::kBool : JsonValue::kNumber, json.dump()};
  JsonValue value{json.is_object() ? JsonValue::kObject : JsonValue::kList};
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_object()) value.keys.push_back(item.key());
    value.items.push_back(FromLibrary(*item, depth + 1));
  }
  return value;
}

}  // namespace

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
  object.text_.assign(1, '{');
  for (const auto& [key, value] : members) {
    object.text_.append(object.text_.size() == 1 ? "" : ", ").append(Json(key).text_).append(": ").append(value.text_);
  }
  object.text_ += "}";
  return object;
}

const JsonValue* JsonValue::Find(std::string_view key) const {
  const auto found = std::find(keys.begin(), keys.end(), key);
  if (found == keys.end()) return nullptr;
  const JsonValue& member = items[static_cast<size_t>(found - keys.begin())];
  return member.kind == kNull ? nullptr : &member;
}

JsonValue ParseJson(std::string_view text) {
  try {
    return FromLibrary(nlohmann::json::parse(text), 0);
  } catch (const nlohmann::json::exception& error) {
    // After the library's own code for it, and before its copy of the text.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    Fail("it is not valid JSON: {}", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200)));
  }
}

}  // namespace edgeinfer
