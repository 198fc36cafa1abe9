/* Training. docs/training.md is its manual, and the rules of edgeinfer.h hold here too. A minimal build lacks it.
 *
 * A trainer owns a model's weights and its optimizer's state, and is for one thread at a time. A call that fails
 * changes neither.
 */
#ifndef EDGEINFER_TRAIN_H_
#define EDGEINFER_TRAIN_H_

#include "edgeinfer.h"

/* NOLINTBEGIN(modernize-*): this header is C. */

typedef struct ei_trainer ei_trainer;

#define EI_TRAIN_CONFIG_VERSION 1

/* Each is the mean over all elements of the model's first float32 output. */
#define EI_LOSS_CROSS_ENTROPY 0 /* The target holds class numbers. */
#define EI_LOSS_MSE 1
#define EI_LOSS_BCE_WITH_LOGITS 2
#define EI_LOSS_L1 3
#define EI_LOSS_MODEL_OUTPUT 4 /* The model computes its own loss, and there is no target. */

#define EI_OPTIMIZER_ADAMW 0
#define EI_OPTIMIZER_SGD 1
#define EI_OPTIMIZER_ORT_ADAMW 2 /* ONNX Runtime's, which adds epsilon before it corrects the bias. */

#define EI_BATCH_NORM_FROZEN 0      /* The stored statistics normalize. */
#define EI_BATCH_NORM_TRAIN 1       /* The batch's do, and the stored ones follow them. */
#define EI_BATCH_NORM_AS_EXPORTED 2 /* Each node's own mode decides. */

/* How the learning rate falls to 0, from the end of the warm-up to total_steps. */
#define EI_DECAY_NONE 0
#define EI_DECAY_LINEAR 1
#define EI_DECAY_COSINE 2

/* Zero is a valid weight decay or momentum, so it cannot stand for a default here. Start from ei_train_config_init().
 */
typedef struct ei_train_config {
  uint32_t struct_size;
  uint32_t version;
  uint32_t loss;       /* EI_LOSS_* */
  uint32_t optimizer;  /* EI_OPTIMIZER_* */
  uint32_t batch_norm; /* EI_BATCH_NORM_* */
  uint32_t decay;      /* EI_DECAY_* */
  uint64_t seed;       /* Of Dropout. */
  double learning_rate;
  double weight_decay;
  double beta1; /* These three are AdamW's. */
  double beta2;
  double epsilon;
  double momentum;          /* SGD's. */
  double max_gradient_norm; /* Of all gradients together. 0 for no clipping. */
  int64_t warmup_steps;
  int64_t total_steps;
} ei_train_config;

/* Fills in that optimizer's defaults, which are PyTorch's, or ONNX Runtime's for its own. The caller has set
 * struct_size. */
EI_API ei_status ei_train_config_init(ei_train_config* config, uint32_t optimizer);

/* The lists of names end in NULL. `trainable` names initializers; NULL chooses all that look learned. `reported` may be
 * NULL, and names values of the model that each pass is to keep. */
EI_API ei_status ei_trainer_create(const ei_source* source, const ei_train_config* config, const char* const* trainable,
                                   const char* const* reported, const ei_session_options* options,
                                   ei_trainer** trainer);
EI_API ei_status ei_trainer_resume(const char* checkpoint, const ei_session_options* options, ei_trainer** trainer);
EI_API void ei_trainer_free(ei_trainer* trainer);

/* ---- Tensors ---- */

/* The trainer's lists. */
#define EI_TRAIN_INPUTS 0    /* The model's inputs that have no default. */
#define EI_TRAIN_TARGET 1    /* One entry, or none with EI_LOSS_MODEL_OUTPUT. */
#define EI_TRAIN_WEIGHTS 2   /* The trainable ones, the statistics of BatchNormalization, and then the frozen ones. */
#define EI_TRAIN_GRADIENTS 3 /* Of the trainable weights: the last pass's, or their sum since the last reset. */
#define EI_TRAIN_REPORTED 4  /* Of the last pass. */
#define EI_TRAIN_STATISTICS 5

/* NULL past the end. */
EI_API const char* ei_trainer_name(const ei_trainer* trainer, uint32_t list, size_t index);
/* An input that has not been set is described as the model declares it. */
EI_API ei_status ei_trainer_info(const ei_trainer* trainer, uint32_t list, size_t index, ei_tensor_info* info);
EI_API ei_status ei_trainer_read(const ei_trainer* trainer, uint32_t list, size_t index, void* data, size_t capacity);
/* Copies an input, the target or a weight, as ei_session_set_input() does. */
EI_API ei_status ei_trainer_write(ei_trainer* trainer, uint32_t list, size_t index, const ei_tensor_info* info,
                                  const void* data, size_t size);

/* ---- Training ---- */

#define EI_PASS_STEP 0       /* Computes the gradients, and updates the weights. */
#define EI_PASS_GRADIENTS 1  /* Only computes them, and changes nothing. */
#define EI_PASS_ACCUMULATE 2 /* Adds them to their sum, for ei_trainer_update(). */
#define EI_PASS_EVALUATE 3   /* Only the loss and the reported values, in inference mode. */

/* Runs the inputs and the target that were written last. `loss`, which may be NULL, gets the loss before any update. A
 * step fails if that or a gradient is not finite. */
EI_API ei_status ei_trainer_run(ei_trainer* trainer, uint32_t pass, double* loss);
/* One step of the optimizer, with the sum of the gradients. That stays until it is reset. */
EI_API ei_status ei_trainer_update(ei_trainer* trainer);
EI_API void ei_trainer_reset_gradients(ei_trainer* trainer);
EI_API ei_status ei_trainer_set_options(ei_trainer* trainer, const ei_session_options* options);
/* As ei_session_set_poll(). */
EI_API void ei_trainer_set_poll(ei_trainer* trainer, ei_poll_function poll, void* context);

/* The updates so far. */
EI_API int64_t ei_trainer_step_count(const ei_trainer* trainer);
EI_API ei_status ei_trainer_config(const ei_trainer* trainer, ei_train_config* config);
/* The rate before the schedule scales it. */
EI_API ei_status ei_trainer_set_learning_rate(ei_trainer* trainer, double rate);

/* ---- Saving ---- */

/* Text of the caller's that checkpoints keep, such as its place in the data. */
EI_API const char* ei_trainer_notes(const ei_trainer* trainer);
EI_API ei_status ei_trainer_set_notes(ei_trainer* trainer, const char* notes);

/* Both write atomically. A checkpoint holds its model. Without `optimizer_state`, training resumes at step 0. */
EI_API ei_status ei_trainer_save_checkpoint(const ei_trainer* trainer, const char* path, uint32_t optimizer_state);
/* Standard ONNX for inference, with the values in `outputs` as its outputs, or the model's own for NULL. */
EI_API ei_status ei_trainer_export(const ei_trainer* trainer, const char* path, const char* const* outputs);

EI_ASSERT_LAYOUT(sizeof(ei_train_config) == 104);
EI_ASSERT_LAYOUT(offsetof(ei_train_config, seed) == 24);
EI_ASSERT_LAYOUT(offsetof(ei_train_config, learning_rate) == 32);
EI_ASSERT_LAYOUT(offsetof(ei_train_config, warmup_steps) == 88);

/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_TRAIN_H_ */
