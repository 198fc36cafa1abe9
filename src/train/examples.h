// Training data that may be larger than memory: rows of equal size, read in any order.
#pragma once

#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "train/checksum.h"

namespace edgeinfer {

// The rows of one input, or of the target. A few megabytes stay in memory. More go to a file without a name, which the
// system's cache holds as far as it can.
class RowStore {
 public:
  // The file would be in `folder`.
  explicit RowStore(std::string folder) : folder_(std::move(folder)) {}

  // The first axis counts the rows. Fails if they are unlike the earlier ones.
  void Append(const Tensor& rows);
  // For an input that is the same for every batch.
  void SetShared(const Tensor& value);

  int64_t size() const { return size_; }
  // One row, with a first axis of 1, and without data.
  const Tensor& layout() const { return layout_; }
  bool is_shared() const { return shared_.defined(); }
  int64_t checksum() const { return checksum_.value(); }

  Tensor Gather(std::span<const int64_t> rows) const;
  Tensor Row(int64_t row) const { return Gather({&row, 1}); }

 private:
  void Spill();
  void WriteToFile(ByteSpan bytes);

  std::string folder_;
  Tensor layout_;
  Tensor shared_;
  int64_t size_ = 0;
  Checksum checksum_;
  std::vector<std::byte> memory_;
  std::shared_ptr<std::FILE> file_;
};

struct Examples {
  std::vector<RowStore> inputs;
  RowStore target;
  // Per row, or empty. Rows of one group, such as the windows of a recording, are held back together or not at all.
  std::vector<int64_t> groups;
};

struct DataSplit {
  std::vector<int64_t> training;
  std::vector<int64_t> validation;
};

// Holds back `share` of the groups; with `by_class`, of each class's, and never its last.
DataSplit SplitExamples(const Examples& examples, double share, bool by_class, uint64_t seed);

// The same on every target, which std::shuffle is not.
void Shuffle(std::span<int64_t> items, uint64_t seed, int64_t round);

}  // namespace edgeinfer
