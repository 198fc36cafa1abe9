/* Generating tokens with a language model. docs/language-models.md is its manual, and the rules at the top of
 * edgeinfer.h apply. A generator is for one thread at a time. The minimal build lacks these functions.
 */
#ifndef EDGEINFER_GENERATE_H_
#define EDGEINFER_GENERATE_H_

#include "edgeinfer.h"

/* NOLINTBEGIN(modernize-*): this header is C. */

typedef struct ei_generator ei_generator;

typedef struct ei_generator_options {
  uint32_t struct_size;
  uint32_t threads; /* The caller's included; 0 for one per usable core. */
  uint32_t context; /* The longest sequence, in tokens; 0 for what the model's configuration files say. */
} ei_generator_options;

#define EI_MAX_STOP_TOKENS 32
#define EI_GENERATE_OWN_STOP_TOKENS 1U /* `stop_tokens` replaces those of the model's configuration files. */

/* How one answer is made. All zeros take the best token each time, until the model stops. */
typedef struct ei_generation_config {
  uint32_t struct_size;
  uint32_t flags;          /* EI_GENERATE_* */
  uint64_t seed;           /* The same seed draws the same tokens from the same scores. */
  uint32_t max_new_tokens; /* 0 for no limit but the context. */
  uint32_t top_k;          /* 0 for all tokens. */
  float temperature;
  float top_p;              /* 0 for 1. */
  float repetition_penalty; /* 0 for 1. */
  uint32_t stop_token_count;
  int32_t stop_tokens[EI_MAX_STOP_TOKENS];
} ei_generation_config;

/* For a source from a file, it also reads the configuration files beside that. */
EI_API ei_status ei_generator_create(const ei_source* source, const ei_generator_options* options,
                                     ei_generator** generator);
EI_API void ei_generator_free(ei_generator* generator);
EI_API size_t ei_generator_context(const ei_generator* generator);

/* Copies an input that generating cannot fill in, such as "encoder_hidden_states", and empties the cache. */
EI_API ei_status ei_generator_set_input(ei_generator* generator, const char* name, const ei_tensor_info* info,
                                        const void* data, size_t size);

/* Begins an answer to the whole sequence so far. As far as that starts like the last one, the cache is reused. */
EI_API ei_status ei_generator_start(ei_generator* generator, const int32_t* prompt, size_t count,
                                    const ei_generation_config* config);
/* How many tokens of that prompt came from the cache. */
EI_API size_t ei_generator_reused_tokens(const ei_generator* generator);

/* Computes one token. It is -1 in place of a stop token, and after max_new_tokens. Fails if the context is full. */
EI_API ei_status ei_generator_next(ei_generator* generator, int32_t* token);

/* As for a session. After ei_generator_resume(), ei_generator_next() goes on with the same answer. */
EI_API void ei_generator_cancel(ei_generator* generator);
EI_API void ei_generator_resume(ei_generator* generator);
EI_API void ei_generator_set_poll(ei_generator* generator, ei_poll_function poll, void* context);

EI_ASSERT_LAYOUT(sizeof(ei_generator_options) == 12);
EI_ASSERT_LAYOUT(sizeof(ei_generation_config) == 168);
EI_ASSERT_LAYOUT(offsetof(ei_generation_config, seed) == 8);
EI_ASSERT_LAYOUT(offsetof(ei_generation_config, stop_tokens) == 40);

/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_GENERATE_H_ */
