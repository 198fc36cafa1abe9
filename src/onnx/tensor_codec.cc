#include "onnx/tensor_codec.h"

#include <onnx-ml.pb.h>

#include <bit>
#include <charconv>
#include <cstring>
#include <functional>

#include "base/checked.h"
#include "base/stored_matrix.h"

namespace edgeinfer {
namespace {

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian and is copied as it is");

int64_t StoredBytes(const Tensor& layout) {
  return CeilDiv<int64_t>(CheckedMul(layout.count(), StoredBits(layout.dtype())), 8);
}

void RequireStoredSize(const Tensor& layout, int64_t size) {
  Require(size == StoredBytes(layout), "{} needs {} bytes of data, but has {}", layout, StoredBytes(layout), size);
}

// A table that could stay in its file, or codes that would take a whole byte each once they are read.
bool IsWorthDeferring(const Tensor& layout) {
  constexpr int64_t kLeastBytes = 1 << 20;
  constexpr int64_t kLeastCodes = 16 << 10;
  if (kSubByteIntegers.contains(layout.dtype())) return layout.count() >= kLeastCodes;
  return kNumbers.contains(layout.dtype()) && layout.byte_count() >= kLeastBytes;
}

// Payloads sit at any byte offset in a file, and ARMv7 faults on misaligned VFP loads, so they are always copied.
// `read` fills the bytes that it is given, of which there are `size`.
Tensor FromRaw(const Tensor& layout, int64_t size, const std::function<void(std::span<std::byte>)>& read) {
  RequireStoredSize(layout, size);
  Require(layout.dtype() != DType::kString, "strings cannot be stored as raw data");
  Tensor tensor(layout.dtype(), layout.shape());
  const std::span raw(tensor.bytes(), ToSize(size));
  read(raw);
  WidenPackedElements(tensor);
  return tensor;
}

// Each entry of a typed field holds one element (or one packed byte) in its low bytes.
template <typename T>
Tensor FromField(const Tensor& layout, const google::protobuf::RepeatedField<T>& field) {
  const size_t width = std::min(sizeof(T), layout.element_size());
  return FromRaw(layout, int64_t{field.size()} * static_cast<int64_t>(width), [&](std::span<std::byte> raw) {
    for (size_t i = 0; i * width < raw.size(); ++i) std::memcpy(&raw[i * width], field.data() + i, width);
  });
}

Tensor FromTypedField(const Tensor& layout, const onnx::TensorProto& proto) {
  switch (layout.dtype()) {
    case DType::kFloat32:
    case DType::kComplex64:
      return FromField(layout, proto.float_data());
    case DType::kFloat64:
    case DType::kComplex128:
      return FromField(layout, proto.double_data());
    case DType::kInt64:
      return FromField(layout, proto.int64_data());
    case DType::kUint32:
    case DType::kUint64:
      return FromField(layout, proto.uint64_data());
    case DType::kFloat6E2m3:
    case DType::kFloat6E3m2: {
      const Tensor codes = FromField(Tensor(DType::kUint8, layout.shape(), nullptr), proto.int32_data());
      return {layout.dtype(), layout.shape(), codes.memory()};
    }
    case DType::kString:
      break;
    default:
      return FromField(layout, proto.int32_data());
  }
  Require(proto.string_data_size() == layout.count(), "{} has {} strings", layout, proto.string_data_size());
  Tensor tensor(layout.dtype(), layout.shape());
  for (int i = 0; i < proto.string_data_size(); ++i) tensor.SetText(i, proto.string_data(i));
  return tensor;
}

int64_t ParseByteCount(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  int64_t value = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  Require(error == std::errc() && end == text.data() + text.size() && value >= 0,
          "external data {} '{}' is not a byte count", entry.key(), text);
  return value;
}

template <typename Proto>
Shape ShapeOf(const Proto& proto) {
  return Shape(std::span(proto.dims().data(), static_cast<size_t>(proto.dims_size())));
}

std::string OtherFields(onnx::TensorProto& proto) {
  proto.clear_dims();
  proto.clear_data_type();
  proto.clear_name();
  proto.clear_float_data();
  proto.clear_double_data();
  proto.clear_int32_data();
  proto.clear_int64_data();
  proto.clear_uint64_data();
  proto.clear_string_data();
  proto.clear_external_data();
  proto.clear_data_location();
  return proto.SerializeAsString();
}

}  // namespace

void TensorDecoder::Decode(ByteRange bytes, StoredTensor& result, int64_t most_bytes, bool may_defer) {
  onnx::TensorProto proto;
  const std::vector<WireField> raw = ParseExcept(reader_, bytes, {onnx::TensorProto::kRawDataFieldNumber}, proto);
  result.name = proto.name();
  Require(!proto.has_segment(), "segmented tensors are not supported");
  const Tensor layout(DTypeFromOnnx(proto.data_type()), ShapeOf(proto), nullptr);
  const bool is_external = proto.data_location() == onnx::TensorProto::EXTERNAL;
  const bool is_raw = !raw.empty() && raw.back().bytes.size > 0;
  if (layout.byte_count() > most_bytes) {
    result.tensor = layout;
  } else if (may_defer && (is_external || is_raw) && IsWorthDeferring(layout)) {
    result.deferred = Defer(layout, is_external ? FindExternal(proto, layout) : raw.back().bytes, is_external);
    result.tensor = layout;
  } else if (is_external) {
    result.tensor = ReadExternal(proto, layout);
  } else if (is_raw) {
    result.tensor = FromRaw(layout, raw.back().bytes.size,
                            [&](std::span<std::byte> into) { reader_.Copy(raw.back().bytes.offset, into); });
  } else {
    result.tensor = FromTypedField(layout, proto);
  }
  result.unparsed = OtherFields(proto);
}

ByteRange TensorDecoder::FindExternal(const onnx::TensorProto& proto, const Tensor& layout) {
  std::string location;
  int64_t offset = 0;
  int64_t length = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = ParseByteCount(entry);
    if (entry.key() == "length") length = ParseByteCount(entry);
  }
  if (length == 0) length = StoredBytes(layout);  // ONNX Runtime and the onnx package take 0 for "not given".
  std::string path = reader_.source().ResolveExternal(location);
  const auto where = [&] { return path; };
  if (path != open_path_) {
    open_file_ = InContext(where, [&] { return reader_.source().OpenExternal(path); });
    open_path_ = *external_files_.insert(path).first;
  }
  const int64_t size = open_file_->stamp().size;
  Require(offset <= size && length <= size - offset,
          "{} bytes at offset {} lie past the end of '{}', which has {}; copy that file again", length, offset,
          location, size);
  return {offset, length};
}

Tensor TensorDecoder::ReadExternal(const onnx::TensorProto& proto, const Tensor& layout) {
  const ByteRange range = FindExternal(proto, layout);
  return FromRaw(layout, range.size, [&](std::span<std::byte> into) {
    InContext([&] { return open_path_; },
              [&] {
                open_file_->Read(range.offset, into);
                open_file_->RequireVersion(open_file_->stamp());
              });
  });
}

std::shared_ptr<const DeferredTensor> TensorDecoder::Defer(const Tensor& layout, ByteRange range,
                                                           bool is_external) const {
  RequireStoredSize(layout, range.size);
  DeferredTensor tensor = {layout, range.offset};
  const ModelSource& source = reader_.source();
  if (is_external) {
    tensor.path = open_path_;
    tensor.open = [source = source.Closed(), path = open_path_] { return source.OpenExternal(path); };
  } else if (reader_.file()) {
    tensor.open = [file = reader_.file()] { return file; };
  } else {
    tensor.memory = [source] { return source.bytes(); };
  }
  return std::make_shared<const DeferredTensor>(std::move(tensor));
}

void TensorDecoder::DecodeSparse(ByteRange bytes, StoredTensor& result) {
  using Sparse = onnx::SparseTensorProto;
  Sparse proto;
  StoredTensor indices;
  for (const WireField& field :
       ParseExcept(reader_, bytes, {Sparse::kValuesFieldNumber, Sparse::kIndicesFieldNumber}, proto)) {
    Decode(field.bytes, field.number == Sparse::kValuesFieldNumber ? result : indices);
  }
  const Tensor values = result.tensor;
  Require(values.defined() && indices.tensor.dtype() == DType::kInt64,
          "a sparse tensor needs values and int64 indices");
  result.tensor = Tensor::Zeros(values.dtype(), ShapeOf(proto));
  // An index is either one flat position or one coordinate per axis.
  const Shape extents = indices.tensor.rank() == 2 ? result.tensor.shape() : Shape{result.tensor.count()};
  Require(indices.tensor.count() == values.count() * std::ssize(extents), "{} sparse values do not match indices {}",
          values.count(), indices.tensor.shape());
  const int64_t* index = indices.tensor.data<int64_t>();
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      Require(*index >= 0 && *index < extent, "sparse index {} is out of range", *index);
      position = position * extent + *index++;
    }
    result.tensor.SetElement(position, values, i);
  }
}

std::vector<std::string> TensorDecoder::ExternalFiles() const {
  return {external_files_.begin(), external_files_.end()};
}

Tensor RawPayload(const Tensor& tensor) {
  const int bits = StoredBits(tensor.dtype());
  if (bits >= 8) return tensor;
  Tensor packed = Tensor::Zeros(DType::kUint8, {StoredBytes(tensor)});
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const int shifted = (tensor.data<uint8_t>()[i] & ((1 << bits) - 1)) << (i * bits % 8);
    packed.data<uint8_t>()[i * bits / 8] |= static_cast<uint8_t>(shifted);
    packed.data<uint8_t>()[(i * bits + bits - 1) / 8] |= static_cast<uint8_t>(shifted >> 8);
  }
  return packed;
}

WireMessage EncodeTensor(const StoredTensor& stored, const ExternalLocation* external) {
  const Tensor& tensor = stored.tensor;
  onnx::TensorProto proto;
  proto.ParseFromString(stored.unparsed);
  if (!stored.name.empty()) proto.set_name(stored.name);
  proto.set_data_type(static_cast<int32_t>(tensor.dtype()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  if (tensor.dtype() == DType::kString) {
    for (int64_t i = 0; i < tensor.count(); ++i) proto.add_string_data(std::string(tensor.Text(i)));
    return WireMessage(proto.SerializeAsString());
  }
  if (external != nullptr) {
    const auto add = [&](const char* key, const std::string& value) {
      onnx::StringStringEntryProto* entry = proto.add_external_data();
      entry->set_key(key);
      entry->set_value(value);
    };
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    add("location", external->file);
    add("offset", std::to_string(external->offset));
    add("length", std::to_string(StoredBytes(tensor)));
    return WireMessage(proto.SerializeAsString());
  }
  WireMessage message(proto.SerializeAsString());
  message.AddField(onnx::TensorProto::kRawDataFieldNumber, WireMessage(RawPayload(tensor)));
  return message;
}

}  // namespace edgeinfer
