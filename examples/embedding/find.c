/* usage: find MODEL PICTURE [FLAG...] */
#include <edgeinfer/pipeline.h>
#include <stdio.h>

int main(int argc, const char* argv[]) {
  ei_pipeline* pipeline = NULL;
  ei_finding found = {.struct_size = sizeof found};
  int32_t answered = 0;
  if (argc < 3 || ei_pipeline_open(argv[1], argv + 3, &pipeline) || ei_pipeline_put_file(pipeline, argv[2]) ||
      ei_pipeline_next(pipeline, &answered))
    fprintf(stderr, "%s\n", argc < 3 ? "usage: find MODEL PICTURE [FLAG...]" : ei_last_error());
  for (size_t i = 0; ei_pipeline_finding(pipeline, i, &found) == EI_OK; ++i)
    printf("%s %.2f\n", ei_pipeline_label(pipeline, i), found.score);
  ei_pipeline_free(pipeline);
  return answered ? 0 : 1;
}
