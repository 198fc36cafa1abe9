#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace edgeinfer {

// The flags of `edgeinfer train`. Each is empty where the data decides.
struct TrainOptions {
  std::string data;
  std::string trained;  // "all", a number of layers, or names.
  std::string target_column;
  std::optional<int64_t> epochs;
  std::optional<double> learning_rate;
  std::optional<uint32_t> loss;  // These four are numbered as in edgeinfer/train.h.
  std::optional<uint32_t> optimizer;
  std::optional<uint32_t> batch_norm;
  std::optional<uint32_t> decay;
  std::optional<double> weight_decay;
  std::optional<double> momentum;
  std::optional<double> max_gradient_norm;
  std::optional<int64_t> warmup_steps;
  std::optional<double> validation_share;
  std::optional<uint64_t> seed;
  std::string checkpoint;
  std::optional<double> checkpoint_seconds;
  bool must_resume = false;
  bool lists_weights = false;
};

inline constexpr std::array<std::string_view, 4> kLossNames = {"cross_entropy", "mse", "bce_with_logits", "l1"};

}  // namespace edgeinfer
