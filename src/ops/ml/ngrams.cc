#include <algorithm>
#include <map>

#include "base/string_pool.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

struct TfIdfVectorizer : Operator {
  enum class Mode { kTf, kIdf, kTfIdf };

  explicit TfIdfVectorizer(NodeView& node)
      : mode(node.Choice<Mode>("mode", {"TF", "IDF", "TFIDF"})),
        shortest(node.Positive("min_gram_length")),
        longest(node.Positive("max_gram_length")),
        most_skips(node.Int("max_skip_count")),
        weights(node.Floats("weights")),
        takes_strings(node.Has("pool_strings")) {
    std::vector<int64_t> pool = node.Ints("pool_int64s");
    for (const std::string& word : node.Strings("pool_strings")) pool.push_back(words.Intern(word));
    const std::vector<int64_t> starts = node.Ints("ngram_counts");
    const std::vector<int64_t> columns = node.Ints("ngram_indexes");
    size_t next = 0;
    for (size_t n = 1; n <= starts.size(); ++n) {
      const size_t end = n < starts.size() ? std::min(ToSize(starts[n]), pool.size()) : pool.size();
      for (size_t at = ToSize(starts[n - 1]); at + n <= end; at += n, ++next) {
        Require(next < columns.size() && columns[next] >= 0, "ngram_indexes does not match the pool");
        column_of.emplace(std::vector<int64_t>(&pool[at], &pool[at] + n), columns[next]);
      }
    }
    for (const int64_t column : columns) width = std::max(width, CheckedAdd(column, 1));
    Require(weights.empty() || std::ssize(weights) >= width, "there are fewer weights than n-grams");
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 1, 2);
    Require(in[0].dtype() == DType::kUndefined || (in[0].dtype() == DType::kString) == takes_strings,
            "the pool does not hold {}", in[0].dtype());
    out[0].shape.emplace(in[0].shape()).back() = width;
  }

  void Count(const Tensor& x, int64_t first, int64_t length, float* counts) const {
    std::vector<int64_t> gram;
    for (int64_t skips = 0; skips <= std::min(most_skips, length); ++skips) {
      for (int64_t start = 0; start < length; ++start) {
        gram.clear();
        for (int64_t i = start; i < length && std::ssize(gram) < longest; i += skips + 1) {
          gram.push_back(takes_strings ? x.data<uint32_t>()[first + i] : x.Integer(first + i));
          // A single word has no gaps to skip, so it counts once.
          const auto found =
              std::ssize(gram) >= shortest && (gram.size() > 1 || skips == 0) ? column_of.find(gram) : column_of.end();
          if (found != column_of.end()) ++counts[found->second];
        }
      }
    }
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t length = in[0].shape().back();
    for (int64_t row = 0; row * width < out[0].count(); ++row) {
      const std::span counts(out[0].data<float>() + row * width, ToSize(width));
      std::fill(counts.begin(), counts.end(), 0.0F);
      Count(in[0], row * length, length, counts.data());
      for (size_t c = 0; mode != Mode::kTf && c < counts.size(); ++c) {
        counts[c] = (mode == Mode::kIdf ? std::min(counts[c], 1.0F) : counts[c]) * (weights.empty() ? 1 : weights[c]);
      }
    }
  }

  Mode mode;
  int64_t shortest;
  int64_t longest;
  int64_t most_skips;
  std::vector<float> weights;
  bool takes_strings;
  StringHolder words;
  std::map<std::vector<int64_t>, int64_t> column_of;
  int64_t width = 0;
};

constexpr OpSpec kNgramRows[] = {
    {"TfIdfVectorizer", 9, "T>F", {DType::kInt32, DType::kInt64, DType::kString}, Parse<TfIdfVectorizer>},
};

}  // namespace

OpGroup NgramOps() { return kNgramRows; }

}  // namespace edgeinfer
