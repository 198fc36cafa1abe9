// train.h with an owning handle and exceptions, for C++17. It says what each call does.
#pragma once

#include <optional>

#include "edgeinfer.hpp"
#include "train.h"

namespace ei {

// That optimizer's defaults, ready to be changed.
inline ei_train_config DefaultTrainConfig(uint32_t optimizer = EI_OPTIMIZER_ADAMW) {
  ei_train_config config{};
  config.struct_size = sizeof config;
  detail::Check(ei_train_config_init(&config, optimizer));
  return config;
}

// For one thread at a time. A `list` is one of EI_TRAIN_*.
class Trainer {
 public:
  using Names = std::vector<std::string>;

  // Without `trainable`, every weight that looks learned is trained.
  explicit Trainer(const Source& source, const ei_train_config& config = DefaultTrainConfig(),
                   const std::optional<Names>& trainable = std::nullopt, uint32_t threads = 0,
                   const Names& reported = {}) {
    const ei_session_options options = {sizeof options, threads};
    const std::vector<const char*> weights = trainable ? Terminated(*trainable) : std::vector<const char*>();
    handle_.reset(detail::Make<ei_trainer>(ei_trainer_create, source.get(), &config,
                                           trainable ? weights.data() : nullptr, Terminated(reported).data(),
                                           &options));
  }
  static Trainer Resume(const std::string& checkpoint, uint32_t threads = 0) {
    const ei_session_options options = {sizeof options, threads};
    return Trainer(detail::Make<ei_trainer>(ei_trainer_resume, checkpoint.c_str(), &options));
  }

  ei_trainer* get() const { return handle_.get(); }

  Names NamesOf(uint32_t list) const {
    Names names;
    while (const char* name = ei_trainer_name(get(), list, names.size())) names.emplace_back(name);
    return names;
  }
  TensorInfo Info(uint32_t list, size_t index) const { return detail::Describe(ei_trainer_info, get(), list, index); }
  template <typename T = float>
  std::vector<T> Read(uint32_t list, size_t index) const {
    return detail::Elements<T>(Info(list, index), index, [&](void* data, size_t size) {
      return ei_trainer_read(get(), list, index, data, size);
    });
  }
  // T is a number.
  template <typename T>
  void Write(uint32_t list, size_t index, const Shape& shape, const std::vector<T>& elements) {
    ei_tensor_info info{};
    info.struct_size = sizeof info;
    info.type = detail::TypeOf<T>();
    info.rank = static_cast<int32_t>(shape.size());  // The library refuses one above its limit.
    std::copy_n(shape.begin(), std::min<size_t>(shape.size(), EI_MAX_RANK), info.dims);
    detail::Check(ei_trainer_write(get(), list, index, &info, elements.data(), elements.size() * sizeof(T)));
  }
  template <typename T>
  void SetInput(size_t index, const Shape& shape, const std::vector<T>& elements) {
    Write(EI_TRAIN_INPUTS, index, shape, elements);
  }
  template <typename T>
  void SetTarget(const Shape& shape, const std::vector<T>& elements) {
    Write(EI_TRAIN_TARGET, 0, shape, elements);
  }

  // Each returns the loss.
  double Step() { return Run(EI_PASS_STEP); }
  double ComputeGradients() { return Run(EI_PASS_GRADIENTS); }
  double Accumulate() { return Run(EI_PASS_ACCUMULATE); }
  double Evaluate() { return Run(EI_PASS_EVALUATE); }
  void Update() { detail::Check(ei_trainer_update(get())); }
  void ResetGradients() noexcept { ei_trainer_reset_gradients(get()); }

  int64_t steps() const { return ei_trainer_step_count(get()); }
  void SetLearningRate(double rate) { detail::Check(ei_trainer_set_learning_rate(get(), rate)); }
  std::string notes() const { return get() != nullptr ? ei_trainer_notes(get()) : ""; }
  void SetNotes(const std::string& notes) { detail::Check(ei_trainer_set_notes(get(), notes.c_str())); }

  void SaveCheckpoint(const std::string& path, bool optimizer_state = true) const {
    detail::Check(ei_trainer_save_checkpoint(get(), path.c_str(), optimizer_state ? 1 : 0));
  }
  void Export(const std::string& path, const Names& outputs = {}) const {
    detail::Check(ei_trainer_export(get(), path.c_str(), Terminated(outputs).data()));
  }

 private:
  explicit Trainer(ei_trainer* handle) : handle_(handle) {}

  static std::vector<const char*> Terminated(const Names& names) {
    std::vector<const char*> list(names.size() + 1);
    std::transform(names.begin(), names.end(), list.begin(), [](const std::string& name) { return name.c_str(); });
    return list;
  }
  double Run(uint32_t pass) {
    double loss = 0;
    detail::Check(ei_trainer_run(get(), pass, &loss));
    return loss;
  }

  detail::Owner<ei_trainer, ei_trainer_free> handle_;
};

}  // namespace ei
