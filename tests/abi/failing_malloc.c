/* Makes malloc fail at each point of a load and of a run in turn. usage: failing_malloc MODEL
 * MODEL is that of threads.cc. Prints how many loads and runs failed; each must do so cleanly. */
#include <edgeinfer/edgeinfer.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

/* The first `granted` allocations succeed, and the next `refused` fail. */
static long granted, refused;

static int refuses(void) {
  if (refused == 0 || granted-- > 0) return 0;
  --refused;
  errno = ENOMEM;
  return 1;
}

void* malloc(size_t size) { return refuses() ? NULL : __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return refuses() ? NULL : __libc_calloc(count, size); }
void* realloc(void* memory, size_t size) { return refuses() ? NULL : __libc_realloc(memory, size); }

int posix_memalign(void** memory, size_t alignment, size_t size) {
  void* block = refuses() ? NULL : __libc_memalign(alignment, size);
  if (block == NULL) return ENOMEM;
  *memory = block;
  return 0;
}

static void require(int condition, const char* what, long point) {
  if (condition) return;
  fprintf(stderr, "%s, at allocation %ld; last error: %s\n", what, point, ei_last_error());
  exit(1);
}

typedef struct {
  float outputs[6][512];
} answers;

static ei_status run(ei_session* session, int64_t side, answers* results) {
  float picture[8 * 5 * 5];
  for (size_t i = 0; i < sizeof picture / sizeof *picture; ++i) picture[i] = (float)(i % 3) - 1;
  const int64_t trips = 2;
  const ei_tensor_info first = {
      .struct_size = sizeof first, .type = EI_TYPE_FLOAT32, .rank = 4, .dims = {1, 8, side, side}};
  const ei_tensor_info second = {.struct_size = sizeof second, .type = EI_TYPE_INT64};
  ei_status status = ei_session_set_input(session, 0, &first, picture, 8 * side * side * sizeof(float));
  if (status == EI_OK) status = ei_session_set_input(session, 1, &second, &trips, sizeof trips);
  if (status == EI_OK) status = ei_session_run(session, NULL);
  if (results != NULL) memset(results, 0, sizeof *results);
  for (size_t k = 0; k < 6 && status == EI_OK && results != NULL; ++k)
    status = ei_session_read_output(session, k, results->outputs[k], sizeof results->outputs[k]);
  return status;
}

static const ei_session_options one_thread = {.struct_size = sizeof one_thread, .threads = 1};
static answers expected;

static void require_usual_answers(ei_session* session, long point) {
  answers results;
  require(run(session, 3, &results) == EI_OK, "a later run failed", point);
  require(memcmp(&results, &expected, sizeof results) == 0, "a later run gave other answers", point);
}

/* Odd points lose one allocation, and even ones all from there on. */
static void arm(long point) {
  granted = point;
  refused = point % 2 == 1 ? 1 : 1L << 30;
}

/* Returns whether any allocation was refused. */
static int disarm(void) {
  refused = 0;
  return granted < 0;
}

static long fail_loads(const ei_source* source) {
  for (long point = 0, failures = 0;; point += 13) {
    ei_model* model = NULL;
    ei_session* session = NULL;
    arm(point);
    ei_status status = ei_model_load(source, NULL, NULL, &model);
    if (status == EI_OK) status = ei_session_create(model, &one_thread, &session);
    if (!disarm()) return failures;
    require(status == EI_OK || strstr(ei_last_error(), "memory") != NULL, "a load gave another reason", point);
    if (status == EI_OK) require_usual_answers(session, point);
    failures += status != EI_OK;
    ei_session_free(session);
    ei_model_free(model);
  }
}

static long fail_runs(const ei_model* model) {
  for (long point = 0, failures = 0;; ++point) {
    ei_session* session = NULL;
    require(ei_session_create(model, &one_thread, &session) == EI_OK, "no session", point);
    require_usual_answers(session, point);
    arm(point);
    const ei_status status = run(session, 5, NULL);
    if (!disarm()) return failures;
    require(status == EI_OK || strstr(ei_last_error(), "memory") != NULL, "a run gave another reason", point);
    require_usual_answers(session, point);
    failures += status != EI_OK;
    ei_session_free(session);
  }
}

int main(int argc, char** argv) {
  ei_source* source = NULL;
  ei_model* model = NULL;
  ei_session* session = NULL;
  require(argc == 2 && ei_source_from_file(argv[1], &source) == EI_OK, "no source", 0);
  require(ei_model_load(source, NULL, NULL, &model) == EI_OK, "no model", 0);
  require(ei_session_create(model, &one_thread, &session) == EI_OK && run(session, 3, &expected) == EI_OK, "no run", 0);
  const long runs = fail_runs(model);
  printf("%ld %ld\n", fail_loads(source), runs);
  return 0;
}
