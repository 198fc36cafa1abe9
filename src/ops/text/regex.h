// Regular expressions and letter case, for text in UTF-8.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace edgeinfer {

// ONNX names the syntax of RE2, which is nearly a subset of that of PCRE2. Matching never backtracks.
class Regex {
 public:
  explicit Regex(const std::string& pattern);

  enum class Start { kAnywhere, kHere };
  // The leftmost match from `offset` on, as long as it can be. A search from offset 0 checks that `text` is UTF-8.
  std::optional<std::string_view> Find(std::string_view text, size_t offset, Start start = Start::kAnywhere) const;

 private:
  std::shared_ptr<void> code_;
};

enum class LetterCase { kAsItIs, kLower, kUpper };

// Letter by letter, by Unicode's simple mapping, whatever the locale.
std::string InCase(std::string_view text, LetterCase wanted);

}  // namespace edgeinfer
