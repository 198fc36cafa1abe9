#include "train/examples.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>

#include "base/checked.h"

namespace edgeinfer {
namespace {

constexpr size_t kMostRowBytesInMemory = 8 << 20;

}  // namespace

void RowStore::Append(const Tensor& rows) {
  Require(kArithmetic.contains(rows.dtype()), "it holds {}, and training takes only numbers", rows.dtype());
  if (rows.dim(0) == 0) return;
  Shape shape = rows.shape();
  shape[0] = 1;
  const Tensor layout(rows.dtype(), shape, nullptr);
  if (size_ == 0) layout_ = layout;
  Require(layout.SameTypeAndShape(layout_),
          "it gives {}, but the items before it gave {}; a batch needs items of one size", layout, layout_);
  checksum_.Add(rows.byte_span());
  size_ += rows.dim(0);
  if (!file_ && memory_.size() + rows.byte_span().size() > kMostRowBytesInMemory) Spill();
  file_ ? WriteToFile(rows.byte_span())
        : void(memory_.insert(memory_.end(), rows.byte_span().begin(), rows.byte_span().end()));
}

void RowStore::SetShared(const Tensor& value) {
  shared_ = value;
  checksum_.Add(value.byte_span());
}

void RowStore::Spill() {
  std::string path = folder_ + "/.edgeinfer-data-XXXXXX";
  const int descriptor = mkstemp64(path.data());
  Require(descriptor >= 0, "cannot make a temporary file in {}: {}", folder_, std::strerror(errno));
  unlink(path.c_str());
  std::FILE* file = fdopen(descriptor, "r+b");
  if (file == nullptr) {
    close(descriptor);
    throw std::bad_alloc();
  }
  file_.reset(file, [](std::FILE* open) { std::fclose(open); });
  WriteToFile(std::exchange(memory_, {}));
}

void RowStore::WriteToFile(ByteSpan bytes) {
  const bool written =
      (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1) && std::fflush(file_.get()) == 0;
  Require(written, "cannot keep the prepared data in {}: {}; free some space, or save the model on another disk",
          folder_, std::strerror(errno));
}

Tensor RowStore::Gather(std::span<const int64_t> rows) const {
  if (is_shared()) return shared_;
  Shape shape = layout_.shape();
  shape[0] = std::ssize(rows);
  Tensor batch(layout_.dtype(), shape);
  const size_t bytes = ToSize(layout_.byte_count());
  std::byte* next = batch.bytes();
  for (const int64_t row : rows) {
    const int64_t offset = row * layout_.byte_count();
    if (!file_) std::copy_n(memory_.data() + offset, bytes, next);
    Require(!file_ || pread64(fileno(file_.get()), next, bytes, offset) == static_cast<ssize_t>(bytes),
            "cannot read the prepared data back from {}", folder_);
    next += bytes;
  }
  return batch;
}

void Shuffle(std::span<int64_t> items, uint64_t seed, int64_t round) {
  std::seed_seq seeds = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), static_cast<uint32_t>(round)};
  std::mt19937_64 engine(seeds);
  for (size_t left = items.size(); left > 1; --left)
    std::swap(items[left - 1], items[static_cast<size_t>(engine() % left)]);
}

DataSplit SplitExamples(const Examples& examples, double share, bool by_class, uint64_t seed) {
  const int64_t rows = examples.target.size();
  const auto group_of = [&](int64_t row) { return examples.groups.empty() ? row : examples.groups[ToSize(row)]; };
  const auto starts_group = [&](int64_t row) { return row == 0 || group_of(row) != group_of(row - 1); };
  std::map<int64_t, std::vector<int64_t>> first_rows;
  for (int64_t row = 0; row < rows; ++row) {
    if (starts_group(row)) first_rows[by_class ? examples.target.Row(row).Integer(0) : 0].push_back(row);
  }
  std::vector<bool> held(ToSize(rows));
  for (auto& [label, firsts] : first_rows) {
    Shuffle(firsts, seed, -1 - label);
    const auto wanted = static_cast<size_t>(std::round(share * static_cast<double>(firsts.size())));
    for (const int64_t row : std::span(firsts).first(std::min(wanted, firsts.size() - 1))) held[ToSize(row)] = true;
  }
  DataSplit split;
  for (int64_t row = 0; row < rows; ++row) {
    if (!starts_group(row)) held[ToSize(row)] = held[ToSize(row - 1)];
    (held[ToSize(row)] ? split.validation : split.training).push_back(row);
  }
  return split;
}

}  // namespace edgeinfer
