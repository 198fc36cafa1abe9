// A stored matrix, rearranged into the panels that micro/compact/compact.h describes. It is about as large as before.
#pragma once

#include <optional>

#include "base/stored_matrix.h"
#include "kernels/micro/compact/compact.h"
#include "kernels/micro/loops/loops.h"
#include "kernels/refusal.h"

namespace edgeinfer {

enum class CompactArithmetic {
  kFloat,
  kInt8Blocks,  // Each block of the input is rounded to int8.
  kExactInt8,   // The input has 8 bits already.
};

std::optional<Refusal> CheckCompactFormat(const MatrixFormat& format);

class CompactMatrix {
 public:
  CompactMatrix(const StoredMatrix& stored, CompactArithmetic arithmetic);

  const Loops& loops() const { return loops_; }
  CompactArithmetic arithmetic() const { return arithmetic_; }
  const CompactPanels& panels() const { return panels_; }
  size_t depth() const { return depth_; }
  // What has been added to the codes, as measured from the middle one.
  int32_t offset() const { return offset_; }

 private:
  uint8_t* Panel(size_t column) { return data_.data<uint8_t>() + column / kPanelColumns * panels_.panel_bytes; }
  size_t LineOffset(size_t word) const;
  void PackReals(const StoredMatrix& stored);
  void PackWholeWords(const StoredMatrix& stored);
  void PackCodes(const StoredMatrix& stored);
  void PackScales(const StoredMatrix& stored);
  void PackZeros(const StoredMatrix& stored);

  const Loops& loops_ = BestLoops();
  CompactArithmetic arithmetic_;
  size_t depth_;
  size_t padded_columns_;
  int32_t offset_ = 0;
  CompactPanels panels_{};
  Tensor data_;
  Tensor zeros_;
  Tensor column_sums_;
};

}  // namespace edgeinfer
