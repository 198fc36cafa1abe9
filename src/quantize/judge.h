// How well a model keeps the answers of its original.
#pragma once

#include "quantize/samples.h"

namespace edgeinfer {

enum class AnswerKind { kScores, kBoxes, kMask, kText, kNumbers };

// Sums over samples.
struct Accuracy {
  // The share of the answers that are the same. Empty if the outputs are only numbers.
  std::optional<double> agreement() const;
  // The error's norm as a share of the signal's, for the output where that is worst.
  double noise() const;

  double same = 0;
  double compared = 0;
  struct Powers {
    double error = 0;
    double signal = 0;
  };
  std::vector<Powers> outputs;
};

class Judge {
 public:
  Judge(const Session& original, Recipe recipe, const Sample& example);

  AnswerKind kind() const { return kind_; }
  // Whether the sample can show a difference. One without boxes hardly does.
  bool IsTelling(const Sample& sample) const;
  void Compare(const Sample& sample, std::span<const NamedTensor> outputs, Accuracy& accuracy) const;

  // A few samples cannot prove an agreement, but their noise predicts it: on photos, about 1.2 to 1.5 times that share
  // of the top answers change.
  static double MostNoise(double goal) { return 0.6 * (1 - goal); }
  bool Meets(const Accuracy& accuracy, double goal) const {
    return accuracy.agreement().value_or(1) >= goal && accuracy.noise() <= MostNoise(goal);
  }

 private:
  void CompareNumbers(std::span<const NamedTensor> wanted, std::span<const NamedTensor> outputs,
                      Accuracy& accuracy) const;

  Recipe recipe_;
  AnswerKind kind_ = AnswerKind::kNumbers;
  size_t scores_ = 0;  // Which output a classifier's are.
  bool scores_are_probabilities_ = false;
};

}  // namespace edgeinfer
