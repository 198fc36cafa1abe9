/* The only configuration of the transformer stage.
 *
 * The layout is the same on armv7, aarch64 and x86-64, and under any compiler flags: fixed-width fields, explicit
 * padding, inline arrays with a count, and no pointer, size_t, bool or enum. A struct that does not match is refused
 * with an error before anything reads it.
 *
 * Zero is the default of every field, and fields are only ever appended, a section at a time. So struct_size may be
 * the end of any section, and a program built against an older, shorter struct keeps working.
 *
 *   ei_transform_config config = {0};
 *   config.struct_size = sizeof config;
 *   config.version = EI_TRANSFORM_CONFIG_VERSION;
 */
#ifndef EDGEINFER_TRANSFORM_CONFIG_H_
#define EDGEINFER_TRANSFORM_CONFIG_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#define EI_TRANSFORM_CONFIG_VERSION 1

#define EI_LEVEL_ALL 0   /* Clean-up, folding and fusions. */
#define EI_LEVEL_BASIC 1 /* Clean-up and folding. */
#define EI_LEVEL_NONE 2  /* The graph as written. */

/* Initializers that are also inputs become constants in a saved model. */
#define EI_FLAG_FREEZE_INITIALIZERS 1U
/* growth_budget limits what each folded node adds, and not all of them together. */
#define EI_FLAG_BUDGET_PER_NODE 2U

#define EI_DIM_BY_NAME 0
#define EI_DIM_BY_DENOTATION 1

#define EI_MAX_RANK 12
#define EI_MAX_DIM_OVERRIDES 32
#define EI_MAX_INPUT_SHAPES 32
#define EI_MAX_PASS_NAMES 64

/* Every name is NUL-terminated, and zero from there to the end of its array. */

typedef struct ei_dim_override {
  uint32_t kind;     /* EI_DIM_BY_* */
  uint32_t reserved; /* Must be zero. */
  int64_t value;
  char name[112];
} ei_dim_override;

typedef struct ei_input_shape {
  uint32_t rank;
  uint32_t reserved;         /* Must be zero. */
  int64_t dims[EI_MAX_RANK]; /* -1 leaves an axis as it is. Zero past the rank. */
  char name[152];            /* May be empty if the model has one input. */
} ei_input_shape;

typedef struct ei_pass_name {
  char name[48];
} ei_pass_name;

typedef struct ei_transform_config {
  uint32_t struct_size;
  uint32_t version;
  uint32_t level; /* EI_LEVEL_* */
  uint32_t flags; /* EI_FLAG_* */
  /* How many bytes folding may add to the model; 0 for the default, which depends on the model's size. */
  int64_t growth_budget;

  /* Section 2. Entries past a count must be zero. */
  uint32_t dim_override_count;
  uint32_t input_shape_count;
  ei_dim_override dim_overrides[EI_MAX_DIM_OVERRIDES];
  ei_input_shape input_shapes[EI_MAX_INPUT_SHAPES];

  /* Section 3. A non-empty `only` replaces the level's passes; `skip` then removes some. */
  uint32_t skip_count;
  uint32_t only_count;
  ei_pass_name skip[EI_MAX_PASS_NAMES];
  ei_pass_name only[EI_MAX_PASS_NAMES];
} ei_transform_config;

#ifdef __cplusplus
#define EI_ASSERT_LAYOUT(condition) static_assert(condition, "edgeinfer: a struct has the wrong layout")
#else
#define EI_ASSERT_LAYOUT(condition) _Static_assert(condition, "edgeinfer: a struct has the wrong layout")
#endif

EI_ASSERT_LAYOUT(sizeof(ei_dim_override) == 128);
EI_ASSERT_LAYOUT(offsetof(ei_dim_override, value) == 8);
EI_ASSERT_LAYOUT(offsetof(ei_dim_override, name) == 16);
EI_ASSERT_LAYOUT(sizeof(ei_input_shape) == 256);
EI_ASSERT_LAYOUT(offsetof(ei_input_shape, dims) == 8);
EI_ASSERT_LAYOUT(offsetof(ei_input_shape, name) == 104);
EI_ASSERT_LAYOUT(sizeof(ei_pass_name) == 48);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, growth_budget) == 16);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, dim_override_count) == 24);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, dim_overrides) == 32);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, input_shapes) == 4128);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, skip_count) == 12320);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, skip) == 12328);
EI_ASSERT_LAYOUT(offsetof(ei_transform_config, only) == 15400);
EI_ASSERT_LAYOUT(sizeof(ei_transform_config) == 18472);
/* NOLINTEND(modernize-*) */

#endif /* EDGEINFER_TRANSFORM_CONFIG_H_ */
