/* Classifies a garment with the C API.
 *
 *   cc classify.c $(pkg-config --cflags --libs edgeinfer) -o classify
 *   ./classify ../fashion/model.onnx boot.pgm
 */
#include <edgeinfer/edgeinfer.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 28, CLASSES = 10 };

static void check(ei_status status) {
  if (status == EI_OK) return;
  fprintf(stderr, "%s\n", ei_last_error());
  exit(1);
}

static void read_picture(const char* path, float* pixels) {
  unsigned char grey[SIDE * SIDE];
  char end_of_header = 0;
  FILE* file = fopen(path, "rb");
  if (file == NULL || fscanf(file, "P5 28 28 255%c", &end_of_header) != 1 || fread(grey, sizeof grey, 1, file) != 1) {
    fprintf(stderr, "%s: cannot read it as a binary PGM picture of 28x28\n", path);
    exit(1);
  }
  fclose(file);
  for (int i = 0; i < SIDE * SIDE; ++i) pixels[i] = grey[i] / 255.0F;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify MODEL PICTURE.pgm\n");
    return 2;
  }
  ei_source* source = NULL;
  ei_model* model = NULL;
  ei_session* session = NULL;
  check(ei_source_from_file(argv[1], &source));
  check(ei_model_load(source, NULL, NULL, &model));
  check(ei_session_create(model, NULL, &session));

  float pixels[SIDE * SIDE];
  read_picture(argv[2], pixels);
  const ei_tensor_info info = {
      .struct_size = sizeof info, .type = EI_TYPE_FLOAT32, .rank = 4, .dims = {1, 1, SIDE, SIDE}};
  check(ei_session_set_input(session, 0, &info, pixels, sizeof pixels));
  check(ei_session_run(session, NULL));

  float scores[CLASSES] = {0};
  check(ei_session_read_output(session, 0, scores, sizeof scores));
  int best = 0;
  for (int i = 1; i < CLASSES; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %d, score %.3f\n", best, scores[best]);

  ei_session_free(session);
  ei_model_free(model);
  ei_source_free(source);
  return 0;
}
