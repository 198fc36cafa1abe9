#include "base/tensor.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/checked.h"
#include "base/float16.h"
#include "base/memory.h"
#include "base/small_floats.h"
#include "base/string_pool.h"

namespace edgeinfer {
namespace {

bool HoldsReals(DType dtype) { return (kFloats | kSmallFloats).contains(dtype); }

// Defined for every input, unlike a plain cast: NaN gives 0, and the ends saturate.
int64_t Truncate(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  if (value <= -0x1p63) return std::numeric_limits<int64_t>::min();
  return static_cast<int64_t>(value);
}

int64_t SignExtend(int64_t value, int bits) {
  const int64_t sign = int64_t{1} << (bits - 1);
  return ((value & (2 * sign - 1)) ^ sign) - sign;
}

// An empty tensor takes no memory, but kernels still loop over its other axes, and size lookup tables by them.
void RequireModestAxes(const Shape& shape) {
  constexpr int64_t kAlwaysAllowed = 1 << 20;
  int64_t count = 1;
  for (const int64_t size : shape) count *= std::max<int64_t>(size, 1);
  const int64_t most = std::min<int64_t>(std::max(MemoryLimit(), kAlwaysAllowed), std::numeric_limits<int32_t>::max());
  Require(count <= most, "shape {} is too large: it is empty, but its other sizes may multiply to at most {}", shape,
          most);
}

// The deleter of a string tensor's memory. Through it, every copy and view of the tensor shares the holder.
struct StringMemory {
  std::shared_ptr<std::byte> handles;
  std::shared_ptr<StringHolder> holder;

  void operator()(std::byte* /*freed_with_this*/) const {}
};

StringHolder& HolderOf(const Tensor& tensor) {
  const auto* memory = std::get_deleter<StringMemory>(tensor.memory());
  EI_ASSERT(memory != nullptr);
  return *memory->holder;
}

}  // namespace

Tensor::Tensor(DType dtype, const Shape& shape) : Tensor(dtype, shape, nullptr) {
  memory_ = AllocateBytes(byte_count());
  if (dtype != DType::kString) return;
  std::memset(bytes(), 0, ToSize(byte_count()));
  memory_ = std::shared_ptr<std::byte>(bytes(), StringMemory{memory_, std::make_shared<StringHolder>()});
}

Tensor::Tensor(DType dtype, const Shape& shape, std::shared_ptr<std::byte> memory)
    : memory_(std::move(memory)),
      count_(ElementCount(shape)),
      dtype_(dtype),
      element_size_(static_cast<uint8_t>(ElementSize(dtype))),
      shape_(shape) {
  CheckedMul(count_, element_size_);
  if (count_ == 0) RequireModestAxes(shape);
}

Tensor Tensor::Zeros(DType dtype, const Shape& shape) {
  Tensor tensor(dtype, shape);
  std::memset(tensor.bytes(), 0, ToSize(tensor.byte_count()));
  return tensor;
}

Tensor Tensor::Scalar(DType dtype, double value) {
  Tensor tensor(dtype, {});
  tensor.SetReal(0, value);
  return tensor;
}

Tensor Tensor::FromInts(std::span<const int64_t> values) {
  Tensor tensor(DType::kInt64, {std::ssize(values)});
  std::copy(values.begin(), values.end(), tensor.data<int64_t>());
  return tensor;
}

Tensor Tensor::FromFloats(std::span<const float> values) {
  Tensor tensor(DType::kFloat32, {std::ssize(values)});
  std::copy(values.begin(), values.end(), tensor.data<float>());
  return tensor;
}

Tensor Tensor::FromStrings(std::span<const std::string> values) {
  Tensor tensor(DType::kString, {std::ssize(values)});
  for (size_t i = 0; i < values.size(); ++i) tensor.SetText(static_cast<int64_t>(i), values[i]);
  return tensor;
}

Tensor Tensor::Sequence(std::vector<Tensor> items) {
  const auto owner = std::make_shared<std::vector<Tensor>>(std::move(items));
  return {DType::kSequence, {std::ssize(*owner)}, {owner, reinterpret_cast<std::byte*>(owner.get())}};
}

double Tensor::Real(int64_t i) const {
  switch (dtype_) {
    case DType::kFloat32:
      return data<float>()[i];
    case DType::kFloat64:
      return data<double>()[i];
    case DType::kFloat16:
      return Float16ToDouble(data<uint16_t>()[i]);
    case DType::kBfloat16:
      return Bfloat16ToDouble(data<uint16_t>()[i]);
    case DType::kUint64:
      return static_cast<double>(data<uint64_t>()[i]);
    default:
      if (kSmallFloats.contains(dtype_)) return SmallFloatToDouble(dtype_, data<uint8_t>()[i]);
      return static_cast<double>(Integer(i));
  }
}

int64_t Tensor::Integer(int64_t i) const {
  switch (dtype_) {
    case DType::kBool:
      return data<uint8_t>()[i] != 0 ? 1 : 0;
    case DType::kUint2:
    case DType::kUint4:
    case DType::kUint8:
      return data<uint8_t>()[i];
    case DType::kInt2:
    case DType::kInt4:
    case DType::kInt8:
      return data<int8_t>()[i];
    case DType::kUint16:
      return data<uint16_t>()[i];
    case DType::kInt16:
      return data<int16_t>()[i];
    case DType::kUint32:
      return data<uint32_t>()[i];
    case DType::kInt32:
      return data<int32_t>()[i];
    case DType::kUint64:
    case DType::kInt64:
      return data<int64_t>()[i];
    default:
      Require(HoldsReals(dtype_), "{} elements cannot be read as numbers", dtype_);
      return Truncate(Real(i));
  }
}

void Tensor::SetReal(int64_t i, double value) {
  switch (dtype_) {
    case DType::kFloat32:
      data<float>()[i] = static_cast<float>(value);
      break;
    case DType::kFloat64:
      data<double>()[i] = value;
      break;
    case DType::kFloat16:
      data<uint16_t>()[i] = DoubleToFloat16(value);
      break;
    case DType::kBfloat16:
      data<uint16_t>()[i] = DoubleToBfloat16(value);
      break;
    case DType::kBool:
      data<uint8_t>()[i] = value != 0 ? 1 : 0;
      break;
    case DType::kUint64:
      // Above int64's range, go by way of the negative number that has the same bits.
      SetInteger(i, value >= 0x1p63 ? std::min<int64_t>(Truncate(value - 0x1p64), -1) : Truncate(value));
      break;
    default:
      if (!kSmallFloats.contains(dtype_)) return SetInteger(i, Truncate(value));
      data<uint8_t>()[i] = DoubleToSmallFloat(dtype_, value);
  }
}

void Tensor::SetInteger(int64_t i, int64_t value) {
  switch (dtype_) {
    case DType::kBool:
      data<uint8_t>()[i] = value != 0 ? 1 : 0;
      break;
    case DType::kUint2:
    case DType::kUint4:
      data<uint8_t>()[i] = static_cast<uint8_t>(value & ((1 << StoredBits(dtype_)) - 1));
      break;
    case DType::kInt2:
    case DType::kInt4:
      data<int8_t>()[i] = static_cast<int8_t>(SignExtend(value, StoredBits(dtype_)));
      break;
    case DType::kUint8:
    case DType::kInt8:
      data<uint8_t>()[i] = static_cast<uint8_t>(value);
      break;
    case DType::kUint16:
    case DType::kInt16:
      data<uint16_t>()[i] = static_cast<uint16_t>(value);
      break;
    case DType::kUint32:
    case DType::kInt32:
      data<uint32_t>()[i] = static_cast<uint32_t>(value);
      break;
    case DType::kUint64:
    case DType::kInt64:
      data<int64_t>()[i] = value;
      break;
    default:
      Require(HoldsReals(dtype_), "{} elements cannot be written as numbers", dtype_);
      SetReal(i, static_cast<double>(value));
  }
}

std::string_view Tensor::Text(int64_t i) const { return InternedString(data<uint32_t>()[i]); }

void Tensor::SetText(int64_t i, std::string_view text) { data<uint32_t>()[i] = HolderOf(*this).Intern(text); }

void Tensor::SetElement(int64_t i, const Tensor& other, int64_t from) {
  std::memcpy(bytes() + i * element_size_, other.bytes() + from * element_size_, element_size_);
  if (dtype_ == DType::kString) HolderOf(*this).Add(data<uint32_t>()[i]);
}

void Tensor::HoldStrings() {
  if (dtype_ == DType::kString && count_ > 0 && has_data())
    HolderOf(*this).HoldOnly({data<uint32_t>(), ToSize(count_)});
}

IntList Tensor::Ints() const {
  EI_ASSERT(count_ == 0 || has_data());
  IntList values;
  for (int64_t i = 0; i < count_; ++i) values.push_back(Integer(i));
  return values;
}

Tensor Tensor::Clone() const {
  if (dtype_ == DType::kSequence) return *this;
  Tensor copy(dtype_, shape_);
  copy.CopyFrom(*this);
  return copy;
}

Tensor Tensor::Reshaped(const Shape& shape) const {
  EI_ASSERT(ElementCount(shape) == count_);
  return {dtype_, shape, memory_};
}

Tensor Tensor::ConvertedTo(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result(dtype, shape_);
  result.ConvertFrom(*this);
  return result;
}

void Tensor::CopyFrom(const Tensor& other) {
  EI_ASSERT(other.byte_count() == byte_count());
  if (count_ == 0 || bytes() == other.bytes()) return;
  std::memcpy(bytes(), other.bytes(), ToSize(byte_count()));
  HoldStrings();
}

void Tensor::ConvertFrom(const Tensor& other) {
  if (other.dtype_ == dtype_) return CopyFrom(other);
  const bool through_reals = HoldsReals(other.dtype_) || HoldsReals(dtype_);
  for (int64_t i = 0; i < count_; ++i) through_reals ? SetReal(i, other.Real(i)) : SetInteger(i, other.Integer(i));
}

bool Tensor::operator==(const Tensor& other) const {
  return SameTypeAndShape(other) && (count_ == 0 || std::memcmp(bytes(), other.bytes(), ToSize(byte_count())) == 0);
}

void AppendFlattened(std::vector<NamedTensor>& tensors, const std::string& name, const Tensor& value) {
  if (value.dtype() == DType::kOptional) return;
  if (value.dtype() != DType::kSequence) return tensors.push_back({name, value});
  for (size_t i = 0; i < value.items().size(); ++i)
    tensors.push_back({fmt::format("{}[{}]", name, i), value.items()[i]});
}

std::string ToString(const Tensor& tensor) { return fmt::format("{} {}", tensor.dtype(), tensor.shape()); }

}  // namespace edgeinfer
