#include "pipeline/answers/class_filter.h"

#include <algorithm>

#include "base/parse.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "media/text/text_file.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostNamesListed = 10;

bool IsCalled(const std::string& name, const std::string& word) {
  const std::string synonyms = Lowercase(name);
  const std::vector<std::string_view> parts = Split(synonyms, ',');
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return Trimmed(part) == word; });
}

// Those that contain the word come first.
std::string SomeNames(Labels names, const std::string& word) {
  std::stable_partition(names.begin(), names.end(),
                        [&](const std::string& name) { return Lowercase(name).find(word) != std::string::npos; });
  const bool more = names.size() > kMostNamesListed;
  names.resize(std::min(names.size(), kMostNamesListed));
  for (std::string& name : names) name = Quoted(name);
  return Join(names, ", ") + (more ? ", ..." : "");
}

}  // namespace

ClassFilter::ClassFilter(std::span<const std::string> wanted, const Labels& names) {
  for (const std::string& given : wanted) {
    const std::string word = Lowercase(given);
    bool known = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!IsCalled(names[i], word)) continue;
      kept_.insert(static_cast<int64_t>(i));
      known = true;
    }
    if (known) continue;
    const std::optional<uint32_t> number =
        ParseNumber<uint32_t>(word.starts_with("class ") ? word.substr(word.find(' ') + 1) : word);
    if (!number || (!names.empty() && *number >= names.size())) {
      throw UsageError(fmt::format(
          "--classes: there is no class {}; {}", Quoted(given),
          names.empty() ? "give its number, or add --labels" : "the classes are " + SomeNames(names, word)));
    }
    kept_.insert(*number);
  }
}

}  // namespace edgeinfer
