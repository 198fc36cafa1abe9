/* The C API of edgeinfer. docs/embedding.md is its manual.
 *
 *   ei_source   the bytes of an ONNX file
 *   ei_model    a source made ready to run: its interface and its packed weights
 *   ei_session  the threads and working memory that run a model
 *   ei_value    a tensor or a sequence that runs read or write where it lies
 *
 * Any number of threads may use one source or model at once. A session is for one thread at a time. Handles may be
 * freed in any order, and freeing NULL does nothing.
 *
 * A function that can fail returns an ei_status, and then leaves its results untouched and every handle usable.
 *
 * Structs have one layout on every target and under any compiler flags, and may lie at any address. Set struct_size
 * to their size, also in one that a function fills. Zero is the default of every other field, and NULL stands for a
 * struct of options that are all defaults. Text is UTF-8, and a returned string lasts as long as its handle.
 */
#ifndef EDGEINFER_EDGEINFER_H_
#define EDGEINFER_EDGEINFER_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#include "transform_config.h"

#ifdef __cplusplus
#define EI_API extern "C" __attribute__((visibility("default")))
#else
#define EI_API __attribute__((visibility("default")))
#endif

typedef struct ei_source ei_source;
typedef struct ei_model ei_model;
typedef struct ei_port ei_port; /* An input or an output of a model, which owns it. */
typedef struct ei_session ei_session;
typedef struct ei_value ei_value;

/* ---- Errors and the process ---- */

typedef int32_t ei_status; /* Later versions may add values. */
#define EI_OK 0
#define EI_FAILED 1           /* A bad model or file, or a run that cannot go on. */
#define EI_INVALID_ARGUMENT 2 /* A bad pointer, index or struct, or an input of the wrong type or shape. */
#define EI_OUT_OF_MEMORY 3
#define EI_CANCELLED 4
#define EI_TIMED_OUT 5
#define EI_MISMATCH 6     /* The optimized model gives other answers than the original. */
#define EI_UNVERIFIABLE 7 /* No value of the two could be compared. */
#define EI_INTERNAL_ERROR 8

/* Why this thread's latest failed call failed, in the command line's words. It lasts until the next one fails. */
EI_API const char* ei_last_error(void);

/* "0.1.0" */
EI_API const char* ei_version(void);

/* Limits the tensors and weights of all models and sessions together. 0 restores the default, which is the memory of
 * the machine or its cgroup. */
EI_API ei_status ei_limit_memory(int64_t bytes);

/* ---- Tensors ---- */

/* Numbered as in ONNX, and so are the rarer types that have no name here. */
#define EI_TYPE_UNKNOWN 0
#define EI_TYPE_FLOAT32 1
#define EI_TYPE_UINT8 2
#define EI_TYPE_INT8 3
#define EI_TYPE_UINT16 4
#define EI_TYPE_INT16 5
#define EI_TYPE_INT32 6
#define EI_TYPE_INT64 7
#define EI_TYPE_STRING 8 /* The elements follow one another, each with its terminating NUL. */
#define EI_TYPE_BOOL 9   /* One byte each. */
#define EI_TYPE_FLOAT16 10
#define EI_TYPE_FLOAT64 11
#define EI_TYPE_UINT32 12
#define EI_TYPE_UINT64 13
#define EI_TYPE_BFLOAT16 16

#define EI_TENSOR_HAS_DEFAULT 1U  /* An input that need not be set. */
#define EI_TENSOR_SEQUENCE 2U     /* A list of tensors: dims[0] of them, of this type. */
#define EI_TENSOR_MAPS 4U         /* An output that is a list of maps, as a matrix: see ei_port_key(). */
#define EI_TENSOR_INTEGER_KEYS 8U /* Their keys are integers, written in decimal. */
#define EI_TENSOR_OPTIONAL 16U    /* An input that need not be set, or an output that may have no value. */
#define EI_TENSOR_ABSENT 32U      /* Such an output, when a run has given it none. */
#define EI_TENSOR_MAP 64U /* A sequence of two lists: keys, which are strings or integers, and values of this type. */

/* Elements are dense, in row-major order. */
typedef struct ei_tensor_info {
  uint32_t struct_size;
  uint32_t type;             /* EI_TYPE_* */
  int32_t rank;              /* -1 if the model does not say. */
  uint32_t flags;            /* EI_TENSOR_* */
  int64_t byte_count;        /* -1 if only a run can tell, and for a sequence. */
  int64_t dims[EI_MAX_RANK]; /* -1 for a free dimension. */
} ei_tensor_info;

/* ---- Values ---- */

/* These read the type, rank and dims of `info`. The first copies the elements. With the second, each run reads or
 * writes the caller's memory, which must last while the value is bound and its results are read. That takes no copy
 * if it is aligned as malloc() aligns, and ends at least 64 bytes before the end of a 4 KB page. */
EI_API ei_status ei_value_copy(const ei_tensor_info* info, const void* data, size_t size, ei_value** value);
EI_API ei_status ei_value_borrow(const ei_tensor_info* info, void* data, size_t size, ei_value** value);
/* Copies the items, which are tensors. */
EI_API ei_status ei_value_sequence(const ei_value* const* items, size_t count, ei_value** value);
/* The elements, which may be changed between runs. NULL unless it is a tensor of numbers. */
EI_API void* ei_value_data(const ei_value* value);
/* A session to which it is bound keeps what it needs. */
EI_API void ei_value_free(ei_value* value);

/* ---- Sources ---- */

/* Opens the file. External weights lie beside it. If any of them is overwritten afterwards, a call that has to read
 * it fails. Loaded models go on as before, unless they read a large table from it: then their runs fail. */
EI_API ei_status ei_source_from_file(const char* path, ei_source** source);
/* Copies the bytes. */
EI_API ei_status ei_source_from_memory(const void* bytes, size_t size, ei_source** source);
/* For a file, the first call reads all of it. NULL if that fails, and ei_last_error() says why. */
EI_API const void* ei_source_bytes(const ei_source* source);
EI_API size_t ei_source_size(const ei_source* source);
EI_API void ei_source_free(ei_source* source);

/* ---- Models ---- */

#define EI_MODEL_HALF_PRECISION 1U /* Computes in float16 on cores that have such arithmetic. */
#define EI_MODEL_LOW_MEMORY 2U     /* Gives up the kernels whose packed weights are larger than the model's. */

typedef struct ei_model_options {
  uint32_t struct_size;
  uint32_t flags; /* EI_MODEL_* */
} ei_model_options;

EI_API ei_status ei_model_load(const ei_source* source, const ei_transform_config* config,
                               const ei_model_options* options, ei_model** model);
EI_API void ei_model_free(ei_model* model);

/* These lists are in the file's order, and give NULL past their end. */
EI_API size_t ei_model_input_count(const ei_model* model);
EI_API const ei_port* ei_model_input(const ei_model* model, size_t index);
EI_API size_t ei_model_output_count(const ei_model* model);
EI_API const ei_port* ei_model_output(const ei_model* model, size_t index);
EI_API const char* ei_model_metadata_key(const ei_model* model, size_t index);
EI_API const char* ei_model_metadata_value(const ei_model* model, size_t index);

/* "producer_name", "producer_version", "domain", "version", "description", "graph_name" or "graph_description".
 * "files" has a line "SIZE:MTIME:CTIME PATH" for the model's file and each of its data files, as they were when they
 * were read, with times in nanoseconds. NULL for any other name. */
EI_API const char* ei_model_property(const ei_model* model, const char* name);

EI_API const char* ei_port_name(const ei_port* port);
/* As the file declares it. That binds an input; of an output it is only a hint. */
EI_API ei_status ei_port_info(const ei_port* port, ei_tensor_info* info);
/* "batch". Empty if the dimension has no name, and NULL past the rank. */
EI_API const char* ei_port_dim_name(const ei_port* port, size_t axis);
/* With EI_TENSOR_MAPS, the key of a column. NULL past the last. */
EI_API const char* ei_port_key(const ei_port* port, size_t column);

/* ---- Sessions ---- */

typedef struct ei_session_options {
  uint32_t struct_size;
  uint32_t threads; /* The caller's included; 0 for one per usable core. */
} ei_session_options;

typedef struct ei_run_options {
  uint32_t struct_size;
  uint32_t timeout_ms; /* 0 for none. */
} ei_run_options;

EI_API ei_status ei_session_create(const ei_model* model, const ei_session_options* options, ei_session** session);
EI_API void ei_session_free(ei_session* session);

/* Copies `size` bytes, which need no alignment and no padding, and keeps them for every run until the next call.
 * Reads the type, rank and dims of `info`. If that is NULL, the input is unset, and has its default again. */
EI_API ei_status ei_session_set_input(ei_session* session, size_t index, const ei_tensor_info* info, const void* data,
                                      size_t size);

/* The same without a copy, and for sequences and maps. NULL unsets the input. */
EI_API ei_status ei_session_set_input_value(ei_session* session, size_t index, const ei_value* value);

#define EI_OUTPUT_READ 0    /* The default. */
#define EI_OUTPUT_SKIPPED 1 /* The nodes that only such outputs need do not run. */
#define EI_OUTPUT_KEPT \
  2 /* It is computed in `destination`, or else where ei_session_output_value() need not copy it. */

/* For every run until the next call. `destination` may be NULL; a run fails if it has another type or shape. It ends
 * the last run's outputs. */
EI_API ei_status ei_session_set_output(ei_session* session, size_t index, uint32_t use, const ei_value* destination);

/* Shapes may differ on every run. The outputs last until the next, also if inputs are set meanwhile. */
EI_API ei_status ei_session_run(ei_session* session, const ei_run_options* options);

EI_API ei_status ei_session_output_info(const ei_session* session, size_t index, ei_tensor_info* info);
/* Writes byte_count bytes to `data`, which needs no alignment and has room for `capacity`. */
EI_API ei_status ei_session_read_output(const ei_session* session, size_t index, void* data, size_t capacity);

/* A value that later runs leave alone, and that can be an input. For an output with a destination, it is that. */
EI_API ei_status ei_session_output_value(const ei_session* session, size_t index, ei_value** value);

/* Like the first two, for one tensor of an output that is a sequence. */
EI_API ei_status ei_session_item_info(const ei_session* session, size_t index, size_t item, ei_tensor_info* info);
EI_API ei_status ei_session_read_item(const ei_session* session, size_t index, size_t item, void* data,
                                      size_t capacity);

/* Stops the run in progress after its current node, and every later one until ei_session_resume(). Both may be called
 * from any thread, and from a signal handler. */
EI_API void ei_session_cancel(ei_session* session);
EI_API void ei_session_resume(ei_session* session);

/* A running thread calls poll(context) between nodes, about ten times a second, and cancels that run if it returns
 * anything but 0. It must not use the session. NULL removes it. */
typedef int32_t (*ei_poll_function)(void* context);
EI_API void ei_session_set_poll(ei_session* session, ei_poll_function poll, void* context);

/* While tracing is on, ei_session_trace() gives the last run's steps as a JSON list in Chrome's Trace Event Format,
 * with times on CLOCK_MONOTONIC. The text lasts until the next call, and is NULL if there is no memory for it. */
EI_API void ei_session_set_tracing(ei_session* session, int32_t on);
EI_API const char* ei_session_trace(ei_session* session);

/* ---- Optimizing ---- */

#define EI_OPTIMIZE_NO_VERIFY 1U /* Does not compare the result with the original on seeded inputs. */

typedef struct ei_optimize_options {
  uint32_t struct_size;
  uint32_t flags;   /* EI_OPTIMIZE_* */
  double tolerance; /* As a share of an output's largest value; 0 for the default, which depends on the types. */
} ei_optimize_options;

/* Saves standard ONNX. A failure leaves any old file whole. */
EI_API ei_status ei_optimize_to_file(const ei_source* source, const ei_transform_config* config,
                                     const ei_optimize_options* options, const char* path);
/* The result holds all its weights. */
EI_API ei_status ei_optimize_to_memory(const ei_source* source, const ei_transform_config* config,
                                       const ei_optimize_options* options, ei_source** result);

/* The same, but it compares the two on these inputs. */
EI_API ei_status ei_optimize_with_inputs(const ei_source* source, const ei_transform_config* config,
                                         const ei_optimize_options* options, const char* const* names,
                                         const ei_value* const* values, size_t count, ei_source** result);
/* The model without these outputs, with all its weights. Optimizing it then removes the nodes that only they needed. */
EI_API ei_status ei_source_without_outputs(const ei_source* source, const char* const* names, size_t count,
                                           ei_source** result);

/* The names that ei_transform_config may skip or choose. NULL past the last. */
EI_API const char* ei_available_pass(size_t index);

EI_ASSERT_LAYOUT(sizeof(ei_tensor_info) == 120);
EI_ASSERT_LAYOUT(offsetof(ei_tensor_info, byte_count) == 16);
EI_ASSERT_LAYOUT(offsetof(ei_tensor_info, dims) == 24);
EI_ASSERT_LAYOUT(sizeof(ei_model_options) == 8);
EI_ASSERT_LAYOUT(sizeof(ei_session_options) == 8);
EI_ASSERT_LAYOUT(sizeof(ei_run_options) == 8);
EI_ASSERT_LAYOUT(sizeof(ei_optimize_options) == 16);
EI_ASSERT_LAYOUT(offsetof(ei_optimize_options, tolerance) == 8);
/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_EDGEINFER_H_ */
