// What the target's values say about the loss.
#include <algorithm>
#include <cmath>

#include "cli/train/data.h"
#include "train/epochs.h"

namespace edgeinfer {
namespace {

// The shape of the model's first float32 output for one item.
Shape OutputOfFirstItem(const Examples& examples, const DataRequest& request) {
  const std::vector<size_t> required = RequiredInputs(request.session);
  std::vector<Tensor> inputs(request.session.inputs().size());
  int64_t rows = 1;
  for (size_t k = 0; k < required.size(); ++k) {
    if (!examples.inputs[k].is_shared()) rows = std::max(rows, FixedRows(request.session.inputs()[required[k]]));
  }
  for (size_t k = 0; k < required.size(); ++k) {
    inputs[required[k]] = examples.inputs[k].Gather(std::vector<int64_t>(ToSize(rows)));
    CheckInput(request.session.inputs()[required[k]], inputs[required[k]]);
  }
  const std::span<const Tensor* const> outputs = request.pipeline.Run(request.session, inputs);
  const auto scores = std::ranges::find(outputs, DType::kFloat32, &Tensor::dtype);
  Require(scores != outputs.end(), "the model has no float32 output to compare it with");
  Shape shape = (*scores)->shape();
  // An output that is squeezed loses the batch axis of a single item.
  if (!shape.empty() && shape[0] == rows) shape[0] = 1;
  return shape;
}

struct TargetSurvey {
  explicit TargetSurvey(const RowStore& target) {
    for (int64_t row = 0; row < target.size(); ++row) {
      const Tensor values = target.Row(row);
      double sum = 0;
      for (int64_t i = 0; i < values.count(); ++i) {
        const double value = values.Real(i);
        sum += value;
        is_binary = is_binary && (value == 0 || value == 1);
      }
      sums_to_one = sums_to_one && sum == 1;
    }
  }

  bool is_binary = true;
  bool sums_to_one = true;
};

RowStore ClassesOfOneHot(const RowStore& target, const std::string& folder) {
  RowStore classes(folder);
  for (int64_t row = 0; row < target.size(); ++row) {
    const Tensor values = target.Row(row);
    int64_t label = 0;
    while (values.Real(label) == 0) ++label;
    classes.Append(Tensor::FromInts({&label, 1}));
  }
  return classes;
}

void CheckLabels(const TrainingData& data, int64_t classes) {
  Require(std::ssize(data.labels) <= classes, "it has {} classes, but the model's output has {}", data.labels.size(),
          classes);
  for (int64_t row = 0; row < data.examples.target.size(); ++row) {
    const Tensor labels = data.examples.target.Row(row);
    for (int64_t i = 0; i < labels.count(); ++i) {
      const double label = labels.Real(i);
      if (label == kIgnoredLabel || (label >= 0 && label < static_cast<double>(classes) && label == std::floor(label)))
        continue;
      Fail("{} has the label {}, which is out of range: the model has {} classes, numbered from 0",
           data.lines.empty() ? fmt::format("item {}", row) : fmt::format("line {}", data.lines[ToSize(row)]), label,
           classes);
    }
  }
}

}  // namespace

uint32_t FitTargetToLoss(TrainingData& data, const DataRequest& request, bool ends_in_sigmoid) {
  RowStore& target = data.examples.target;
  Require(target.size() > 0, "it has no items");
  const Shape output = OutputOfFirstItem(data.examples, request);
  const int64_t outputs = ElementCount(output);
  const int64_t targets = target.layout().count();
  const TargetSurvey survey(target);
  const bool is_one_hot =
      targets == outputs && outputs > 1 && output.size() == 2 && survey.is_binary && survey.sums_to_one;
  const bool is_yes_or_no =
      survey.is_binary && (ends_in_sigmoid || !IsFloat(target.layout().dtype()) || !data.lines.empty());
  const uint32_t fitting = targets != outputs || (is_one_hot && !ends_in_sigmoid) ? EI_LOSS_CROSS_ENTROPY
                           : is_yes_or_no                                         ? EI_LOSS_BCE_WITH_LOGITS
                                                                                  : EI_LOSS_MSE;
  const uint32_t loss = request.options.loss.value_or(fitting);
  if (loss != EI_LOSS_CROSS_ENTROPY) {
    Require(targets == outputs,
            "each item's target has {} value(s), but {} needs one for each of the model's {} outputs", targets,
            kLossNames[loss], outputs);
    Require(data.labels.empty() || (data.labels.size() == 2 && loss == EI_LOSS_BCE_WITH_LOGITS),
            "its target names {} classes, but the model has one output", data.labels.size());
    data.labels.clear();
    return loss;
  }
  if (is_one_hot) target = ClassesOfOneHot(target, request.spill_folder);
  const int64_t labels = target.layout().count();
  Require(labels > 0 && labels < outputs && outputs % labels == 0,
          "each item's target has {} value(s), which are neither the model's {} outputs nor class numbers for them",
          labels, outputs);
  CheckLabels(data, outputs / labels);
  return loss;
}

}  // namespace edgeinfer
