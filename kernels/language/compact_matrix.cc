#include "kernels/language/compact_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/checked.h"

namespace edgeinfer {
namespace {

// The most columns that any loop takes at a time.
constexpr size_t kWidestStrip = 2 * kPanelColumns;

// `field` in every position of a word.
uint32_t Repeated(uint32_t field, size_t bits) { return field * (~uint32_t{0} / ((1U << bits) - 1)); }

template <typename Element>
void CopyReals(const StoredMatrix& stored, size_t first, size_t count, Element* panel) {
  const auto* weights = reinterpret_cast<const Element*>(stored.codes);
  const size_t column_stride = ToSize(stored.format.column_stride);
  const size_t depth_stride = ToSize(stored.format.depth_stride);
  for (size_t k = 0; k < ToSize(stored.format.depth); ++k, panel += kPanelColumns) {
    const Element* row = weights + first * column_stride + k * depth_stride;
    for (size_t c = 0; c < kPanelColumns; ++c) panel[c] = c < count ? row[c * column_stride] : 0;
  }
}

// The stored bits of the codes of every column at one depth. Bits above a code's own may be anything.
void ReadCodes(const StoredMatrix& stored, size_t k, size_t first, size_t count, uint8_t* codes) {
  const MatrixFormat& format = stored.format;
  int64_t slot = static_cast<int64_t>(k) * format.depth_stride + static_cast<int64_t>(first) * format.column_stride;
  size_t c = 0;
  if (format.column_stride == 1 && format.slot_bits == 8) {
    std::memcpy(codes, stored.codes + slot, c = count);
  } else if (format.column_stride == 1 && format.slot_bits == 4 && slot % 2 == 0) {
    for (const uint8_t* pair = stored.codes + slot / 2; c + 2 <= count; c += 2, slot += 2, ++pair) {
      codes[c] = *pair;
      codes[c + 1] = *pair >> 4;
    }
  }
  for (; c < count; ++c, slot += format.column_stride) codes[c] = static_cast<uint8_t>(stored.Code(slot));
}

}  // namespace

std::optional<Refusal> CheckCompactFormat(const MatrixFormat& format) {
  if (format.columns == 0 || format.depth == 0) return kEmptyWeights;
  if (!format.is_float() && format.block < format.depth && format.block % int64_t{kCodeStep} != 0)
    return Refusal{"the size of its blocks is not a multiple of 16"};
  return std::nullopt;
}

CompactMatrix::CompactMatrix(const StoredMatrix& stored, CompactArithmetic arithmetic)
    : arithmetic_(arithmetic),
      depth_(ToSize(stored.format.depth)),
      padded_columns_(RoundUp(ToSize(stored.format.columns), kWidestStrip)) {
  const MatrixFormat& format = stored.format;
  panels_.bits = ToSize(format.bits);
  panels_.columns = ToSize(format.columns);
  panels_.block = format.is_float() ? depth_ : RoundUp(ToSize(std::min(format.block, format.depth)), kCodeStep);
  panels_.blocks = CeilDiv(depth_, panels_.block);
  panels_.panel_bytes =
      panels_.blocks * (panels_.block * panels_.bits * kPanelColumns / 8 + (format.is_float() ? 0 : kPanelLine));
  data_ = Tensor(DType::kUint8,
                 {static_cast<int64_t>(padded_columns_ / kPanelColumns), static_cast<int64_t>(panels_.panel_bytes)});
  panels_.data = data_.data<uint8_t>();
  // The columns that only fill up the last panels.
  std::fill(Panel(panels_.columns), Panel(padded_columns_), 0);
  if (format.is_float()) {
    PackReals(stored);
    return;
  }
  if (arithmetic != CompactArithmetic::kFloat && (format.bits < 8 || loops_.integer_products->unsigned_bytes))
    offset_ = 1 << (format.bits - 1);
  const bool has_whole_words = format.depth_stride == 1 && format.slot_bits == format.bits &&
                               format.column_stride * format.bits % 8 == 0 && depth_ == panels_.blocks * panels_.block;
  has_whole_words&& arithmetic != CompactArithmetic::kExactInt8 ? PackWholeWords(stored) : PackCodes(stored);
  PackScales(stored);
  PackZeros(stored);
}

// Within a panel, of the line that holds this word of each column.
size_t CompactMatrix::LineOffset(size_t word) const {
  return (word + 1 + word / (panels_.block * panels_.bits / 32)) * kPanelLine;
}

void CompactMatrix::PackReals(const StoredMatrix& stored) {
  for (size_t first = 0; first < panels_.columns; first += kPanelColumns) {
    const size_t count = std::min(kPanelColumns, panels_.columns - first);
    panels_.bits == 16 ? CopyReals(stored, first, count, reinterpret_cast<uint16_t*>(Panel(first)))
                       : CopyReals(stored, first, count, reinterpret_cast<uint32_t*>(Panel(first)));
  }
}

// Flipping a code's top bit turns unsigned into two's complement, and back.
void CompactMatrix::PackWholeWords(const StoredMatrix& stored) {
  const uint32_t flip = Repeated(static_cast<uint32_t>(stored.format.middle() ^ offset_), panels_.bits);
  const size_t column_bytes = ToSize(stored.format.column_stride * stored.format.bits / 8);
  const size_t block_words = panels_.block * panels_.bits / 32;
  for (size_t column = 0; column < panels_.columns; ++column) {
    const uint8_t* from = stored.codes + column * column_bytes;
    auto* to = reinterpret_cast<uint32_t*>(Panel(column)) + column % kPanelColumns;
    for (size_t block = 0; block < panels_.blocks; ++block) {
      to += kPanelColumns;
      for (size_t word = 0; word < block_words; ++word, from += sizeof(uint32_t), to += kPanelColumns) {
        std::memcpy(to, from, sizeof(uint32_t));
        *to ^= flip;
      }
    }
  }
}

void CompactMatrix::PackCodes(const StoredMatrix& stored) {
  // So many columns at a time that their lines stay in the cache, whichever way the codes are stored.
  constexpr size_t kStrip = 8 * kPanelColumns;
  const size_t bits = panels_.bits;
  const size_t fields = 32 / bits;
  const uint32_t mask = (1U << bits) - 1;
  const auto middle = static_cast<uint32_t>(stored.format.middle());
  const uint32_t flip = Repeated(middle ^ static_cast<uint32_t>(offset_), bits);
  const bool needs_sums = arithmetic_ == CompactArithmetic::kExactInt8;
  if (needs_sums) column_sums_ = Tensor(DType::kInt32, {static_cast<int64_t>(RoundUp(padded_columns_, kStrip))});
  panels_.column_sums = column_sums_.data<int32_t>();
  for (size_t first = 0; first < panels_.columns; first += kStrip) {
    const size_t count = std::min(kStrip, panels_.columns - first);
    uint8_t codes[kStrip] = {};
    int32_t sums[kStrip] = {};
    for (size_t word = 0; word < panels_.blocks * panels_.block / fields; ++word) {
      uint32_t words[kStrip] = {};
      for (size_t field = 0, k = word * fields; field < fields; ++field, ++k) {
        if (k < depth_) ReadCodes(stored, k, first, count, codes);
        if (k >= depth_) std::fill_n(codes, kStrip, middle);
        const auto shift = static_cast<uint32_t>(field * bits);
        for (size_t c = 0; c < kStrip; ++c) {
          words[c] |= (codes[c] & mask) << shift;
          sums[c] += static_cast<int8_t>(codes[c] ^ middle);
        }
      }
      for (uint32_t& packed : words) packed ^= flip;
      const size_t line = LineOffset(word);
      for (size_t c = 0; c < count; c += kPanelColumns) std::memcpy(Panel(first + c) + line, words + c, kPanelLine);
    }
    if (needs_sums) std::ranges::copy(sums, column_sums_.data<int32_t>() + first);
  }
}

void CompactMatrix::PackScales(const StoredMatrix& stored) {
  const size_t block_floats = panels_.panel_bytes / panels_.blocks / sizeof(float);
  for (size_t column = 0; column < panels_.columns; ++column) {
    auto* to = reinterpret_cast<float*>(Panel(column)) + column % kPanelColumns;
    for (size_t block = 0; block < panels_.blocks; ++block)
      to[block * block_floats] = stored.Scale(static_cast<int64_t>(column), static_cast<int64_t>(block));
  }
}

void CompactMatrix::PackZeros(const StoredMatrix& stored) {
  if (stored.zeros == nullptr && stored.format.default_zero == stored.format.middle()) return;
  const bool are_real = stored.zeros != nullptr && IsFloat(stored.zeros->dtype());
  Tensor zeros = Tensor::Zeros(are_real ? DType::kFloat32 : DType::kInt8,
                               {static_cast<int64_t>(padded_columns_), static_cast<int64_t>(panels_.blocks)});
  bool matter = false;
  for (size_t column = 0; column < panels_.columns; ++column) {
    size_t at = column / kPanelColumns * panels_.blocks * kPanelColumns + column % kPanelColumns;
    for (size_t block = 0; block < panels_.blocks; ++block, at += kPanelColumns) {
      const float zero = stored.Zero(static_cast<int64_t>(column), static_cast<int64_t>(block)) -
                         static_cast<float>(stored.format.middle());
      zeros.SetReal(static_cast<int64_t>(at), zero);
      matter = matter || zero != 0;
    }
  }
  if (!matter) return;
  zeros_ = zeros;
  if (are_real) panels_.real_zeros = zeros_.data<float>();
  if (!are_real) panels_.integer_zeros = zeros_.data<int8_t>();
}

}  // namespace edgeinfer
