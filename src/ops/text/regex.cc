#include "ops/text/regex.h"

#include <pcre2.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"

namespace edgeinfer {
namespace {

// In ints. The matcher needs six for each path through the pattern that is alive at once.
constexpr size_t kFirstWorkspace = 256;
constexpr size_t kLargestWorkspace = 1 << 20;

PCRE2_SPTR Units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

std::string DescribeRegexError(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

std::shared_ptr<pcre2_code> CompileRegex(std::string_view pattern) {
  int error = 0;
  size_t offset = 0;
  constexpr uint32_t kOptions = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
  pcre2_code* code = pcre2_compile(Units(pattern), pattern.size(), kOptions, &error, &offset, nullptr);
  if (code == nullptr) Fail("'{}' is not a regular expression: {}", pattern, DescribeRegexError(error));
  return {code, pcre2_code_free};
}

std::string WithOtherCase(std::string_view text, bool lowers) {
  std::string result(text);
  for (char& c : result) {
    if (c >= (lowers ? 'A' : 'a') && c <= (lowers ? 'Z' : 'z')) c ^= 'a' - 'A';
  }
  if (std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; })) return result;

  static const std::shared_ptr<pcre2_code> beyond_ascii = CompileRegex(R"([^\x00-\x7f]+)");
  const std::string_view replacement = lowers ? R"(\L$0)" : R"(\U$0)";
  std::string changed(2 * result.size() + 1, '\0');  // A letter of two bytes may become one of three.
  size_t size = changed.size();
  const int status = pcre2_substitute(
      beyond_ascii.get(), Units(result), result.size(), 0, PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED, nullptr,
      nullptr, Units(replacement), replacement.size(), reinterpret_cast<PCRE2_UCHAR*>(changed.data()), &size);
  if (status < 0) Fail("cannot change the case of a string: {}", DescribeRegexError(status));
  changed.resize(size);
  return changed;
}

}  // namespace

Regex::Regex(const std::string& pattern) : code_(CompileRegex(pattern)) {}

std::optional<std::string_view> Regex::Find(std::string_view text, size_t offset, Start start) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  const uint32_t options = (offset > 0 ? PCRE2_NO_UTF_CHECK : 0) | (start == Start::kHere ? PCRE2_ANCHORED : 0);
  int status = PCRE2_ERROR_DFA_WSSIZE;
  for (size_t size = kFirstWorkspace; status == PCRE2_ERROR_DFA_WSSIZE && size <= kLargestWorkspace; size *= 8) {
    std::vector<int> workspace(size);
    status = pcre2_dfa_match(static_cast<const pcre2_code*>(code_.get()), Units(text), text.size(), offset, options,
                             match.get(), nullptr, workspace.data(), size);
  }
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0) Fail("cannot match a string: {}", DescribeRegexError(status));
  const size_t* bounds = pcre2_get_ovector_pointer(match.get());
  return text.substr(bounds[0], bounds[1] - bounds[0]);
}

std::string InCase(std::string_view text, LetterCase wanted) {
  if (wanted == LetterCase::kAsItIs) return std::string(text);
  if (wanted == LetterCase::kLower) return WithOtherCase(text, /*lowers=*/true);
  // To PCRE2, the other case of a second small form, such as the final sigma, is the usual small one.
  std::string upper = WithOtherCase(WithOtherCase(text, /*lowers=*/false), /*lowers=*/false);
  // For mu, iota and the Cyrillic uk, it leads from one small form to another and never to the capital.
  constexpr std::pair<std::string_view, std::string_view> kCapitals[] = {
      {"\u00b5", "\u039c"}, {"\u03bc", "\u039c"}, {"\u0345", "\u0399"}, {"\u1c88", "\ua64a"}, {"\ua64b", "\ua64a"}};
  for (const auto& [small, capital] : kCapitals) {
    for (size_t at = upper.find(small); at != std::string::npos; at = upper.find(small, at))
      upper.replace(at, small.size(), capital);
  }
  return upper;
}

}  // namespace edgeinfer
