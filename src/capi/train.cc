#include "edgeinfer/train.h"

#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"
#include "train/config.h"
#include "train/trainer.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

struct ei_trainer {
  template <typename... Arguments>
  explicit ei_trainer(Arguments&&... arguments) : trainer(std::forward<Arguments>(arguments)...) {
    batch.inputs.resize(trainer.inputs().size());
  }

  Trainer trainer;
  TrainingBatch batch;
};

namespace {

// Null past the end of the list.
const std::string* EntryName(const Trainer& trainer, uint32_t list, size_t index) {
  static const std::string target = "target";
  const auto among = [&](const auto& entries) { return index < entries.size() ? &entries[index].name : nullptr; };
  switch (list) {
    case EI_TRAIN_INPUTS:
      return among(trainer.inputs());
    case EI_TRAIN_TARGET:
      return index == 0 && trainer.state().config.loss != EI_LOSS_MODEL_OUTPUT ? &target : nullptr;
    case EI_TRAIN_WEIGHTS:
      return among(trainer.weights());
    case EI_TRAIN_GRADIENTS:
      return among(trainer.trainable());
    case EI_TRAIN_REPORTED:
      return index < trainer.state().reported.size() ? &trainer.state().reported[index] : nullptr;
    case EI_TRAIN_STATISTICS:
      return among(trainer.statistics());
    default:
      return nullptr;
  }
}

const std::string& RequireEntry(const ei_trainer* handle, uint32_t list, size_t index) {
  RequirePointer(handle, "trainer");
  const std::string* name = EntryName(handle->trainer, list, index);
  if (name == nullptr)
    throw StatusError(EI_INVALID_ARGUMENT,
                      fmt::format("{}: list {} has no entry {}", handle->trainer.name(), list, index));
  return *name;
}

Tensor EntryValue(const ei_trainer* handle, uint32_t list, size_t index) {
  const std::string& name = RequireEntry(handle, list, index);
  const Trainer& trainer = handle->trainer;
  Tensor value;
  if (list == EI_TRAIN_INPUTS) value = handle->batch.inputs[index];
  if (list == EI_TRAIN_TARGET) value = handle->batch.target;
  if (list == EI_TRAIN_WEIGHTS) value = trainer.weights()[index].tensor;
  if (list == EI_TRAIN_STATISTICS) value = trainer.statistics()[index].tensor;
  if (list == EI_TRAIN_REPORTED && index < trainer.reported().size()) value = trainer.reported()[index];
  if (list == EI_TRAIN_GRADIENTS) {
    const Tensor& gradient = trainer.gradients()[index];
    value = gradient.defined() ? gradient : Tensor::Zeros(DType::kFloat32, trainer.weights()[index].tensor.shape());
  }
  RequireArgument(value.defined(), "{}: '{}' has no value yet", trainer.name(), name);
  return value;
}

// The list may lie at any address.
std::vector<std::string> NamesOf(const void* list) {
  std::vector<std::string> names;
  for (const char* name = nullptr; list != nullptr; names.emplace_back(name)) {
    std::memcpy(static_cast<void*>(&name), static_cast<const std::byte*>(list) + names.size() * sizeof name,
                sizeof name);
    if (name == nullptr) break;
  }
  return names;
}

int ThreadsOf(const void* options) {
  const uint32_t threads = ReadStruct<ei_session_options>(options, "ei_session_options").threads;
  RequireArgument(threads <= kMostThreads, "{} threads are more than the limit of {}", threads, kMostThreads);
  return static_cast<int>(threads);
}

void WriteTrainConfig(const ei_train_config& config, void* callers) {
  RequirePointer(callers, "config");
  RequireStructSize(callers, sizeof config, "ei_train_config");
  std::memcpy(callers, &config, sizeof config);
}

double RunPass(ei_trainer& handle, uint32_t pass) {
  RequireArgument(pass <= EI_PASS_EVALUATE, "pass {} is unknown", pass);
  try {
    if (pass == EI_PASS_STEP) return handle.trainer.Step(handle.batch);
    if (pass == EI_PASS_GRADIENTS) return handle.trainer.ComputeGradients(handle.batch);
    return pass == EI_PASS_ACCUMULATE ? handle.trainer.Accumulate(handle.batch) : handle.trainer.Evaluate(handle.batch);
  } catch (const BadBatch& error) {
    throw StatusError(EI_INVALID_ARGUMENT, error.what());
  }
}

}  // namespace

ei_status ei_train_config_init(ei_train_config* config, uint32_t optimizer) {
  return Guarded([&] {
    CheckingArguments([&] { CheckTrainConfig(DefaultTrainConfig(optimizer)); });
    WriteTrainConfig(DefaultTrainConfig(optimizer), config);
  });
}

ei_status ei_trainer_create(const ei_source* source, const ei_train_config* config, const char* const* trainable,
                            const char* const* reported, const ei_session_options* options, ei_trainer** trainer) {
  return Guarded([&] {
    RequirePointer(source, "source");
    RequirePointer(trainer, "trainer");
    const ei_train_config fields =
        config != nullptr ? ReadStruct<ei_train_config>(config, "ei_train_config") : DefaultTrainConfig();
    CheckingArguments([&] { CheckTrainConfig(fields); });
    const int threads = ThreadsOf(options);
    const auto names = trainable != nullptr ? std::optional(NamesOf(trainable)) : std::nullopt;
    HandOver(std::make_unique<ei_trainer>(TrainableModel(source->source), fields, names, NamesOf(reported), threads),
             trainer);
  });
}

ei_status ei_trainer_resume(const char* checkpoint, const ei_session_options* options, ei_trainer** trainer) {
  return Guarded([&] {
    RequirePointer(checkpoint, "checkpoint");
    RequirePointer(trainer, "trainer");
    HandOver(std::make_unique<ei_trainer>(std::string(checkpoint), ThreadsOf(options)), trainer);
  });
}

void ei_trainer_free(ei_trainer* trainer) { delete trainer; }

const char* ei_trainer_name(const ei_trainer* trainer, uint32_t list, size_t index) {
  const std::string* name = trainer != nullptr ? EntryName(trainer->trainer, list, index) : nullptr;
  return name != nullptr ? name->c_str() : nullptr;
}

ei_status ei_trainer_info(const ei_trainer* trainer, uint32_t list, size_t index, ei_tensor_info* info) {
  return Guarded([&] {
    RequireEntry(trainer, list, index);
    const bool is_declared = list == EI_TRAIN_INPUTS && !trainer->batch.inputs[index].defined();
    WriteInfo(
        is_declared ? DeclaredInfo(trainer->trainer.inputs()[index]) : ResultInfo({}, EntryValue(trainer, list, index)),
        info);
  });
}

ei_status ei_trainer_read(const ei_trainer* trainer, uint32_t list, size_t index, void* data, size_t capacity) {
  return Guarded([&] {
    const Tensor value = EntryValue(trainer, list, index);
    if (capacity > 0) RequirePointer(data, "data");
    CheckingArguments([&] { CopyElementsOut(value, {static_cast<std::byte*>(data), capacity}); });
  });
}

ei_status ei_trainer_write(ei_trainer* trainer, uint32_t list, size_t index, const ei_tensor_info* info,
                           const void* data, size_t size) {
  return Guarded([&] {
    const std::string& name = RequireEntry(trainer, list, index);
    RequireArgument(list <= EI_TRAIN_WEIGHTS, "only inputs, the target and weights can be written");
    RequirePointer(info, "info");
    if (size > 0) RequirePointer(data, "data");
    const auto copy = [&] {
      const Tensor layout = LayoutFromInfo(ReadStruct<ei_tensor_info>(info, "ei_tensor_info"));
      const ByteSpan bytes(static_cast<const std::byte*>(data), size);
      CheckElements(layout, bytes);
      Tensor value(layout.dtype(), layout.shape());
      CopyElementsIn(bytes, value);
      return value;
    };
    CheckingArguments([&] {
      const Tensor value = InContext([&] { return fmt::format("{}: '{}'", trainer->trainer.name(), name); }, copy);
      if (list == EI_TRAIN_WEIGHTS) return trainer->trainer.SetWeight(index, value);
      (list == EI_TRAIN_INPUTS ? trainer->batch.inputs[index] : trainer->batch.target) = value;
    });
  });
}

ei_status ei_trainer_run(ei_trainer* trainer, uint32_t pass, double* loss) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    const double result = RunPass(*trainer, pass);
    if (void* callers = loss) std::memcpy(callers, &result, sizeof result);
  });
}

ei_status ei_trainer_update(ei_trainer* trainer) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    trainer->trainer.Update();
  });
}

void ei_trainer_reset_gradients(ei_trainer* trainer) {
  if (trainer != nullptr) trainer->trainer.ResetGradients();
}

ei_status ei_trainer_set_options(ei_trainer* trainer, const ei_session_options* options) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    trainer->trainer.SetThreads(ThreadsOf(options));
  });
}

void ei_trainer_set_poll(ei_trainer* trainer, ei_poll_function poll, void* context) {
  if (trainer == nullptr) return;
  std::function<bool()> asks;
  if (poll != nullptr) asks = [poll, context] { return poll(context) != 0; };
  trainer->trainer.cancellation().SetPoll(std::move(asks));
}

int64_t ei_trainer_step_count(const ei_trainer* trainer) {
  return trainer != nullptr ? trainer->trainer.state().optimizer.steps : 0;
}

ei_status ei_trainer_config(const ei_trainer* trainer, ei_train_config* config) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    WriteTrainConfig(trainer->trainer.state().config, config);
  });
}

ei_status ei_trainer_set_learning_rate(ei_trainer* trainer, double rate) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    CheckingArguments([&] { trainer->trainer.SetLearningRate(rate); });
  });
}

const char* ei_trainer_notes(const ei_trainer* trainer) {
  return trainer != nullptr ? trainer->trainer.state().notes.c_str() : nullptr;
}

ei_status ei_trainer_set_notes(ei_trainer* trainer, const char* notes) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    RequirePointer(notes, "notes");
    trainer->trainer.SetNotes(notes);
  });
}

ei_status ei_trainer_save_checkpoint(const ei_trainer* trainer, const char* path, uint32_t optimizer_state) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    RequirePointer(path, "path");
    trainer->trainer.SaveCheckpoint(path, optimizer_state != 0);
  });
}

ei_status ei_trainer_export(const ei_trainer* trainer, const char* path, const char* const* outputs) {
  return Guarded([&] {
    RequirePointer(trainer, "trainer");
    RequirePointer(path, "path");
    trainer->trainer.Export(path, NamesOf(outputs));
  });
}
