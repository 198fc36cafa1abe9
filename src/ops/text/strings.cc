// Joining, splitting, matching and hashing strings. With TfIdfVectorizer, these run scikit-learn's text pipelines.
#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "ops/element_walk.h"
#include "ops/table.h"
#include "ops/text/regex.h"

namespace edgeinfer {
namespace {

using Words = std::vector<std::string_view>;

constexpr DTypeSet kStrings = {DType::kString};

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

// One past the end, if `offset` is at the end.
size_t NextCharacter(std::string_view text, size_t offset) {
  while (++offset < text.size() && !StartsCharacter(text[offset])) {
  }
  return offset;
}

// A tensor with one more axis than `shape`, which is as long as the longest row.
Tensor PaddedRows(Shape shape, const std::vector<Words>& rows, std::string_view padding) {
  size_t width = 0;
  for (const Words& row : rows) width = std::max(width, row.size());
  shape.push_back(static_cast<int64_t>(width));
  Tensor table(DType::kString, shape);
  int64_t next = 0;
  for (const Words& row : rows) {
    for (size_t k = 0; k < width; ++k) table.SetText(next++, k < row.size() ? row[k] : padding);
  }
  return table;
}

struct StringConcat : Operator {
  explicit StringConcat(NodeView& /*node*/) {}
  void Infer(const Operands& in, Results out) const override { out[0].shape = Broadcast(in[0].shape(), in[1].shape()); }
  void Run(Inputs in, Outputs out) const override {
    const BroadcastIndex left(in[0].shape(), out[0].rank());
    const BroadcastIndex right(in[1].shape(), out[0].rank());
    ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t i) {
      out[0].SetText(i, std::string(in[0].Text(left(index))).append(in[1].Text(right(index))));
    });
  }
};

// As Python's str.split(), except that only a space counts as white space, as in ONNX Runtime.
struct StringSplit : Operator {
  explicit StringSplit(NodeView& node) : delimiter(node.String("delimiter")), most_splits(node.Int("maxsplit", -1)) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape.emplace(in[0].shape()).emplace_back();
    out[1].shape = in[0].shape();
  }

  Words Split(std::string_view text) const {
    Words parts;
    const bool on_spaces = delimiter.empty();
    if (on_spaces) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (text.empty()) return parts;
    const std::string_view gap = on_spaces ? std::string_view(" ") : delimiter;
    while (true) {
      if (on_spaces) text.remove_prefix(text.find_first_not_of(' '));
      const size_t end = std::ssize(parts) == most_splits ? std::string_view::npos : text.find(gap);
      parts.push_back(text.substr(0, end));
      if (end == std::string_view::npos) return parts;
      text.remove_prefix(end + gap.size());
    }
  }

  void Run(Inputs in, Outputs out) const override {
    std::vector<Words> rows;
    for (int64_t i = 0; i < in[0].count(); ++i)
      out[1].SetInteger(i, std::ssize(rows.emplace_back(Split(in[0].Text(i)))));
    out[0] = PaddedRows(in[0].shape(), rows, "");
  }

  std::string delimiter;
  int64_t most_splits;
};

struct RegexFullMatch : Operator {
  explicit RegexFullMatch(NodeView& node) : pattern(node.String("pattern")) {}
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].shape(); }
  void Run(Inputs in, Outputs out) const override {
    for (int64_t i = 0; i < in[0].count(); ++i)
      out[0].SetInteger(i, pattern.Find(in[0].Text(i), 0, Regex::Start::kHere) == in[0].Text(i) ? 1 : 0);
  }

  Regex pattern;
};

struct StringNormalizer : Operator {
  explicit StringNormalizer(NodeView& node)
      : wanted(node.Choice<LetterCase>("case_change_action", {"NONE", "LOWER", "UPPER"})),
        compared(node.Flag("is_case_sensitive") ? LetterCase::kAsItIs : LetterCase::kLower) {
    node.Ignore({"locale"});
    for (const std::string& word : node.Strings("stopwords")) stop_words.insert(InCase(word, compared));
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 1, 2);
    if (in[0].rank() == 2) in.RequireShape(0, "the input", {1, Dim()});
    out[0].shape.emplace(in[0].shape()).back() = Dim();
  }

  void Run(Inputs in, Outputs out) const override {
    std::vector<std::string> kept;
    for (int64_t i = 0; i < in[0].count(); ++i) {
      if (stop_words.empty() || !stop_words.contains(InCase(in[0].Text(i), compared)))
        kept.push_back(InCase(in[0].Text(i), wanted));
    }
    if (kept.empty() && in[0].count() > 0) kept.emplace_back();
    Shape shape = in[0].shape();
    shape.back() = std::ssize(kept);
    out[0] = Tensor::FromStrings(kept).Reshaped(shape);
  }

  LetterCase wanted;
  LetterCase compared;
  std::set<std::string> stop_words;
};

// Tokens are what one pattern matches, or what lies between the matches of several.
struct Tokenizer : Operator {
  explicit Tokenizer(NodeView& node)
      : marks(node.Flag("mark")), shortest(node.Positive("mincharnum")), padding(node.String("pad_value")) {
    const std::vector<std::string> gaps = node.Strings("separators");
    const std::string pattern = node.String("tokenexp");
    Require(!gaps.empty() || !pattern.empty(), "it needs 'separators' or 'tokenexp'");
    if (gaps.empty() ? pattern == "." : gaps.size() == 1 && gaps[0].empty()) {
      token.emplace("(?s).");
    } else if (gaps.empty()) {
      token.emplace(pattern);
    } else {
      for (const std::string& gap : gaps) separators.emplace_back(gap);
    }
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 1, 2);
    out[0].shape.emplace(in[0].shape()).emplace_back();
  }

  bool Keep(std::string_view word, Words& words) const {
    const bool is_long_enough = std::ranges::count_if(word, StartsCharacter) >= shortest;
    if (is_long_enough) words.push_back(word);
    return is_long_enough;
  }

  Words Matches(const Regex& pattern, std::string_view text) const {
    Words words;
    for (size_t offset = 0; offset < text.size();) {
      const std::optional<std::string_view> match = pattern.Find(text, offset);
      if (!match) break;
      const auto start = static_cast<size_t>(match->data() - text.data());
      offset = Keep(*match, words) ? start + match->size() : NextCharacter(text, start);
    }
    return words;
  }

  void AppendGaps(const Regex& separator, std::string_view text, Words& words) const {
    for (size_t offset = 0; offset < text.size();) {
      const std::string_view match = separator.Find(text, offset).value_or(text.substr(text.size()));
      const auto start = static_cast<size_t>(match.data() - text.data());
      Keep(text.substr(offset, start - offset), words);
      offset = match.empty() ? NextCharacter(text, start) : start + match.size();
    }
  }

  void Run(Inputs in, Outputs out) const override {
    std::vector<Words> rows;
    for (int64_t i = 0; i < in[0].count(); ++i) {
      Words& row = rows.emplace_back(token ? Matches(*token, in[0].Text(i)) : Words{in[0].Text(i)});
      for (const Regex& separator : separators) {
        for (const std::string_view part : std::exchange(row, {})) AppendGaps(separator, part, row);
      }
    }
    if (marks && !std::ranges::all_of(rows, &Words::empty)) {
      for (Words& row : rows) {
        row.insert(row.begin(), "\x02");
        row.emplace_back("\x03");
      }
    }
    out[0] = PaddedRows(in[0].shape(), rows, padding);
  }

  bool marks;
  int64_t shortest;
  std::string padding;
  std::optional<Regex> token;
  std::vector<Regex> separators;
};

// Austin Appleby's MurmurHash3 of 32 bits, which scikit-learn's hashing vectorizers use.
struct MurmurHash3 : Operator {
  explicit MurmurHash3(NodeView& node)
      : seed(static_cast<uint32_t>(node.Int("seed", 0))), is_unsigned(node.Flag("positive", true)) {}

  DType OutputType(size_t /*output*/, const Operands& /*in*/) const override {
    return is_unsigned ? DType::kUint32 : DType::kInt32;
  }
  void Infer(const Operands& in, Results out) const override { out[0].shape = in[0].shape(); }

  uint32_t Hash(std::string_view key) const {
    uint32_t hash = seed;
    for (size_t at = 0; at < key.size(); at += sizeof hash) {
      uint32_t word = 0;
      const size_t size = key.copy(reinterpret_cast<char*>(&word), sizeof word, at);
      hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
      if (size == sizeof word) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
    }
    hash ^= static_cast<uint32_t>(key.size());
    hash = (hash ^ hash >> 16) * 0x85ebca6bU;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
    return hash ^ hash >> 16;
  }

  void Run(Inputs in, Outputs out) const override {
    const Tensor& x = in[0];
    for (int64_t i = 0; i < x.count(); ++i) {
      const std::string_view bytes(x.data<char>() + ToSize(i) * x.element_size(), x.element_size());
      out[0].SetInteger(i, Hash(x.dtype() == DType::kString ? x.Text(i) : bytes));
    }
  }

  uint32_t seed;
  bool is_unsigned;
};

constexpr OpSpec kStringRows[] = {
    {"RegexFullMatch", 20, "T>B", kStrings, Parse<RegexFullMatch>},
    {"StringConcat", 20, "TT>T", kStrings, Parse<StringConcat>},
    {"StringNormalizer", 10, "T>T", kStrings, Parse<StringNormalizer>, kSizesOutputs},
    {"StringSplit", 20, "T>TL", kStrings, Parse<StringSplit>, kSizesOutputs},
    {"com.microsoft.MurmurHash3", 1, "T>X", kNumbers | kStrings, Parse<MurmurHash3>, kTypeMatters},
    {"com.microsoft.Tokenizer", 1, "T>T", kStrings, Parse<Tokenizer>, kSizesOutputs},
};

}  // namespace

OpGroup StringOps() { return kStringRows; }

}  // namespace edgeinfer
