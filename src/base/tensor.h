#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "base/shape.h"

namespace edgeinfer {

// A dense row-major array. Copies share their elements; Clone() does not.
class Tensor {
 public:
  Tensor() = default;
  // Allocates, without initializing.
  Tensor(DType dtype, const Shape& shape);
  // Over `memory`, which is null for a tensor that has only a type and a shape.
  Tensor(DType dtype, const Shape& shape, std::shared_ptr<std::byte> memory);

  static Tensor Zeros(DType dtype, const Shape& shape);
  static Tensor Scalar(DType dtype, double value);
  static Tensor FromInts(std::span<const int64_t> values);
  static Tensor FromFloats(std::span<const float> values);
  static Tensor FromStrings(std::span<const std::string> values);

  // A sequence has the shape [its length], and no elements other than items(). It is never modified.
  static Tensor Sequence(std::vector<Tensor> items);
  const std::vector<Tensor>& items() const { return *data<std::vector<Tensor>>(); }
  // An optional without a value.
  static Tensor Nothing() { return {DType::kOptional, {0}}; }

  bool defined() const { return dtype_ != DType::kUndefined; }
  bool has_data() const { return memory_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.size(); }
  int64_t dim(size_t axis) const { return shape_[axis]; }
  int64_t count() const { return count_; }
  size_t element_size() const { return element_size_; }
  int64_t byte_count() const { return count_ * element_size_; }

  const std::byte* bytes() const { return memory_.get(); }
  std::byte* bytes() { return memory_.get(); }
  std::span<const std::byte> byte_span() const { return {bytes(), static_cast<size_t>(byte_count())}; }
  template <typename T>
  const T* data() const {
    return reinterpret_cast<const T*>(bytes());
  }
  template <typename T>
  T* data() {
    return reinterpret_cast<T*>(bytes());
  }
  const std::shared_ptr<std::byte>& memory() const { return memory_; }
  void set_memory(std::shared_ptr<std::byte> memory) { memory_ = std::move(memory); }

  // Element access for any type of number. It is slow, and lets one reference kernel serve every type.
  // Integer() returns the bits of a uint64. Storing rounds floats to nearest, truncates a real that goes into an
  // integer, and wraps an integer that does not fit.
  double Real(int64_t i) const;
  int64_t Integer(int64_t i) const;
  void SetReal(int64_t i, double value);
  void SetInteger(int64_t i, int64_t value);
  std::string_view Text(int64_t i) const;
  void SetText(int64_t i, std::string_view text);
  // Copies element `from` of `other`, which has the same type.
  void SetElement(int64_t i, const Tensor& other, int64_t from);
  // A string tensor keeps its strings alive, so it must have allocated its own memory. Call this after filling it
  // through bytes() or data(), while the tensors that the elements came from still exist. Other types ignore it.
  void HoldStrings();

  // The elements of a short integer tensor, such as axes or pads.
  IntList Ints() const;

  Tensor Clone() const;
  Tensor Reshaped(const Shape& shape) const;
  Tensor ConvertedTo(DType dtype) const;
  // Both have the same number of elements.
  void CopyFrom(const Tensor& other);
  void ConvertFrom(const Tensor& other);

  bool SameTypeAndShape(const Tensor& other) const { return dtype_ == other.dtype_ && shape_ == other.shape_; }
  // Same type, shape and bits.
  bool operator==(const Tensor& other) const;

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t count_ = 0;
  DType dtype_ = DType::kUndefined;
  uint8_t element_size_ = 0;
  Shape shape_;
};

// "float32 [1,3,224,224]"
std::string ToString(const Tensor& tensor);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// Appends `value`, or the items of a sequence as "name[0]", "name[1]" and so on. An empty optional adds nothing.
void AppendFlattened(std::vector<NamedTensor>& tensors, const std::string& name, const Tensor& value);

// A node's inputs or outputs. An omitted optional one is a null entry, or past the end.
template <typename T>
class TensorList {
 public:
  explicit TensorList(std::span<T* const> tensors) : tensors_(tensors) {}
  std::span<T* const> pointers() const { return tensors_; }
  size_t size() const { return tensors_.size(); }
  bool has(size_t i) const { return i < tensors_.size() && tensors_[i] != nullptr; }
  T& operator[](size_t i) const { return *tensors_[i]; }

 private:
  std::span<T* const> tensors_;
};

using Inputs = TensorList<const Tensor>;
using Outputs = TensorList<Tensor>;

}  // namespace edgeinfer
