#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace edgeinfer {

// Element types, numbered as in ONNX.
enum class DType : uint8_t {
  kUndefined,
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
  kFloat8E4m3fn,
  kFloat8E4m3fnuz,
  kFloat8E5m2,
  kFloat8E5m2fnuz,
  kUint4,
  kInt4,
  kFloat4E2m1,
  kFloat8E8m0,
  kUint2,
  kInt2,
  kFloat6E2m3,
  kFloat6E3m2,
  // Not ONNX's:
  kSequence,  // A list of tensors (see Tensor::Sequence). A map is a list of two: its keys and its values.
  kOptional,  // A value that may be absent. In a run, only an absent one has this type (see Tensor::Nothing).
};

DType DTypeFromOnnx(int64_t code);
std::string ToString(DType dtype);

// Bits per element in a file.
int StoredBits(DType dtype);
// Bytes per element in memory, where types narrower than a byte take a whole one.
size_t ElementSize(DType dtype);

class DTypeSet {
 public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= uint64_t{1} << static_cast<int>(dtype);
  }
  constexpr bool contains(DType dtype) const { return (bits_ >> static_cast<int>(dtype) & 1) != 0; }
  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint64_t bits_ = 0;
};

std::string ToString(DTypeSet dtypes);

inline constexpr DTypeSet kFloats = {DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBfloat16};
inline constexpr DTypeSet kSigned = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
inline constexpr DTypeSet kUnsigned = {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64};
inline constexpr DTypeSet kIntegers = kSigned | kUnsigned;
inline constexpr DTypeSet kNumbers = kFloats | kIntegers;
inline constexpr DTypeSet kBools = {DType::kBool};
inline constexpr DTypeSet kSubByteIntegers = {DType::kInt4, DType::kUint4, DType::kInt2, DType::kUint2};
inline constexpr DTypeSet kArithmetic = kNumbers | kBools | kSubByteIntegers;
// Only for storage: they can be moved, cast, quantized to and dequantized.
inline constexpr DTypeSet kSmallFloats = {DType::kFloat8E4m3fn,   DType::kFloat8E4m3fnuz, DType::kFloat8E5m2,
                                          DType::kFloat8E5m2fnuz, DType::kFloat8E8m0,     DType::kFloat6E2m3,
                                          DType::kFloat6E3m2,     DType::kFloat4E2m1};
inline constexpr DTypeSet kAnyType = kArithmetic | kSmallFloats | DTypeSet{DType::kString};
inline constexpr DTypeSet kContainers = {DType::kSequence, DType::kOptional};

inline bool IsFloat(DType dtype) { return kFloats.contains(dtype); }

}  // namespace edgeinfer
