// The order of the instructions of a 64-bit float product on a Cortex-A53, worked out by the compiler.
//
// That core takes 8 bytes a cycle from its cache, and stalls a vector load that comes four cycles after a multiply-add.
// But a load into an integer register issues beside a multiply-add, and an insert from there beside an 8-byte vector
// load. So every fourth cycle is kept free of multiply-adds, and brings in a whole vector as two halves.
//
// One pass of the loop takes four steps in depth. Weights go round four registers, two or three vectors ahead of their
// use. A row's register holds two steps in each half, and one half is refilled while the other is in use.
#pragma once

#include <cstddef>

namespace edgeinfer::EI_INSTRUCTION_SET {

inline constexpr size_t kWeightRegisters = 4;
inline constexpr size_t kWeightsAhead = 2;  // Those that are loaded when a pass starts.

struct Instruction {
  enum Kind {
    kMultiplyAdd,       // Number `index`, counted by step, then by vector of weights, then by row.
    kLoadLowWeights,    // Into weight register `index`.
    kFetchHighWeights,  // Into an integer register.
    kInsertHighWeights,
    kFetchRow,  // The next two steps of row `index`, into an integer register.
    kInsertRowHigh,
    kInsertRowLow,
    kPrefetchWeights,  // Line `index` of a later pass.
    kPrefetchRow,      // Row `index` of the next tile.
    kIdle,             // A cycle in which nothing else is ready.
  };
  Kind kind;
  size_t index;
};

template <size_t kRows, size_t kWidth>
class InOrderPlan {
 public:
  // With the fewest groups of four cycles.
  static consteval InOrderPlan Shortest() {
    for (size_t groups = (kProducts + 2) / 3;; ++groups) {
      for (size_t late = 0; late <= 3 * groups - kProducts; ++late) {
        InOrderPlan plan;
        if (plan.Fill(groups, late)) return plan;
      }
    }
  }

  constexpr size_t size() const { return size_; }
  constexpr Instruction operator[](size_t i) const { return instructions_[i]; }

 private:
  using enum Instruction::Kind;
  static constexpr size_t kVectors = 4 * kWidth;
  static constexpr size_t kProducts = kVectors * kRows;
  static constexpr size_t kLoadLatency = 3;
  static constexpr size_t kNone = ~size_t{0};

  // Whether the work fits, if `late` of the spare cycles are kept for the second half of the pass. The pass ends with a
  // multiply-add, beside which the loop's own instructions issue.
  constexpr bool Fill(size_t groups, size_t late) {
    size_t spare = 3 * groups - kProducts;
    for (cycle_ = 0; cycle_ < 4 * groups; ++cycle_) {
      if (cycle_ % 4 == 0) {
        FillFreeCycle();
        continue;
      }
      // A cycle without a multiply-add must lie between two, or its instruction would pair with a neighbour.
      if (cycle_ % 4 == 2 && spare > 0) {
        const bool may_insert = spare > late || halves_inserted_ >= kRows;
        if ((may_insert && InsertRow()) || (spare == groups - cycle_ / 4 && Add(kIdle, 0))) {
          --spare;
          continue;
        }
      }
      const size_t whole_vectors = kWeightsAhead + vectors_ - (high_weights_ != kNone ? 1 : 0);
      if (products_ == kProducts || products_ / kRows >= whole_vectors) return false;
      if (products_ == kProducts / 2 && halves_inserted_ < kRows) return false;
      Add(kMultiplyAdd, products_++);
      if (products_ < kProducts) AddPartner();
    }
    for (const size_t ready : row_ready_) {
      if (ready > cycle_) return false;
    }
    return halves_inserted_ == 2 * kRows && vectors_ == kVectors && high_weights_ == kNone;
  }

  constexpr void FillFreeCycle() {
    const size_t before = size_;
    const size_t pending = high_weights_;
    high_weights_ = kNone;
    if (vectors_ < kVectors && products_ / kRows + kWeightRegisters > vectors_ + kWeightsAhead) {
      high_weights_ = (vectors_++ + kWeightsAhead) % kWeightRegisters;
      fetches_weights_ = true;
      Add(kLoadLowWeights, high_weights_);
    }
    pending != kNone ? Add(kInsertHighWeights, pending) : InsertRow();
    if (size_ == before) Add(kIdle, 0);
  }

  // Into the row that is read latest, and never the one that the next multiply-add reads.
  constexpr bool InsertRow() {
    const bool is_high = halves_inserted_ < kRows;
    for (size_t ahead = kRows - 1; ahead > 0; --ahead) {
      const size_t row = (products_ + ahead) % kRows;
      const bool is_free = is_high || products_ > kProducts / 2 - kRows + row;
      if (row_halves_[row] != (is_high ? 0 : 1) || !is_free || row_ready_[row] > cycle_) continue;
      ++row_halves_[row];
      ++halves_inserted_;
      row_ready_[row] = kNone;
      return Add(is_high ? kInsertRowHigh : kInsertRowLow, row);
    }
    return false;
  }

  constexpr bool AddPartner() {
    if (fetches_weights_) {
      fetches_weights_ = false;
      return Add(kFetchHighWeights, 0);
    }
    for (size_t row = 0; row < kRows; ++row) {
      if (row_ready_[row] != kNone) continue;
      row_ready_[row] = cycle_ + kLoadLatency;
      return Add(kFetchRow, row);
    }
    // Spread over the pass.
    if (prefetches_ == kWidth + kRows || products_ * (kWidth + kRows + 1) < prefetches_ * kProducts) return false;
    const size_t index = prefetches_++;
    return index < kWidth ? Add(kPrefetchWeights, index) : Add(kPrefetchRow, index - kWidth);
  }

  constexpr bool Add(Instruction::Kind kind, size_t index) {
    instructions_[size_++] = {kind, index};
    return true;
  }

  Instruction instructions_[4 * kProducts + 8 * kRows] = {};
  size_t size_ = 0;
  size_t cycle_ = 0;
  size_t products_ = 0;
  size_t vectors_ = 0;            // Of weights, whose low half has been loaded.
  size_t high_weights_ = kNone;   // The register that awaits its high half,
  bool fetches_weights_ = false;  // and whether that is yet to be fetched.
  size_t halves_inserted_ = 0;
  size_t row_halves_[kRows] = {};
  size_t row_ready_[kRows] = {};  // When its integer register is full, or kNone before the fetch.
  size_t prefetches_ = 0;
};

}  // namespace edgeinfer::EI_INSTRUCTION_SET
