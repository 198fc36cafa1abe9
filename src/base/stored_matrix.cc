#include "base/stored_matrix.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/float16.h"

namespace edgeinfer {
namespace {

using FormatFields = std::array<int64_t, sizeof(MatrixFormat) / sizeof(int64_t)>;

int64_t ParameterIndex(const MatrixFormat& format, int64_t column, int64_t block) {
  const int64_t group = format.column_block == 1 ? column : column / format.column_block;
  return group * format.scale_column_stride + block * format.scale_depth_stride;
}

}  // namespace

std::vector<int64_t> MatrixFormat::ToInts() const {
  const auto fields = std::bit_cast<FormatFields>(*this);
  return {fields.begin(), fields.end()};
}

MatrixFormat MatrixFormat::FromInts(const std::vector<int64_t>& ints) {
  FormatFields fields{};
  Require(ints.size() == fields.size(), "its format has {} fields, not {}", ints.size(), fields.size());
  std::ranges::copy(ints, fields.begin());
  return std::bit_cast<MatrixFormat>(fields);
}

float StoredMatrix::Scale(int64_t column, int64_t block) const {
  if (scales == nullptr) return 1;
  const int64_t i = ParameterIndex(format, column, block);
  return scales->dtype() == DType::kFloat32 ? scales->data<float>()[i] : static_cast<float>(scales->Real(i));
}

float StoredMatrix::Zero(int64_t column, int64_t block) const {
  if (zeros == nullptr) return static_cast<float>(format.default_zero);
  if (format.packed_zeros_stride == 0) return static_cast<float>(zeros->Real(ParameterIndex(format, column, block)));
  const int64_t bit = (column * format.packed_zeros_stride + block) * format.bits;
  return static_cast<float>(zeros->data<uint8_t>()[bit >> 3] >> (bit & 7) & ((1 << format.bits) - 1));
}

void StoredMatrix::Dequantize(int64_t column, int64_t slot, float* weights) const {
  if (format.is_float()) {
    for (int64_t k = 0; k < format.depth; ++k, slot += format.depth_stride) {
      weights[k] = format.bits == 32
                       ? reinterpret_cast<const float*>(codes)[slot]
                       : static_cast<float>(Float16ToDouble(reinterpret_cast<const uint16_t*>(codes)[slot]));
    }
    return;
  }
  for (int64_t block = 0, k = 0; k < format.depth; ++block) {
    const float scale = Scale(column, block);
    const float zero = Zero(column, block);
    for (const int64_t end = k + std::min(format.block, format.depth - k); k < end; ++k, slot += format.depth_stride)
      weights[k] = (static_cast<float>(Code(slot)) - zero) * scale;
  }
}

void WidenPackedElements(Tensor& tensor) {
  const int bits = StoredBits(tensor.dtype());
  if (bits >= 8) return;
  const bool is_signed = tensor.dtype() == DType::kInt4 || tensor.dtype() == DType::kInt2;
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  // Backwards, so that no packed byte is overwritten before it has been read.
  for (int64_t i = tensor.count(); i-- > 0;) {
    // An element of 6 bits may end in the next byte.
    const int first = tensor.data<uint8_t>()[i * bits / 8];
    const int last = tensor.data<uint8_t>()[(i * bits + bits - 1) / 8];
    const int value = (last << 8 | first) >> (i * bits % 8) & ((1 << bits) - 1);
    tensor.data<int8_t>()[i] = static_cast<int8_t>((value ^ sign) - sign);
  }
}

}  // namespace edgeinfer
