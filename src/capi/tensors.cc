#include "capi/tensors.h"

#include <algorithm>
#include <cstring>

namespace edgeinfer::capi {
namespace {

static_assert(EI_TYPE_FLOAT32 == static_cast<int>(DType::kFloat32) &&
              EI_TYPE_STRING == static_cast<int>(DType::kString) &&
              EI_TYPE_BFLOAT16 == static_cast<int>(DType::kBfloat16));

ei_tensor_info Declared(const ValueInfo& value, DType dtype) {
  ei_tensor_info info{.type = static_cast<uint32_t>(dtype), .rank = -1, .byte_count = -1};
  if (!value.shape || value.shape->size() > EI_MAX_RANK) return info;
  info.rank = 0;
  auto bytes = static_cast<int64_t>(ElementSize(dtype));
  bool is_known = dtype != DType::kUndefined && dtype != DType::kString;
  for (const DeclaredDim& dim : *value.shape) {
    info.dims[info.rank++] = dim.size.value_or(-1);
    is_known = is_known && dim.size && !__builtin_mul_overflow(bytes, *dim.size, &bytes);
  }
  if (is_known) info.byte_count = bytes;
  return info;
}

uint32_t MapFlags(const OutputInfo& output) {
  return output.keys.empty() ? 0 : EI_TENSOR_MAPS | (output.keys_are_integers ? EI_TENSOR_INTEGER_KEYS : 0);
}

ei_tensor_info SequenceInfo(const ValueInfo& value, DType item_dtype, int64_t length) {
  const uint32_t map = EI_TENSOR_MAP | (value.key_dtype != DType::kString ? EI_TENSOR_INTEGER_KEYS : 0);
  return {.type = static_cast<uint32_t>(item_dtype),
          .rank = 1,
          .flags = EI_TENSOR_SEQUENCE | (value.is_map() ? map : 0),
          .byte_count = -1,
          .dims = {length}};
}

ei_tensor_info PortInfo(const ValueInfo& value, DType dtype) {
  const bool is_sequence = dtype == DType::kSequence || (dtype == DType::kUndefined && !value.is_tensor);
  ei_tensor_info info = is_sequence ? SequenceInfo(value, value.item_dtype, -1) : Declared(value, dtype);
  if (value.is_optional) info.flags |= EI_TENSOR_OPTIONAL;
  return info;
}

int64_t ByteCount(const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) return tensor.byte_count();
  int64_t bytes = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) bytes += std::ssize(tensor.Text(i)) + 1;
  return bytes;
}

}  // namespace

ei_tensor_info DeclaredInfo(const InputInfo& input) {
  ei_tensor_info info = PortInfo(input, input.dtype);
  if (input.has_default) info.flags |= EI_TENSOR_HAS_DEFAULT;
  return info;
}

ei_tensor_info DeclaredInfo(const OutputInfo& output) {
  if (!output.keys.empty()) {
    return {.type = EI_TYPE_FLOAT32,
            .rank = 2,
            .flags = MapFlags(output),
            .byte_count = -1,
            .dims = {-1, std::ssize(output.keys)}};
  }
  return PortInfo(output, output.inferred_dtype != DType::kUndefined ? output.inferred_dtype : output.dtype);
}

ei_tensor_info ResultInfo(const OutputInfo& output, const Tensor& tensor) {
  if (tensor.dtype() == DType::kOptional) return {.rank = -1, .flags = EI_TENSOR_OPTIONAL | EI_TENSOR_ABSENT};
  if (tensor.dtype() == DType::kSequence) {
    const std::vector<Tensor>& items = tensor.items();
    return SequenceInfo(output, items.empty() ? output.item_dtype : items.back().dtype(), tensor.dim(0));
  }
  ei_tensor_info info{.type = static_cast<uint32_t>(tensor.dtype()),
                      .rank = static_cast<int32_t>(tensor.rank()),
                      .flags = MapFlags(output),
                      .byte_count = ByteCount(tensor)};
  std::copy(tensor.shape().begin(), tensor.shape().end(), info.dims);
  return info;
}

Tensor LayoutFromInfo(const ei_tensor_info& info) {
  const DType dtype = DTypeFromOnnx(info.type);
  Require(kAnyType.contains(dtype), "{} is not a type that edgeinfer runs", dtype);
  Require(info.rank >= 0 && info.rank <= EI_MAX_RANK, "the rank must lie between 0 and {}, but is {}", EI_MAX_RANK,
          info.rank);
  const Shape shape(std::span(info.dims, static_cast<size_t>(info.rank)));
  for (size_t axis = 0; axis < shape.size(); ++axis)
    Require(shape[axis] >= 0, "dims[{}] is {}; give each free dimension its size", axis, shape[axis]);
  return {dtype, shape, nullptr};
}

void CheckElements(const Tensor& layout, ByteSpan bytes) {
  if (layout.dtype() != DType::kString) {
    return Require(bytes.size() == static_cast<uint64_t>(layout.byte_count()), "{} takes {} bytes, but {} were given",
                   layout, layout.byte_count(), bytes.size());
  }
  Require(bytes.empty() || bytes.back() == std::byte{0}, "the last string lacks its terminating NUL");
  const int64_t count = std::count(bytes.begin(), bytes.end(), std::byte{0});
  Require(count == layout.count(), "{} takes {} NUL-terminated strings, but {} were given", layout, layout.count(),
          count);
}

// Kernels rely on 0 and 1, while C calls anything but 0 true. A mask can be large, so this takes a vector at a time.
static void CopyBools(ByteSpan from, std::byte* to) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  size_t i = 0;
  for (; i + sizeof(Bytes) <= from.size(); i += sizeof(Bytes)) {
    Bytes values;
    std::memcpy(&values, from.data() + i, sizeof values);
    values = (values == 0) + 1;  // A comparison that holds gives -1.
    std::memcpy(to + i, &values, sizeof values);
  }
  for (; i < from.size(); ++i) to[i] = from[i] != std::byte{0} ? std::byte{1} : std::byte{0};
}

void CopyElementsIn(ByteSpan bytes, Tensor& tensor) {
  if (tensor.dtype() == DType::kString) {
    const char* next = AsText(bytes).data();
    for (int64_t i = 0; i < tensor.count(); ++i, next += std::strlen(next) + 1) tensor.SetText(i, next);
  } else if (tensor.dtype() == DType::kBool) {
    CopyBools(bytes, tensor.bytes());
  } else {
    std::copy(bytes.begin(), bytes.end(), tensor.bytes());
  }
}

void CopyValue(const ei_value& value, Tensor& tensor) {
  value.is_borrowed ? CopyElementsIn(value.tensor.byte_span(), tensor) : tensor.CopyFrom(value.tensor);
}

void CopyElementsOut(const Tensor& tensor, std::span<std::byte> room) {
  Require(tensor.dtype() != DType::kSequence, "it is a sequence; read it with ei_session_read_item()");
  const int64_t bytes = ByteCount(tensor);
  Require(static_cast<uint64_t>(bytes) <= room.size(), "{} takes {} bytes, but the buffer has {}", tensor, bytes,
          room.size());
  if (tensor.dtype() != DType::kString) {
    std::copy_n(tensor.bytes(), bytes, room.begin());
    return;
  }
  for (int64_t i = 0; i < tensor.count(); ++i)
    Require(tensor.Text(i).find('\0') == std::string_view::npos, "string {} holds a NUL, which the API cannot pass", i);
  auto next = room.begin();
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const ByteSpan text = AsBytes(tensor.Text(i));
    next = std::copy(text.begin(), text.end(), next);
    *next++ = std::byte{0};
  }
}

}  // namespace edgeinfer::capi
