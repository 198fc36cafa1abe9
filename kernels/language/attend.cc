// Attention over heads, in one of two ways:
//   - A few queries, as decoding has, read the keys and values where they lie. The heads that share a key head take
//     turns on each block of it, so the cache is fetched from memory once.
//   - For many queries, the keys and values of a head are first packed for the float tiles. Blocks of queries then go
//     through both products, so that their scores stay in the cache.
// Either way, keys that causality or the ends of the mask hide are skipped, and the softmax's division is applied to
// the result, which is shorter than the scores.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/memory.h"
#include "kernels/language/language_kernels.h"
#include "kernels/micro/row_copy.h"
#include "kernels/micro/tiles/tiles.h"

namespace edgeinfer {
namespace {

// One query of one head.
struct QueryRow {
  size_t begin;  // The keys that it sees.
  size_t end;
  const float* mask;  // From `begin` on.
  float sink;
  const float* query;
  float* result;
  float* shares;  // Its row of the second output, or null.
  float gain;     // What turns its exponentials into shares.
};

class AttendKernel : public CopyableKernel<AttendKernel> {
 public:
  explicit AttendKernel(const AttentionForm& form) : form_(form) {}

  std::string_view name() const override { return "tiles/attention"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    const AttentionGeometry g(form_, in, out[0]);
    if (in.has(AttentionForm::kMask) && form_.mask_alignment == AttentionForm::kBroadcast && g.mask.size != g.k.tokens)
      return Refusal{"its mask repeats along the keys"};
    if (g.k.tokens == 0 || g.q.size == 0 || g.v.size == 0) return Refusal{"its keys or values are empty"};
    packs_ = g.y.tokens > 1 && g.y.tokens * g.group >= kLeastRowsToPack;
    const auto padded = [](int64_t count) { return RoundUp<int64_t>(count, kAlignment / sizeof(float)); };
    // An odd number of cache lines, so that the rows of a tile do not compete for one set of the cache.
    const int64_t stride = padded(g.k.tokens + int64_t{kScorePadding}) | int64_t{kAlignment / sizeof(float)};
    score_stride_ = ToSize(stride);
    block_rows_ = !packs_ ? kMostHeadsAtOnce
                          : std::clamp<size_t>(kScoreBytes / sizeof(float) / score_stride_, 24, kMostBlockRows) /
                                tiles_.rows * tiles_.rows;
    packed_keys_ = packs_ ? ToSize(CheckedMul(g.q.size, padded(g.k.tokens))) : 0;
    packed_values_ = packs_ ? ToSize(CheckedMul(g.k.tokens, padded(g.v.size))) : 0;
    zeros_ = packs_ ? ToSize(padded(std::max(g.k.tokens, g.v.size))) : 0;
    const int64_t floats = CheckedAdd(CheckedMul(static_cast<int64_t>(block_rows_), stride),
                                      int64_t{0} + packed_keys_ + packed_values_ + zeros_);
    part_bytes_ = CheckedMul(floats, sizeof(float));
    return CheckedMul(part_bytes_, threads.size());
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    const AttentionGeometry g(form_, in, out[0]);
    const int64_t per_head = packs_ ? CeilDiv(g.y.tokens, static_cast<int64_t>(block_rows_)) : 1;
    const int64_t work = g.Filled(0) * (g.q.size + g.v.size + kElementWork) * (g.y.tokens / per_head + 1);
    workspace.threads.ForParts(g.batches * g.y.heads * per_head, work, [&](int64_t part, int64_t begin, int64_t end) {
      auto* scratch = reinterpret_cast<float*>(workspace.scratch + part * part_bytes_);
      packs_ ? RunBlocks(g, out, per_head, begin, end, scratch) : RunHeads(g, out, begin, end, scratch);
    });
  }

 private:
  static constexpr int64_t kLeastRowsToPack = 16;
  static constexpr size_t kMostHeadsAtOnce = 8;
  static constexpr size_t kKeysAtOnce = 32;
  static constexpr size_t kScoreBytes = 32 << 10;
  static constexpr size_t kMostBlockRows = 48;

  static const float* RowOf(const AttentionGeometry& g, AttentionForm::Input input, int64_t offset) {
    return g.in[input].data<float>() + offset;
  }

  static QueryRow Describe(const AttentionGeometry& g, Outputs out, int64_t batch, int64_t head, int64_t query) {
    using enum AttentionForm::Input;
    const AttentionGeometry::KeyRange visible = g.Visible(batch, query);
    QueryRow row = {.begin = static_cast<size_t>(visible.begin),
                    .end = static_cast<size_t>(visible.end),
                    .sink = g.in.has(kSinks) ? g.in[kSinks].data<float>()[head] : -HUGE_VALF,
                    .query = RowOf(g, kQueries, g.q.Offset(batch, head, query)),
                    .result = out[0].data<float>() + g.y.Offset(batch, head, query)};
    if (out.has(1)) row.shares = out[1].data<float>() + ((batch * g.y.heads + head) * g.y.tokens + query) * g.k.tokens;
    if (!g.in.has(kMask) || row.begin == row.end) return row;
    row.mask = RowOf(g, kMask, g.MaskOffset(batch, head, query) + visible.begin);
    while (row.end > row.begin && row.mask[row.end - row.begin - 1] == -HUGE_VALF) --row.end;
    for (; row.begin < row.end && *row.mask == -HUGE_VALF; ++row.begin) ++row.mask;
    return row;
  }

  // Leaves the exponentials in `scores`, which starts at key 0.
  void Softmax(const AttentionGeometry& g, QueryRow& row, float* scores) const {
    const float sum = loops_.exponentiate(scores + row.begin, row.mask, row.end - row.begin, form_.softcap, row.sink);
    const bool is_zero = (sum == 0 && form_.zeros != AttentionForm::kNever) ||
                         (std::isnan(sum) && form_.zeros == AttentionForm::kForEveryNan);
    row.gain = is_zero ? 0 : sum == 0 ? NAN : 1 / sum;
    if (row.shares == nullptr) return;
    std::fill_n(row.shares, g.k.tokens, 0 * row.gain);
    if (!is_zero) Scale(scores + row.begin, row.end - row.begin, row.gain, row.shares + row.begin);
  }

  void Scale(const float* x, size_t count, float gain, float* y) const {
    if (count > 0) loops_.reduce_columns(ReduceLoop::kSum, x, y, 1, 0, count, gain);
  }

  void FinishRow(const QueryRow& row, size_t size) const {
    row.gain == 0 ? void(std::fill_n(row.result, size, 0.0F)) : Scale(row.result, size, row.gain, row.result);
  }

  // Calls visit(index of a row, first key, count) for each row and each block of keys that it sees.
  template <typename Visit>
  static void ForEachKeyBlock(std::span<const QueryRow> rows, const float* data, size_t stride, size_t size,
                              const Visit& visit) {
    const size_t end = std::ranges::max(rows, {}, &QueryRow::end).end;
    for (size_t block = std::ranges::min(rows, {}, &QueryRow::begin).begin / kKeysAtOnce * kKeysAtOnce; block < end;
         block += kKeysAtOnce) {
      for (size_t r = 0; r < rows.size(); ++r) {
        // Each row asks for a share of the next block.
        for (size_t t = block + kKeysAtOnce + r; t < std::min(block + 2 * kKeysAtOnce, end); t += rows.size()) {
          for (size_t d = 0; d < size; d += kAlignment / sizeof(float)) __builtin_prefetch(data + t * stride + d);
        }
        const size_t first = std::max(block, rows[r].begin);
        const size_t last = std::min(block + kKeysAtOnce, rows[r].end);
        if (first < last) visit(r, first, last - first);
      }
    }
  }

  void RunHeads(const AttentionGeometry& g, Outputs out, int64_t begin, int64_t end, float* scores) const {
    const auto key_stride = static_cast<size_t>(g.k.token_stride);
    const auto value_stride = static_cast<size_t>(g.v.token_stride);
    const auto key_size = static_cast<size_t>(g.k.size);
    const auto value_size = static_cast<size_t>(g.v.size);
    for (int64_t item = begin, count = 0; item < end; item += count) {
      const int64_t batch = item / g.y.heads;
      const int64_t head = item % g.y.heads;
      count = std::min({g.group - head % g.group, end - item, int64_t{kMostHeadsAtOnce}});
      const float* keys = RowOf(g, AttentionForm::kKeys, g.k.Offset(batch, head / g.group, 0));
      const float* values = RowOf(g, AttentionForm::kValues, g.v.Offset(batch, head / g.group, 0));
      std::array<QueryRow, kMostHeadsAtOnce> storage{};
      const std::span rows(storage.data(), static_cast<size_t>(count));
      for (int64_t query = 0; query < g.y.tokens; ++query) {
        for (size_t r = 0; r < rows.size(); ++r)
          rows[r] = Describe(g, out, batch, head + static_cast<int64_t>(r), query);
        ForEachKeyBlock(rows, keys, key_stride, key_size, [&](size_t r, size_t first, size_t length) {
          loops_.score_keys(rows[r].query, keys + first * key_stride, key_stride, length, key_size, g.scale,
                            scores + r * score_stride_ + first);
        });
        for (size_t r = 0; r < rows.size(); ++r) {
          Softmax(g, rows[r], scores + r * score_stride_);
          std::fill_n(rows[r].result, value_size, 0.0F);
        }
        ForEachKeyBlock(rows, values, value_stride, value_size, [&](size_t r, size_t first, size_t length) {
          loops_.add_values(scores + r * score_stride_ + first, values + first * value_stride, value_stride, length,
                            value_size, rows[r].result);
        });
        for (const QueryRow& row : rows) FinishRow(row, value_size);
      }
    }
  }

  void PackHead(const AttentionGeometry& g, int64_t batch, int64_t key_head, size_t filled, float* keys,
                float* values) const {
    const auto key_size = static_cast<size_t>(g.k.size);
    const auto value_size = static_cast<size_t>(g.v.size);
    for (size_t first = 0; first < filled; first += tiles_.panel) {
      const size_t count = std::min(tiles_.panel, filled - first);
      const size_t width = RoundUp(count, tiles_.lanes);
      if (count < width) std::fill_n(keys, width * key_size, 0.0F);
      for (size_t t = 0; t < count; ++t) {
        const float* key = RowOf(g, AttentionForm::kKeys, g.k.Offset(batch, key_head, static_cast<int64_t>(first + t)));
        for (size_t d = 0; d < key_size; ++d) keys[d * width + t] = key[d] * g.scale;
      }
      keys += width * key_size;
    }
    for (size_t first = 0; first < value_size; first += tiles_.panel) {
      const size_t count = std::min(tiles_.panel, value_size - first);
      const size_t width = RoundUp(count, tiles_.lanes);
      if (count < width) std::fill_n(values, width * filled, 0.0F);
      const float* value = RowOf(g, AttentionForm::kValues, g.v.Offset(batch, key_head, 0)) + first;
      constexpr ptrdiff_t kSize = sizeof(float);
      CopyRows(reinterpret_cast<const std::byte*>(value), static_cast<ptrdiff_t>(g.v.token_stride) * kSize,
               reinterpret_cast<std::byte*>(values), static_cast<ptrdiff_t>(width) * kSize, filled, count * kSize);
      values += width * filled;
    }
  }

  void RunBlocks(const AttentionGeometry& g, Outputs out, int64_t per_head, int64_t begin, int64_t end,
                 float* keys) const {
    constexpr Finish kPlain = {.min = -HUGE_VALF, .max = HUGE_VALF};
    float* values = keys + packed_keys_;
    float* zeros = values + packed_values_;
    float* scores = std::fill_n(zeros, zeros_, 0.0F);
    const auto key_size = static_cast<size_t>(g.k.size);
    const auto value_size = static_cast<size_t>(g.v.size);
    int64_t packed = -1;
    for (int64_t item = begin; item < end; ++item) {
      const int64_t batch = item / per_head / g.y.heads;
      const int64_t head = item / per_head % g.y.heads;
      const auto filled = static_cast<size_t>(g.Filled(batch));
      if (const int64_t needed = item / per_head / g.group; std::exchange(packed, needed) != needed)
        PackHead(g, batch, head / g.group, filled, keys, values);

      const int64_t first = item % per_head * static_cast<int64_t>(block_rows_);
      std::array<QueryRow, kMostBlockRows> storage{};
      const std::span rows(storage.data(), std::min(block_rows_, static_cast<size_t>(g.y.tokens - first)));
      for (size_t r = 0; r < rows.size(); ++r) rows[r] = Describe(g, out, batch, head, first + static_cast<int64_t>(r));
      // The products take whole panels of keys.
      const size_t from = std::ranges::min(rows, {}, &QueryRow::begin).begin / tiles_.panel * tiles_.panel;
      const size_t to = std::ranges::max(rows, {}, &QueryRow::end).end;
      if (from < to) {
        tiles_.gemm({rows[0].query, static_cast<size_t>(g.q.token_stride), keys + from * key_size, key_size, 0,
                     key_size, zeros, scores + from, score_stride_, rows.size(),
                     std::min(RoundUp(to, tiles_.panel), filled) - from, kPlain});
      }
      for (size_t r = 0; r < rows.size(); ++r) {
        float* row = scores + r * score_stride_;
        Softmax(g, rows[r], row);
        std::fill(row + from, row + rows[r].begin, 0.0F);
        std::fill(row + rows[r].end, row + to, 0.0F);
        if (from == to) std::fill_n(rows[r].result, value_size, 0.0F);
      }
      if (from < to) {
        tiles_.gemm({scores + from, score_stride_, values, filled, from, to - from, zeros, rows[0].result,
                     static_cast<size_t>(g.y.token_stride), rows.size(), value_size, kPlain});
      }
      for (const QueryRow& row : rows) FinishRow(row, value_size);
    }
  }

  const Loops& loops_ = BestLoops();
  const Tiles& tiles_ = *loops_.float_tiles;
  AttentionForm form_;
  bool packs_ = false;
  size_t block_rows_ = 0;
  // A thread's scratch holds these many floats, in this order, and then `block_rows_` rows of scores.
  size_t packed_keys_ = 0;
  size_t packed_values_ = 0;
  size_t zeros_ = 0;
  size_t score_stride_ = 0;
  int64_t part_bytes_ = 0;
};

}  // namespace

KernelPtr MakeAttendKernel(const AttentionForm& form) { return std::make_unique<AttendKernel>(form); }

}  // namespace edgeinfer
