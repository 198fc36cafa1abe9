#include "capi/boundary.h"
#include "capi/handles.h"

using namespace edgeinfer;
using namespace edgeinfer::capi;

ei_status ei_source_from_file(const char* path, ei_source** source) {
  return Guarded([&] {
    RequirePointer(path, "path");
    RequirePointer(source, "source");
    HandOver(std::make_unique<ei_source>(ei_source{ModelSource::FromFile(path)}), source);
  });
}

ei_status ei_source_from_memory(const void* bytes, size_t size, ei_source** source) {
  return Guarded([&] {
    if (size > 0) RequirePointer(bytes, "bytes");
    RequirePointer(source, "source");
    const std::string_view content(static_cast<const char*>(bytes), size);
    std::string copy = InContext([] { return "model"; }, [&] { return std::string(content); });
    HandOver(std::make_unique<ei_source>(ei_source{ModelSource::FromBytes(std::move(copy))}), source);
  });
}

const void* ei_source_bytes(const ei_source* source) {
  const void* bytes = nullptr;
  if (source == nullptr) return bytes;
  Guarded(
      [&] { bytes = InContext([&] { return source->source.name(); }, [&] { return source->source.bytes().data(); }); });
  return bytes;
}

size_t ei_source_size(const ei_source* source) {
  return source != nullptr ? static_cast<size_t>(source->source.size()) : 0;
}

void ei_source_free(ei_source* source) { delete source; }
