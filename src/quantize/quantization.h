// From a float model and its data to a saved, quantized one. The command and the C API both go through this.
#pragma once

#include "base/json.h"
#include "edgeinfer/quantize.h"
#include "quantize/mix.h"

namespace edgeinfer {

inline constexpr double kDefaultGoal = 0.9;

// Fails on a field that is out of range.
void CheckQuantizeConfig(const ei_quantize_config& config, bool has_data);

struct LayerReport {
  std::string name;
  std::string format;  // "integer", "int8 weights", "int4 weights", "float16 weights" or "float".
  int64_t weights;
  std::optional<Sensitivity> sensitivity;
};

struct QuantizationReport {
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  // Of one inference on this machine. Empty without data, if no seeded inputs run.
  std::optional<double> milliseconds_before;
  std::optional<double> milliseconds_after;
  std::vector<LayerReport> layers;

  // Without data, no samples are held back, and the accuracy is only that on one seeded input.
  size_t calibration_samples = 0;
  size_t held_back_samples = 0;
  AnswerKind kind = AnswerKind::kNumbers;
  double goal = kDefaultGoal;
  std::optional<Accuracy> accuracy;
};

// `options` has the data, and the flags for it, which are stored in the result's recipe. `dimensions` only fixes free
// ones. Throws Mismatch, and saves nothing, if no quantized model meets the goal.
QuantizationReport QuantizeModel(const ModelSource& source, const ei_quantize_config& config,
                                 const TransformConfig& dimensions, const PipelineOptions& options,
                                 const std::string& path, const Progress& progress);

// "93.8% of the top answers are the same, and the noise is 0.071"
std::string Describe(const Accuracy& accuracy, AnswerKind kind);

Json ReportAsJson(const QuantizationReport& report);

}  // namespace edgeinfer
