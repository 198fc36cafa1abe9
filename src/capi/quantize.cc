#include "edgeinfer/quantize.h"

#include "capi/boundary.h"
#include "pipeline/flags.h"
#include "pipeline/recipe/model_folder.h"
#include "quantize/quantization.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

ei_status ei_quantize_to_file(const char* model, const ei_quantize_config* config, const char* const* data,
                              const char* path, const char** report) {
  return Guarded([&] {
    RequirePointer(model, "model");
    RequirePointer(path, "path");
    auto fields = ReadStruct<ei_quantize_config>(config, "ei_quantize_config");
    if (config == nullptr) fields.version = EI_QUANTIZE_CONFIG_VERSION;
    std::vector<std::string_view> words;
    for (; data != nullptr && *data != nullptr; ++data) words.emplace_back(*data);
    SessionArguments arguments;
    PipelineOptions options;
    ParseFlags(words, arguments, options);
    Cancellation for_timeout;
    options.cancellation = &for_timeout;
    CheckingArguments([&] { CheckQuantizeConfig(fields, !options.inputs.empty()); });
    const QuantizationReport made =
        QuantizeModel(ModelSource::FromFile(FindModelFile(model)), fields, arguments.ToOptions().transform, options,
                      path, [](std::string_view, size_t, size_t) {});
    thread_local std::string json;
    json = ReportAsJson(made).text();
    const char* text = json.c_str();
    if (report != nullptr) std::memcpy(static_cast<void*>(report), &text, sizeof text);
  });
}
