// The C API with owning handles and exceptions, for C++17. It is all inline, so the library's ABI stays that of C.
// edgeinfer.h says what each call does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "edgeinfer.h"

namespace ei {

class Error : public std::runtime_error {
 public:
  Error(ei_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  ei_status status() const { return status_; }

 private:
  ei_status status_;
};

using Shape = std::vector<int64_t>;

struct TensorInfo {
  uint32_t type = EI_TYPE_UNKNOWN;
  uint32_t flags = 0;
  bool has_rank = false;
  Shape shape;  // -1 for a free dimension.
  int64_t byte_count = -1;
};

// An input or an output, as the file declares it.
struct Port : TensorInfo {
  std::string name;
  std::vector<std::string> dim_names;
  std::vector<std::string> keys;  // With EI_TENSOR_MAPS.
};

namespace detail {

inline void Check(ei_status status) {
  if (status != EI_OK) throw Error(status, ei_last_error());
}

template <typename Handle, void (*kFree)(Handle*)>
struct Free {
  void operator()(Handle* handle) const { kFree(handle); }
};

template <typename Handle, void (*kFree)(Handle*)>
using Owner = std::unique_ptr<Handle, Free<Handle, kFree>>;

// Calls make(arguments..., &handle).
template <typename Handle, typename Function, typename... Arguments>
Handle* Make(Function make, Arguments... arguments) {
  Handle* handle = nullptr;
  Check(make(arguments..., &handle));
  return handle;
}

// Calls describe(arguments..., &info).
template <typename Function, typename... Arguments>
TensorInfo Describe(Function describe, Arguments... arguments) {
  ei_tensor_info info{};
  info.struct_size = sizeof info;
  Check(describe(arguments..., &info));
  return {info.type, info.flags, info.rank >= 0, Shape(info.dims, info.dims + std::max(info.rank, 0)), info.byte_count};
}

template <typename Handle>
std::vector<std::string> List(const char* (*entry)(const Handle*, size_t), const Handle* handle) {
  std::vector<std::string> entries;
  while (const char* text = entry(handle, entries.size())) entries.emplace_back(text);
  return entries;
}

template <typename T>
constexpr uint32_t TypeOf() {
  if constexpr (std::is_same_v<T, std::string>) {
    return EI_TYPE_STRING;
  } else if constexpr (std::is_same_v<T, bool>) {
    return EI_TYPE_BOOL;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? EI_TYPE_FLOAT32 : EI_TYPE_FLOAT64;
  } else {
    static_assert(std::is_integral_v<T> && !std::is_same_v<T, char> && sizeof(T) <= 8,
                  "edgeinfer: no element type matches; char is signed on x86 but not on ARM, so use int8_t or uint8_t");
    constexpr uint32_t kSigned[] = {EI_TYPE_INT8, EI_TYPE_INT16, EI_TYPE_INT32, 0, EI_TYPE_INT64};
    constexpr uint32_t kUnsigned[] = {EI_TYPE_UINT8, EI_TYPE_UINT16, EI_TYPE_UINT32, 0, EI_TYPE_UINT64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[sizeof(T) / 2];
  }
}

// Calls read(data, capacity).
template <typename T, typename Read>
std::vector<T> Elements(const TensorInfo& info, size_t index, const Read& read) {
  if (info.type != TypeOf<T>()) {
    throw Error(EI_INVALID_ARGUMENT, "output " + std::to_string(index) + " has element type " +
                                         std::to_string(info.type) + ", not " + std::to_string(TypeOf<T>()) +
                                         "; see EI_TYPE_* in edgeinfer.h");
  }
  using Stored = std::conditional_t<std::is_same_v<T, std::string> || std::is_same_v<T, bool>, char, T>;
  std::vector<Stored> stored(static_cast<size_t>(std::max<int64_t>(info.byte_count, 0)) / sizeof(Stored));
  Check(read(stored.data(), stored.size() * sizeof(Stored)));
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<std::string> strings;
    for (size_t at = 0; at < stored.size(); at += strings.back().size() + 1) strings.emplace_back(&stored[at]);
    return strings;
  } else if constexpr (std::is_same_v<T, bool>) {
    return std::vector<bool>(stored.begin(), stored.end());
  } else {
    return stored;
  }
}

inline ei_tensor_info InfoOf(uint32_t type, const Shape& shape) {
  ei_tensor_info info{};
  info.struct_size = sizeof info;
  info.type = type;
  info.rank = static_cast<int32_t>(shape.size());  // The library refuses one above its limit.
  std::copy_n(shape.begin(), std::min<size_t>(shape.size(), EI_MAX_RANK), info.dims);
  return info;
}

inline std::string Joined(const std::string* strings, size_t count) {
  std::string joined;
  for (size_t i = 0; i < count; ++i) joined.append(strings[i]).push_back('\0');
  return joined;
}

}  // namespace detail

inline void LimitMemory(int64_t bytes) { detail::Check(ei_limit_memory(bytes)); }

// Every default, ready to be changed.
inline ei_transform_config DefaultConfig() {
  ei_transform_config config{};
  config.struct_size = sizeof config;
  config.version = EI_TRANSFORM_CONFIG_VERSION;
  return config;
}

class Source {
 public:
  static Source FromFile(const std::string& path) {
    return Source(detail::Make<ei_source>(ei_source_from_file, path.c_str()));
  }
  static Source FromMemory(const void* bytes, size_t size) {
    return Source(detail::Make<ei_source>(ei_source_from_memory, bytes, size));
  }

  ei_source* get() const { return handle_.get(); }
  std::string_view bytes() const {
    const void* data = ei_source_bytes(get());
    if (data == nullptr && get() != nullptr) detail::Check(EI_FAILED);
    return {static_cast<const char*>(data), ei_source_size(get())};
  }

  // `flags` are EI_OPTIMIZE_*.
  Source Optimized(const ei_transform_config* config = nullptr, uint32_t flags = 0, double tolerance = 0) const {
    const ei_optimize_options options = {sizeof options, flags, tolerance};
    return Source(detail::Make<ei_source>(ei_optimize_to_memory, get(), config, &options));
  }
  void SaveOptimized(const std::string& path, const ei_transform_config* config = nullptr, uint32_t flags = 0,
                     double tolerance = 0) const {
    const ei_optimize_options options = {sizeof options, flags, tolerance};
    detail::Check(ei_optimize_to_file(get(), config, &options, path.c_str()));
  }

 private:
  explicit Source(ei_source* handle) : handle_(handle) {}

  detail::Owner<ei_source, ei_source_free> handle_;
};

// Any number of threads may use one at once.
class Model {
 public:
  // `flags` are EI_MODEL_*.
  explicit Model(const Source& source, const ei_transform_config* config = nullptr, uint32_t flags = 0) {
    const ei_model_options options = {sizeof options, flags};
    handle_.reset(detail::Make<ei_model>(ei_model_load, source.get(), config, &options));
  }
  explicit Model(const std::string& path, const ei_transform_config* config = nullptr, uint32_t flags = 0)
      : Model(Source::FromFile(path), config, flags) {}

  ei_model* get() const { return handle_.get(); }
  std::vector<Port> inputs() const { return Ports(ei_model_input); }
  std::vector<Port> outputs() const { return Ports(ei_model_output); }

  size_t InputIndex(std::string_view name) const { return IndexOf(ei_model_input, "input", name); }
  size_t OutputIndex(std::string_view name) const { return IndexOf(ei_model_output, "output", name); }

  std::map<std::string, std::string> metadata() const {
    std::map<std::string, std::string> entries;
    for (size_t i = 0; const char* key = ei_model_metadata_key(get(), i); ++i)
      entries[key] = ei_model_metadata_value(get(), i);
    return entries;
  }
  std::string property(const std::string& name) const {
    if (const char* value = ei_model_property(get(), name.c_str())) return value;
    throw Error(EI_INVALID_ARGUMENT, "there is no property '" + name + "'; see ei_model_property() in edgeinfer.h");
  }

 private:
  using PortList = const ei_port* (*)(const ei_model*, size_t);

  std::vector<Port> Ports(PortList list) const {
    std::vector<Port> ports;
    while (const ei_port* port = list(get(), ports.size())) {
      ports.push_back({detail::Describe(ei_port_info, port), ei_port_name(port), detail::List(ei_port_dim_name, port),
                       detail::List(ei_port_key, port)});
    }
    return ports;
  }

  size_t IndexOf(PortList list, const std::string& kind, std::string_view name) const {
    std::string names;
    for (size_t i = 0; const ei_port* port = list(get(), i); ++i) {
      if (name == ei_port_name(port)) return i;
      names.append(i == 0 ? "'" : ", '").append(ei_port_name(port)).append("'");
    }
    throw Error(EI_INVALID_ARGUMENT, "there is no " + kind + " '" + std::string(name) + "'; the model has " + names);
  }

  detail::Owner<ei_model, ei_model_free> handle_;
};

// A tensor or a sequence that runs read or write where it lies.
class Value {
 public:
  // T is a number or std::string.
  template <typename T>
  static Value Copy(const Shape& shape, const std::vector<T>& elements) {
    const ei_tensor_info info = detail::InfoOf(detail::TypeOf<T>(), shape);
    if constexpr (std::is_same_v<T, std::string>) {
      const std::string joined = detail::Joined(elements.data(), elements.size());
      return Value(detail::Make<ei_value>(ei_value_copy, &info, joined.data(), joined.size()));
    } else {
      return Value(detail::Make<ei_value>(ei_value_copy, &info, elements.data(), elements.size() * sizeof(T)));
    }
  }
  template <typename T>
  static Value Borrow(const Shape& shape, T* elements, size_t count) {
    const ei_tensor_info info = detail::InfoOf(detail::TypeOf<T>(), shape);
    return Value(detail::Make<ei_value>(ei_value_borrow, &info, elements, count * sizeof(T)));
  }
  // Also a map, from its keys and its values.
  static Value Sequence(const std::vector<const Value*>& items) {
    std::vector<const ei_value*> handles;
    handles.reserve(items.size());
    for (const Value* item : items) handles.push_back(item->get());
    return Value(detail::Make<ei_value>(ei_value_sequence, handles.data(), handles.size()));
  }

  ei_value* get() const { return handle_.get(); }
  void* data() const { return ei_value_data(get()); }

 private:
  friend class Session;
  explicit Value(ei_value* handle) : handle_(handle) {}

  detail::Owner<ei_value, ei_value_free> handle_;
};

// For one thread at a time, apart from Cancel() and Resume().
class Session {
 public:
  explicit Session(const Model& model, uint32_t threads = 0) {
    const ei_session_options options = {sizeof options, threads};
    handle_.reset(detail::Make<ei_session>(ei_session_create, model.get(), &options));
  }

  ei_session* get() const { return handle_.get(); }

  void SetInputBytes(size_t index, uint32_t type, const Shape& shape, const void* data, size_t size) {
    const ei_tensor_info info = detail::InfoOf(type, shape);
    detail::Check(ei_session_set_input(get(), index, &info, data, size));
  }

  // T is a number, bool or std::string.
  template <typename T>
  void SetInput(size_t index, const Shape& shape, const T* elements, size_t count) {
    if constexpr (std::is_same_v<T, std::string>) {
      const std::string joined = detail::Joined(elements, count);
      SetInputBytes(index, EI_TYPE_STRING, shape, joined.data(), joined.size());
    } else {
      SetInputBytes(index, detail::TypeOf<T>(), shape, elements, count * sizeof(T));
    }
  }
  template <typename T>
  void SetInput(size_t index, const Shape& shape, const std::vector<T>& elements) {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<char> bytes(elements.begin(), elements.end());
      SetInputBytes(index, EI_TYPE_BOOL, shape, bytes.data(), bytes.size());
    } else {
      SetInput(index, shape, elements.data(), elements.size());
    }
  }
  void UnsetInput(size_t index) { detail::Check(ei_session_set_input(get(), index, nullptr, nullptr, 0)); }
  void SetInput(size_t index, const Value& value) {
    detail::Check(ei_session_set_input_value(get(), index, value.get()));
  }

  // `use` is one of EI_OUTPUT_*.
  void SetOutput(size_t index, uint32_t use) { detail::Check(ei_session_set_output(get(), index, use, nullptr)); }
  void SetOutput(size_t index, const Value& destination) {
    detail::Check(ei_session_set_output(get(), index, EI_OUTPUT_KEPT, destination.get()));
  }

  void Run(uint32_t timeout_ms = 0) {
    const ei_run_options options = {sizeof options, timeout_ms};
    detail::Check(ei_session_run(get(), &options));
  }
  void Cancel() noexcept { ei_session_cancel(get()); }
  void Resume() noexcept { ei_session_resume(get()); }

  TensorInfo OutputInfo(size_t index) const { return detail::Describe(ei_session_output_info, get(), index); }
  void ReadOutputBytes(size_t index, void* data, size_t capacity) const {
    detail::Check(ei_session_read_output(get(), index, data, capacity));
  }
  template <typename T>
  std::vector<T> Output(size_t index) const {
    return detail::Elements<T>(OutputInfo(index), index, [&](void* data, size_t size) {
      return ei_session_read_output(get(), index, data, size);
    });
  }

  Value OutputValue(size_t index) const { return Value(detail::Make<ei_value>(ei_session_output_value, get(), index)); }

  void SetTracing(bool on) noexcept { ei_session_set_tracing(get(), on ? 1 : 0); }
  std::string Trace() {
    const char* text = ei_session_trace(get());
    if (text == nullptr) detail::Check(EI_OUT_OF_MEMORY);
    return text;
  }

  // One tensor of an output that is a sequence.
  TensorInfo ItemInfo(size_t index, size_t item) const {
    return detail::Describe(ei_session_item_info, get(), index, item);
  }
  template <typename T>
  std::vector<T> Item(size_t index, size_t item) const {
    return detail::Elements<T>(ItemInfo(index, item), index, [&](void* data, size_t size) {
      return ei_session_read_item(get(), index, item, data, size);
    });
  }

 private:
  detail::Owner<ei_session, ei_session_free> handle_;
};

}  // namespace ei
