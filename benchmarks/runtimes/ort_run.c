// Runs a model with one float input in ONNX Runtime, through its C API and on one thread.
// usage: ort_run LIBRARY MODEL RUNS
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>

static const OrtApi* api;

static void Check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

static OrtValue* RandomInput(OrtSession* session, OrtAllocator* allocator) {
  OrtTypeInfo* type;
  const OrtTensorTypeAndShapeInfo* shape;
  size_t rank;
  size_t count;
  int64_t sizes[8];
  OrtValue* input;
  float* values;
  Check(api->SessionGetInputTypeInfo(session, 0, &type));
  Check(api->CastTypeInfoToTensorInfo(type, &shape));
  Check(api->GetDimensionsCount(shape, &rank));
  Check(api->GetDimensions(shape, sizes, 8));
  Check(api->GetTensorShapeElementCount(shape, &count));
  Check(api->CreateTensorAsOrtValue(allocator, sizes, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  Check(api->GetTensorMutableData(input, (void**)&values));
  for (size_t i = 0; i < count; ++i) values[i] = (float)rand() / (float)RAND_MAX - 0.5F;
  return input;
}

int main(int argc, char** argv) {
  void* library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    fprintf(stderr, "%s\n", argc == 4 ? dlerror() : "usage: ort_run LIBRARY MODEL RUNS");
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
  const OrtValue* input = RandomInput(session, allocator);
  for (int run = 0; run < atoi(argv[3]); ++run) {
    OrtValue* output = NULL;
    Check(api->Run(session, NULL, (const char* const*)&input_name, &input, 1, (const char* const*)&output_name, 1,
                   &output));
    api->ReleaseValue(output);
  }
  return 0;
}
