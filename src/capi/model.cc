#include "capi/boundary.h"
#include "capi/handles.h"
#include "capi/tensors.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

namespace {

KernelOptions ReadKernelOptions(const void* callers) {
  const uint32_t flags = ReadStruct<ei_model_options>(callers, "ei_model_options").flags;
  RequireKnownFlags(flags, EI_MODEL_HALF_PRECISION | EI_MODEL_LOW_MEMORY, "ei_model_options");
  return {.half_precision = (flags & EI_MODEL_HALF_PRECISION) != 0, .low_memory = (flags & EI_MODEL_LOW_MEMORY) != 0};
}

const std::pair<std::string, std::string>* MetadataEntry(const ei_model* model, size_t index) {
  return model != nullptr && index < model->loaded->metadata().size() ? &model->loaded->metadata()[index] : nullptr;
}

}  // namespace

ei_status ei_model_load(const ei_source* source, const ei_transform_config* config, const ei_model_options* options,
                        ei_model** model) {
  return Guarded([&] {
    RequirePointer(source, "source");
    RequirePointer(model, "model");
    auto made = std::make_unique<ei_model>();
    made->loaded = std::make_shared<LoadedModel>(source->source, ReadConfig(config), ReadKernelOptions(options));
    for (const InputInfo& input : made->loaded->inputs())
      made->inputs.push_back({&input, nullptr, DeclaredInfo(input)});
    for (const OutputInfo& output : made->loaded->outputs())
      made->outputs.push_back({&output, &output.keys, DeclaredInfo(output)});
    for (const auto& [path, stamp] : made->loaded->files())
      made->files += fmt::format("{}:{}:{} {}\n", stamp.size, stamp.modified, stamp.changed, path);
    HandOver(std::move(made), model);
  });
}

void ei_model_free(ei_model* model) { delete model; }

size_t ei_model_input_count(const ei_model* model) { return model != nullptr ? model->inputs.size() : 0; }

const ei_port* ei_model_input(const ei_model* model, size_t index) {
  return index < ei_model_input_count(model) ? &model->inputs[index] : nullptr;
}

size_t ei_model_output_count(const ei_model* model) { return model != nullptr ? model->outputs.size() : 0; }

const ei_port* ei_model_output(const ei_model* model, size_t index) {
  return index < ei_model_output_count(model) ? &model->outputs[index] : nullptr;
}

const char* ei_model_metadata_key(const ei_model* model, size_t index) {
  const auto* entry = MetadataEntry(model, index);
  return entry != nullptr ? entry->first.c_str() : nullptr;
}

const char* ei_model_metadata_value(const ei_model* model, size_t index) {
  const auto* entry = MetadataEntry(model, index);
  return entry != nullptr ? entry->second.c_str() : nullptr;
}

const char* ei_model_property(const ei_model* model, const char* name) {
  if (model == nullptr || name == nullptr) return nullptr;
  if (std::string_view(name) == "files") return model->files.c_str();
  const auto found = model->loaded->properties().find(name);
  return found != model->loaded->properties().end() ? found->second.c_str() : nullptr;
}

const char* ei_port_name(const ei_port* port) { return port != nullptr ? port->declared->name.c_str() : nullptr; }

ei_status ei_port_info(const ei_port* port, ei_tensor_info* info) {
  return Guarded([&] {
    RequirePointer(port, "port");
    WriteInfo(port->info, info);
  });
}

const char* ei_port_dim_name(const ei_port* port, size_t axis) {
  if (port == nullptr || std::cmp_greater_equal(axis, port->info.rank)) return nullptr;
  const auto& shape = port->declared->shape;
  return shape && axis < shape->size() ? (*shape)[axis].name.c_str() : "";
}

const char* ei_port_key(const ei_port* port, size_t column) {
  const bool exists = port != nullptr && port->keys != nullptr && column < port->keys->size();
  return exists ? (*port->keys)[column].c_str() : nullptr;
}
