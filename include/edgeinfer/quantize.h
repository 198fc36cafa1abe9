/* Quantizing, in the C API of edgeinfer. docs/quantizing.md is its manual, and edgeinfer.h has the rules for structs.
 * The minimal build does not have it. */
#ifndef EDGEINFER_QUANTIZE_H_
#define EDGEINFER_QUANTIZE_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "edgeinfer.h"

#define EI_QUANTIZE_CONFIG_VERSION 1

/* With data, weights and activations become int8. Without, weights become int4 in a language model, and else int8. */
#define EI_QUANTIZE_AUTO 0
/* These leave the activations in float. */
#define EI_QUANTIZE_WEIGHTS_INT8 1
#define EI_QUANTIZE_WEIGHTS_INT4 2
#define EI_QUANTIZE_WEIGHTS_FLOAT16 3

typedef struct ei_quantize_config {
  uint32_t struct_size;
  uint32_t version;
  uint32_t weights; /* EI_QUANTIZE_* */
  uint32_t threads; /* 0 for one per usable core. The result does not depend on it. */
  double goal;      /* The share of the answers to keep, up to 1; 0 for 0.9. It needs data. */
} ei_quantize_config;

/* Saves a quantized form of `model`, which is an ONNX file or a folder with one, at `path`. `data` ends with NULL, or
 * is NULL. It holds the command's DATA, and its flags that prepare data and read answers: {"photos/", "--bgr", NULL}.
 * Unless `report` is NULL, it gets the line of `edgeinfer quantize --json`, which lasts until this thread's next call.
 * EI_MISMATCH means that nothing met the goal. A failure leaves any old file whole. */
EI_API ei_status ei_quantize_to_file(const char* model, const ei_quantize_config* config, const char* const* data,
                                     const char* path, const char** report);

EI_ASSERT_LAYOUT(sizeof(ei_quantize_config) == 24);
EI_ASSERT_LAYOUT(offsetof(ei_quantize_config, goal) == 16);
/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_QUANTIZE_H_ */
