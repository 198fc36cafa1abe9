#include "cli/flags/parsing.h"

#include <algorithm>
#include <cmath>

namespace edgeinfer {

int64_t ParseBytes(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgt";
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  double bytes = ParseNumber<double>(text.substr(0, digits)).value_or(0);
  std::string unit = Lowercase(Trimmed(text.substr(digits)));
  if (unit.ends_with('b')) unit.pop_back();
  const bool binary = unit.size() == 2 && unit[1] == 'i';
  const size_t prefix = unit.size() == 1 || binary ? kPrefixes.find(unit[0]) : std::string_view::npos;
  if (prefix != std::string_view::npos) bytes *= std::pow(binary ? 1024 : 1000, prefix + 1);
  Require((unit.empty() || prefix != std::string_view::npos) && bytes >= 1 && bytes < 1e18,
          "it should be a size, such as 200M or 1.5G");
  return static_cast<int64_t>(bytes);
}

void AddRepeatable(CLI::App& app, const char* name, std::vector<std::string>& values, const char* form,
                   const char* description) {
  app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
}

CLI::Option* AddParsed(CLI::App& app, const char* name, const std::string& form, const char* description,
                       const std::function<void(const std::string&)>& store) {
  const auto in_context = [=](const std::string& text) {
    InContext([&] { return fmt::format("{} {}", name, text); }, [&] { store(text); });
  };
  return app.add_option_function<std::string>(name, in_context, description)->type_name(form);
}

void AddFlag(CLI::App& app, const FlagSyntax& syntax, const std::function<void(const std::string&)>& store) {
  if (syntax.is_switch()) {
    const std::string names =
        syntax.opposite != nullptr ? fmt::format("{},!{}", syntax.name, syntax.opposite) : syntax.name;
    app.add_flag_function(
        names, [store](int64_t count) { store(count > 0 ? "true" : "false"); }, syntax.description);
    return;
  }
  const std::string form = syntax.choices.empty() ? syntax.form : Join(syntax.choices, "|");
  if (!syntax.repeats) return void(AddParsed(app, syntax.name, form, syntax.description, store));
  const auto store_each = [store, name = syntax.name](const std::vector<std::string>& texts) {
    for (const std::string& text : texts)
      InContext([&] { return fmt::format("{} {}", name, text); }, [&] { store(text); });
  };
  // It takes one value each time, so that it cannot swallow the inputs after it.
  app.add_option_function<std::vector<std::string>>(syntax.name, store_each, syntax.description)
      ->type_name(form)
      ->allow_extra_args(false);
}

CLI::App& InGroup(CLI::App& app, const char* heading) {
  app.option_defaults()->group(heading);
  return app;
}

}  // namespace edgeinfer
