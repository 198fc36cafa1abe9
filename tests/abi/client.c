/* Built by test_abi.py with flags that differ from the library's. usage: client MODEL SAVED
 * MODEL doubles its one input, which is float32 [batch]. */
#include <edgeinfer/edgeinfer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                      \
  do {                                                                                         \
    if (!(condition)) {                                                                        \
      fprintf(stderr, "line %d: %s; last error: %s\n", __LINE__, #condition, ei_last_error()); \
      exit(1);                                                                                 \
    }                                                                                          \
  } while (0)

/* With each wrong size in turn, the call must refuse `object` by name. */
#define EXPECT_SIZES_REFUSED(object, call)                                                     \
  do {                                                                                         \
    const uint32_t wrong[] = {0, 4, sizeof(object) - 1, sizeof(object) + 8, 0xffffffffU};      \
    for (size_t k = 0; k < sizeof wrong / sizeof *wrong; ++k) {                                \
      (object).struct_size = wrong[k];                                                         \
      EXPECT((call) == EI_INVALID_ARGUMENT && strstr(ei_last_error(), "struct_size") != NULL); \
    }                                                                                          \
    (object).struct_size = sizeof(object);                                                     \
  } while (0)

/* Stand-ins for another copy of the library's dependencies in this process. Neither may clash with it, or be called. */
void xnn_initialize(void) { abort(); }
void cpuinfo_initialize(void) { abort(); }

/* Under -fpack-struct, every member but the first lies at an odd address. */
static struct {
  char first;
  ei_transform_config config;
  ei_model_options model_options;
  ei_session_options session_options;
  ei_run_options run_options;
  ei_optimize_options optimize_options;
  ei_tensor_info info;
  float values[3];
  ei_source* source;
  ei_model* model;
  ei_session* session;
} s;

static void load(const char* path) {
  EXPECT(ei_source_from_file(path, &s.source) == EI_OK);
  s.config.version = EI_TRANSFORM_CONFIG_VERSION;
  s.config.dim_override_count = 1;
  s.config.dim_overrides[0].value = 3;
  strcpy(s.config.dim_overrides[0].name, "batch");
  EXPECT_SIZES_REFUSED(s.config, ei_model_load(s.source, &s.config, NULL, &s.model));
  EXPECT_SIZES_REFUSED(s.model_options, ei_model_load(s.source, NULL, &s.model_options, &s.model));
  EXPECT(s.model == NULL);
  /* As from a program that was built before the last section was added. */
  s.config.struct_size = offsetof(ei_transform_config, skip_count);
  EXPECT(ei_model_load(s.source, &s.config, &s.model_options, &s.model) == EI_OK);

  EXPECT_SIZES_REFUSED(s.info, ei_port_info(ei_model_input(s.model, 0), &s.info));
  EXPECT(s.info.rank == 0);
  EXPECT(ei_port_info(ei_model_input(s.model, 0), &s.info) == EI_OK);
  EXPECT(s.info.type == EI_TYPE_FLOAT32 && s.info.rank == 1 && s.info.dims[0] == 3 && s.info.byte_count == 12);
}

static void save(const char* path) {
  s.optimize_options.tolerance = 0.001;
  EXPECT_SIZES_REFUSED(s.optimize_options, ei_optimize_to_file(s.source, NULL, &s.optimize_options, path));
  EXPECT(ei_optimize_to_file(s.source, &s.config, &s.optimize_options, path) == EI_OK);
}

static void run(void) {
  s.session_options.threads = 2;
  EXPECT_SIZES_REFUSED(s.session_options, ei_session_create(s.model, &s.session_options, &s.session));
  EXPECT(ei_session_create(s.model, &s.session_options, &s.session) == EI_OK);
  ei_source_free(s.source);
  ei_model_free(s.model);

  for (int i = 0; i < 3; ++i) s.values[i] = (float)i + 1;
  EXPECT_SIZES_REFUSED(s.info, ei_session_set_input(s.session, 0, &s.info, s.values, sizeof s.values));
  EXPECT(ei_session_set_input(s.session, 0, &s.info, s.values, sizeof s.values) == EI_OK);
  EXPECT_SIZES_REFUSED(s.run_options, ei_session_run(s.session, &s.run_options));
  EXPECT(ei_session_run(s.session, &s.run_options) == EI_OK);
  EXPECT_SIZES_REFUSED(s.info, ei_session_output_info(s.session, 0, &s.info));
  EXPECT(ei_session_read_output(s.session, 0, s.values, sizeof s.values) == EI_OK);
  ei_session_free(s.session);
}

int main(int argc, char** argv) {
  EXPECT(argc == 3);
  load(argv[1]);
  save(argv[2]);
  run();
  printf("%g %g %g\n", s.values[0], s.values[1], s.values[2]);
  return 0;
}
