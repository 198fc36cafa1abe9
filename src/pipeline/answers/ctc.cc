#include "pipeline/answers/ctc.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parse.h"
#include "pipeline/batch_axis.h"

namespace edgeinfer {
namespace {

constexpr std::string_view kSentencePieceSpace = "\xe2\x96\x81";

struct Alphabet {
  Labels letters;  // One per class.
  int64_t blank = 0;
};

std::optional<int64_t> FindBlank(const Labels& labels) {
  for (const std::string_view name : {"<blank>", "[blank]", "<blk>", "<ctc_blank>", "<pad>", "[pad]"}) {
    const auto found =
        std::find_if(labels.begin(), labels.end(), [&](const std::string& label) { return Lowercase(label) == name; });
    if (found != labels.end()) return found - labels.begin();
  }
  return std::nullopt;
}

// Dictionaries often leave out the blank in front, and PaddleOCR's also the space at the end.
std::optional<Alphabet> FitAlphabet(const Labels& labels, int64_t classes) {
  const std::optional<int64_t> blank = FindBlank(labels);
  const int64_t missing = classes - std::ssize(labels);
  if (missing < 0 || missing > (blank ? 1 : 2)) return std::nullopt;
  Alphabet alphabet{labels, blank.value_or(0)};
  Labels& letters = alphabet.letters;
  if (!blank && missing > 0) letters.insert(letters.begin(), "");
  letters.resize(static_cast<size_t>(classes), " ");
  // wav2vec 2.0 has a bar between words.
  const bool bar_is_space = blank && Lowercase(letters[static_cast<size_t>(*blank)]).find("pad") == 1 &&
                            std::find(letters.begin(), letters.end(), " ") == letters.end();
  for (std::string& letter : letters) {
    if (letter == "<space>" || (bar_is_space && letter == "|")) letter = " ";
    if (letter.starts_with(kSentencePieceSpace)) letter.replace(0, kSentencePieceSpace.size(), " ");
  }
  return alphabet;
}

struct Axes {
  size_t batch;
  size_t steps;
  size_t classes;
};

// Scores that do not sum to 1 are logits, or their logarithms.
double Probability(const std::vector<double>& scores, double best) {
  double sum = 0;
  double exponentials = 0;
  for (const double score : scores) {
    sum += std::abs(score);
    exponentials += std::exp(score - best);
  }
  return best > 0 && std::abs(sum - 1) < 0.05 ? best : 1 / exponentials;
}

Reading ReadItem(const Tensor& tensor, const Axes& axes, int64_t item, const Alphabet& alphabet) {
  const Shape strides = DenseStrides(tensor.shape());
  std::vector<double> scores(static_cast<size_t>(tensor.dim(axes.classes)));
  std::string text;
  double total = 0;
  int letters = 0;
  int64_t previous = alphabet.blank;
  for (int64_t step = 0; step < tensor.dim(axes.steps); ++step) {
    int64_t at = item * strides[axes.batch] + step * strides[axes.steps];
    for (double& score : scores) score = tensor.Real(std::exchange(at, at + strides[axes.classes]));
    const auto best = std::max_element(scores.begin(), scores.end());
    const int64_t index = best - scores.begin();
    if (std::exchange(previous, index) == index || index == alphabet.blank) continue;
    text += alphabet.letters.empty() ? fmt::format("{} ", index) : alphabet.letters[static_cast<size_t>(index)];
    total += Probability(scores, *best);
    ++letters;
  }
  return {std::string(Trimmed(text)), letters == 0 ? 0 : static_cast<float>(total / letters)};
}

}  // namespace

Readings DecodeCtc(std::span<const NamedTensor> outputs, int64_t batch_size, const Labels& labels) {
  for (const Axes axes : {Axes{0, 1, 2}, Axes{1, 0, 2}, Axes{0, 2, 1}}) {
    for (const auto& [name, output] : outputs) {
      if (!kNumbers.contains(output.dtype()) || output.rank() < 2 || output.rank() > 3) continue;
      const Tensor tensor = output.rank() == 3 ? output : output.Reshaped({1, output.dim(0), output.dim(1)});
      const int64_t classes = tensor.dim(axes.classes);
      if (tensor.dim(axes.batch) != batch_size || classes < 2) continue;
      const std::optional<Alphabet> alphabet = labels.empty() ? Alphabet() : FitAlphabet(labels, classes);
      if (!alphabet) continue;
      Readings readings{
          {}, fmt::format("{} classes in '{}', of which class {} is the blank", classes, name, alphabet->blank)};
      for (int64_t item = 0; item < batch_size; ++item)
        readings.items.push_back(ReadItem(tensor, axes, item, *alphabet));
      return readings;
    }
  }
  Fail("text needs an output of [{},steps,{}], but {}", batch_size,
       labels.empty() ? "classes" : fmt::format("about {} classes, one for each label", labels.size()),
       ListOutputs(outputs));
}

}  // namespace edgeinfer
