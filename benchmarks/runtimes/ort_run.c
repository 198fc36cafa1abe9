// Runs a model with one float input in ONNX Runtime, through its C API and on one thread. INPUT and OUTPUT hold the
// bare values of the first input and output. A getppid() after each run tells guest_cost.c where it ends.
// usage: ort_run LIBRARY MODEL RUNS INPUT OUTPUT
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const OrtApi* api;

static void Check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

// Reads or writes the tensor's values, as the mode of fopen() says.
static void Transfer(OrtValue* tensor, const char* path, const char* mode) {
  OrtTensorTypeAndShapeInfo* shape;
  size_t count;
  void* values;
  Check(api->GetTensorTypeAndShape(tensor, &shape));
  Check(api->GetTensorShapeElementCount(shape, &count));
  Check(api->GetTensorMutableData(tensor, &values));
  FILE* file = fopen(path, mode);
  if (file != NULL) {
    const size_t moved =
        *mode == 'r' ? fread(values, sizeof(float), count, file) : fwrite(values, sizeof(float), count, file);
    if (fclose(file) == 0 && moved == count) return;
  }
  perror(path);
  exit(1);
}

static OrtValue* NewInput(OrtSession* session, OrtAllocator* allocator) {
  OrtTypeInfo* type;
  const OrtTensorTypeAndShapeInfo* shape;
  size_t rank;
  int64_t sizes[8];
  OrtValue* input;
  Check(api->SessionGetInputTypeInfo(session, 0, &type));
  Check(api->CastTypeInfoToTensorInfo(type, &shape));
  Check(api->GetDimensionsCount(shape, &rank));
  Check(api->GetDimensions(shape, sizes, 8));
  Check(api->CreateTensorAsOrtValue(allocator, sizes, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  return input;
}

int main(int argc, char** argv) {
  void* library = argc == 6 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    fprintf(stderr, "%s\n", argc == 6 ? dlerror() : "usage: ort_run LIBRARY MODEL RUNS INPUT OUTPUT");
    return 2;
  }
  api = ((const OrtApiBase* (*)(void))dlsym(library, "OrtGetApiBase"))()->GetApi(ORT_API_VERSION);
  OrtEnv* environment;
  OrtSessionOptions* options;
  OrtSession* session;
  OrtAllocator* allocator;
  char* input_name;
  char* output_name;
  Check(api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "ort_run", &environment));
  Check(api->DisableTelemetryEvents(environment));
  Check(api->CreateSessionOptions(&options));
  Check(api->SetIntraOpNumThreads(options, 1));
  Check(api->CreateSession(environment, argv[2], options, &session));
  Check(api->GetAllocatorWithDefaultOptions(&allocator));
  Check(api->SessionGetInputName(session, 0, allocator, &input_name));
  Check(api->SessionGetOutputName(session, 0, allocator, &output_name));
  OrtValue* input = NewInput(session, allocator);
  OrtValue* output = NULL;
  Transfer(input, argv[4], "rb");
  for (int run = 0; run < atoi(argv[3]); ++run) {
    api->ReleaseValue(output);
    output = NULL;
    Check(api->Run(session, NULL, (const char* const*)&input_name, (const OrtValue* const*)&input, 1,
                   (const char* const*)&output_name, 1, &output));
    getppid();
  }
  Transfer(output, argv[5], "wb");
  return 0;
}
