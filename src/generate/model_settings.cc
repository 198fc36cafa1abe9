#include "generate/model_settings.h"

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/parse.h"

namespace edgeinfer {
namespace {

JsonValue ReadConfiguration(const std::filesystem::path& folder, const char* name) {
  std::filesystem::path path = folder / name;
  std::error_code ignored;
  if (folder.filename() == "onnx" && !exists(path, ignored)) path = folder.parent_path() / name;
  if (!exists(path, ignored)) return {};
  return InContext([&] { return path.string(); }, [&] { return ParseJson(AsText(FileBytes(path).bytes())); });
}

const JsonValue* Member(const JsonValue* object, std::string_view key) {
  return object != nullptr ? object->Find(key) : nullptr;
}

int64_t FirstPositive(std::initializer_list<const JsonValue*> values) {
  for (const JsonValue* value : values) {
    const int64_t number = value != nullptr ? ParseNumber<int64_t>(value->text).value_or(0) : 0;
    if (number > 0) return number;
  }
  return 0;
}

// One number, or a list of them.
void AppendTokens(const JsonValue* value, std::vector<int32_t>& tokens) {
  if (value == nullptr) return;
  if (const std::optional<int64_t> token = ParseNumber<int64_t>(value->text))
    tokens.push_back(static_cast<int32_t>(*token));
  for (const JsonValue& item : value->items) AppendTokens(&item, tokens);
}

}  // namespace

ModelSettings ReadModelSettings(const std::string& model_path) {
  if (model_path.empty()) return {};
  const std::filesystem::path folder = std::filesystem::absolute(model_path).parent_path();
  const JsonValue genai = ReadConfiguration(folder, "genai_config.json");
  const JsonValue generation = ReadConfiguration(folder, "generation_config.json");
  const JsonValue whole = ReadConfiguration(folder, "config.json");
  const JsonValue* built = genai.Find("model");
  // A model that also takes pictures describes its text part by itself.
  const JsonValue& config = whole.Find("text_config") != nullptr ? *whole.Find("text_config") : whole;

  ModelSettings settings;
  settings.context = FirstPositive({Member(built, "context_length"), config.Find("max_target_positions"),
                                    config.Find("max_position_embeddings"), config.Find("n_positions"),
                                    config.Find("max_seq_len"), config.Find("seq_length")});
  settings.head_size = FirstPositive({Member(Member(built, "decoder"), "head_size"), config.Find("head_dim")});
  for (const JsonValue* file : {built, &generation, &config}) {
    if (settings.stop_tokens.empty()) AppendTokens(Member(file, "eos_token_id"), settings.stop_tokens);
  }
  return settings;
}

}  // namespace edgeinfer
