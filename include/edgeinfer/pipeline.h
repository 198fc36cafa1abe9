/* From a picture, a frame or sound to an answer, as `edgeinfer run` gives it. docs/pipeline.md is its manual.
 *
 * Put an input, and then call ei_pipeline_next() until there is no answer. A pipeline is for one thread at a time. The
 * rules at the top of edgeinfer.h hold here too. The minimal build leaves these functions out.
 */
#ifndef EDGEINFER_PIPELINE_H_
#define EDGEINFER_PIPELINE_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "edgeinfer.h"

typedef struct ei_pipeline ei_pipeline;

/* `model` is an ONNX file, or a folder with one. `flags` ends with NULL, or is NULL. They are those of `edgeinfer run`
 * that neither print nor save, as in {"--top=3", "--normalize", "imagenet", "sr=16000", NULL}. */
EI_API ei_status ei_pipeline_open(const char* model, const char* const* flags, ei_pipeline** pipeline);
EI_API void ei_pipeline_free(ei_pipeline* pipeline);

/* ---- Inputs. Each takes the place of what is left of the last, except that pieces of sound add up. ---- */

/* Any one file, camera or pipe that the command reads. */
EI_API ei_status ei_pipeline_put_file(ei_pipeline* pipeline, const char* path);
/* The content of such a file. It is copied. */
EI_API ei_status ei_pipeline_put_bytes(ei_pipeline* pipeline, const void* bytes, size_t size);
/* One frame, or the next piece of a recording, in a format of --raw: "bgr24:640x480:1920" has rows 1920 bytes apart,
 * and "s16le:48000:2" is stereo. Sound that names no rate, as "f32le", is mono at the model's. It is copied. */
EI_API ei_status ei_pipeline_put_raw(ei_pipeline* pipeline, const char* format, const void* data, size_t size);
/* Ends the recording, so that its last window, filled up with silence, is answered too. */
EI_API ei_status ei_pipeline_end_sound(ei_pipeline* pipeline);
/* Forgets the input, the state and what --changes has seen. */
EI_API void ei_pipeline_reset(ei_pipeline* pipeline);

/* ---- Answers. Each lasts until the next of the calls above, or of ei_pipeline_next(). ---- */

/* Runs the model once. Sets `has_answer` to 0 instead if the input is used up, or if sound does not fill a window. */
EI_API ei_status ei_pipeline_next(ei_pipeline* pipeline, int32_t* has_answer);

/* The line that `edgeinfer run --json` prints. NULL if there is no answer, or no memory. */
EI_API const char* ei_pipeline_json(ei_pipeline* pipeline);

/* A box, a ranked class, a part of a mask, a text, or an output that is one number, such as the probability of speech.
 */
typedef struct ei_finding {
  uint32_t struct_size;
  uint32_t item; /* Its place in the batch. */
  int64_t index; /* Of its class. */
  double score;  /* For a part of a mask, its share of the picture. */
  double left;   /* The edges of a box, in the picture's pixels; otherwise 0. */
  double top;
  double right;
  double bottom;
} ei_finding;

EI_API size_t ei_pipeline_finding_count(const ei_pipeline* pipeline);
EI_API ei_status ei_pipeline_finding(const ei_pipeline* pipeline, size_t index, ei_finding* finding);
/* The name of its class, the text, or the output's name. Empty if it has none, and NULL past the last finding. */
EI_API const char* ei_pipeline_label(const ei_pipeline* pipeline, size_t index);

/* What the command would have said on standard error since the last call, a line each. It lasts until the next call. */
EI_API const char* ei_pipeline_take_notes(ei_pipeline* pipeline);

/* As for a session. They also end a wait for a camera or a pipe. */
EI_API void ei_pipeline_cancel(ei_pipeline* pipeline);
EI_API void ei_pipeline_resume(ei_pipeline* pipeline);

EI_ASSERT_LAYOUT(sizeof(ei_finding) == 56);
EI_ASSERT_LAYOUT(offsetof(ei_finding, index) == 8);
/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_PIPELINE_H_ */
