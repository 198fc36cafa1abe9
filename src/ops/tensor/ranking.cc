// Operators that pick the best few: TopK and NonMaxSuppression.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/memory.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// The better of two has the lower key, or else comes first in the input.
struct Ranked {
  uint64_t key;
  int64_t position;

  bool operator<(const Ranked& other) const { return key != other.key ? key < other.key : position < other.position; }
};

void KeepBest(std::vector<Ranked>& list, size_t count) {
  if (list.size() <= count) return;
  std::nth_element(list.begin(), list.begin() + static_cast<ptrdiff_t>(count) - 1, list.end());
  list.resize(count);
}

struct TopK : OperatorWith<std::vector<Ranked>> {
  explicit TopK(NodeView& node)
      : axis(node.Int("axis", -1)),
        largest(node.Flag("largest", true)),
        legacy_k(node.has_input(1) ? 0 : node.Int("k")) {
    node.Ignore({"sorted"});
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireScalar(1, "K");
    Dims shape = in[0].shape();
    Dim& size = shape[NormalizeAxis(axis, shape.size())];
    const Dim k = in.has(1) ? in[1].Elements().value_or(Dims(1))[0] : legacy_k;
    Require(!(k - size).IsAtLeast(1), "K is {}, but the axis has only {} elements", k, size);
    size = k;
    out[0].shape = out[1].shape = shape;
  }

  void RunWith(Inputs in, Outputs out, std::vector<Ranked>& best) const override {
    const size_t along = NormalizeAxis(axis, in[0].rank());
    const AxisSplit split = SplitAround(in[0].shape(), along, along + 1);
    const int64_t k = out[0].dim(along);
    const int64_t room = std::min(2 * k + kFewKept, split.extent + 1);
    if (best.capacity() < ToSize(room)) RequireMachineCanHold(CheckedMul(room, sizeof(Ranked)));
    best.reserve(ToSize(room));
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (int64_t inner = 0; inner < split.inner; ++inner) {
        const int64_t first = outer * split.extent * split.inner + inner;
        split.extent <= kShortAxis ? RankAll(in[0], first, split, best)
                                   : Select(in[0], first, split, static_cast<size_t>(k), best);
        int64_t next = outer * k * split.inner + inner;
        for (const Ranked& chosen : std::span(best).first(static_cast<size_t>(k))) {
          CopyElements(out[0], next, in[0], first + chosen.position * split.inner, 1);
          out[1].data<int64_t>()[next] = chosen.position;
          next += split.inner;
        }
      }
    }
  }

  // Counts each element's betters, which takes no branch that could be mispredicted.
  void RankAll(const Tensor& x, int64_t first, const AxisSplit& split, std::vector<Ranked>& best) const {
    const OrderKeys keys(x);
    const auto count = static_cast<size_t>(split.extent);
    std::array<uint64_t, kShortAxis> listed{};
    std::array<uint8_t, kShortAxis> betters{};
    for (size_t i = 0; i < count; ++i) {
      listed[i] = keys[first + static_cast<int64_t>(i) * split.inner] ^ (largest ? ~uint64_t{0} : 0);
      uint8_t own = 0;
      for (size_t j = 0; j < i; ++j) {
        const uint8_t wins = listed[i] < listed[j] ? 1 : 0;
        betters[j] += wins;
        own += 1 - wins;
      }
      betters[i] = own;
    }
    best.resize(count);
    for (size_t i = 0; i < count; ++i) best[betters[i]] = {listed[i], static_cast<int64_t>(i)};
  }

  // Most elements are worse than the k-th best so far, and cost only one comparison. The others are inserted in order
  // if k is small; otherwise they pile up, and the pile is cut back to k now and then.
  void Select(const Tensor& x, int64_t first, const AxisSplit& split, size_t k, std::vector<Ranked>& best) const {
    const Reals values(x);
    const OrderKeys keys(x);
    const double sign = largest ? 1 : -1;
    const uint64_t flip = largest ? ~uint64_t{0} : 0;
    const bool inserts = k <= kFewKept;
    const int64_t step = split.inner;
    const float* floats = x.dtype() == DType::kFloat32 ? x.data<float>() + first : nullptr;
    double bar = -HUGE_VAL;
    best.clear();
    for (int64_t position = 0, end = split.extent; position < end; ++position) {
      if (floats != nullptr) position = SkipWorse(floats, step, position, end, static_cast<float>(sign * bar));
      if (position == end || sign * values[first + position * step] < bar) continue;
      const Ranked entry = {keys[first + position * step] ^ flip, position};
      if (inserts && best.size() == k && !(entry < best.back())) continue;
      if (!inserts || best.size() < k) best.push_back(entry);
      if (inserts) {
        size_t place = best.size() - 1;
        for (; place > 0 && entry.key < best[place - 1].key; --place) best[place] = best[place - 1];
        best[place] = entry;
      }
      if (best.size() < (inserts ? k : 2 * k)) continue;
      KeepBest(best, k);
      bar = sign * values[first + best.back().position * step];
    }
    KeepBest(best, k);
    if (!inserts) std::sort(best.begin(), best.end());
  }

  int64_t SkipWorse(const float* x, int64_t step, int64_t position, int64_t end, float bar) const {
    if (largest) {
      while (position < end && x[position * step] < bar) ++position;
    } else {
      while (position < end && x[position * step] > bar) ++position;
    }
    return position;
  }

  static constexpr int64_t kShortAxis = 12;
  static constexpr int64_t kFewKept = 32;
  int64_t axis;
  bool largest;
  int64_t legacy_k;
};

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  float area() const { return (bottom - top) * (right - left); }
  float SharedArea(const Box& other) const {
    return std::max(0.0F, std::min(bottom, other.bottom) - std::max(top, other.top)) *
           std::max(0.0F, std::min(right, other.right) - std::max(left, other.left));
  }
  // Intersection over union.
  float Overlap(const Box& other) const {
    const float shared = SharedArea(other);
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

// In blocks, so that a box is compared with several at once.
class KeptBoxes {
 public:
  size_t size() const { return size_; }
  void Clear() {
    blocks_.clear();
    size_ = 0;
  }

  void Add(const Box& box) {
    if (size_ % kBlock == 0) blocks_.emplace_back();
    const size_t i = size_++ % kBlock;
    Block& block = blocks_.back();
    block.tops[i] = box.top;
    block.lefts[i] = box.left;
    block.bottoms[i] = box.bottom;
    block.rights[i] = box.right;
  }

  bool Suppress(const Box box, double most_overlap) const {
    if (most_overlap < 0) return size_ > 0;
    // A union is no smaller than the box, so a smaller intersection needs no division. The margin is for rounding.
    const float least_shared = 0.99F * static_cast<float>(most_overlap) * box.area();
    for (const Block& block : blocks_) {
      if (!block.SharesMore(box, least_shared)) continue;
      for (size_t i = 0; i < kBlock; ++i) {
        if (box.SharedArea(block[i]) > least_shared && box.Overlap(block[i]) > most_overlap) return true;
      }
    }
    return false;
  }

 private:
  static constexpr size_t kBlock = 4;
  using Lanes = float __attribute__((vector_size(kBlock * sizeof(float))));
  // Unused places hold empty boxes.
  struct Block {
    Lanes tops{};
    Lanes lefts{};
    Lanes bottoms{};
    Lanes rights{};

    Box operator[](size_t i) const { return {tops[i], lefts[i], bottoms[i], rights[i]}; }

    bool SharesMore(const Box& box, float area) const {
      const auto higher = [](Lanes a, float b) { return a > b ? a : b; };
      const auto lower = [](Lanes a, float b) { return a < b ? a : b; };
      const Lanes height = higher(lower(bottoms, box.bottom) - higher(tops, box.top), 0);
      const auto more = height * (lower(rights, box.right) - higher(lefts, box.left)) > area;
      const auto halves = std::bit_cast<std::array<uint64_t, 2>>(more);
      return (halves[0] | halves[1]) != 0;
    }
  };

  std::vector<Block> blocks_;
  size_t size_ = 0;
};

struct SuppressionLists {
  std::vector<Ranked> candidates;
  KeptBoxes kept;
  std::vector<int64_t> selected;
};

struct NonMaxSuppression : OperatorWith<SuppressionLists> {
  explicit NonMaxSuppression(NodeView& node) : centered(node.Flag("center_point_box")) {}

  void Infer(const Operands& in, Results out) const override {
    out[0].shape = Dims{Dim(), 3};
    in.RequireRank(1, "scores", 3, 3);
    in.RequireShape(0, "boxes", {in[1].dim(0), in[1].dim(2), 4});
  }

  Box ReadBox(const float* v) const {
    if (centered) return {v[0] - v[2] / 2, v[1] - v[3] / 2, v[0] + v[2] / 2, v[1] + v[3] / 2};
    return {std::min(v[0], v[2]), std::min(v[1], v[3]), std::max(v[0], v[2]), std::max(v[1], v[3])};
  }

  void RunWith(Inputs in, Outputs out, SuppressionLists& lists) const override {
    const auto given = [&](size_t i) { return in.has(i) && in[i].count() > 0; };
    const int64_t count = in[1].dim(2);
    const auto most = static_cast<size_t>(std::clamp<int64_t>(given(2) ? in[2].Integer(0) : 0, 0, count));
    const double most_overlap = given(3) ? in[3].Real(0) : 0;
    const float least_score = given(4) ? *in[4].data<float>() : -HUGE_VALF;
    std::vector<Ranked>& candidates = lists.candidates;
    lists.selected.clear();
    ForEachIndex({in[1].dim(0), in[1].dim(1)}, [&](const Shape& index, int64_t list) {
      const float* scores = in[1].data<float>() + list * count;
      candidates.clear();
      lists.kept.Clear();
      for (const float* score = scores; score != scores + count; ++score) {
        if (*score > least_score) candidates.push_back({~OrderKeys::Of(*score), score - scores});
      }
      // Often the first few suffice, so they are sorted in ever larger batches.
      auto sorted_end = candidates.begin();
      for (auto next = sorted_end; next != candidates.end() && lists.kept.size() < most; ++next) {
        if (next == sorted_end) {
          sorted_end +=
              std::min(2 * (static_cast<ptrdiff_t>(most) + (next - candidates.begin())), candidates.end() - next);
          std::nth_element(next, sorted_end, candidates.end());
          std::sort(next, sorted_end);
        }
        const Box box = ReadBox(in[0].data<float>() + (index[0] * count + next->position) * 4);
        if (lists.kept.Suppress(box, most_overlap)) continue;
        lists.kept.Add(box);
        lists.selected.insert(lists.selected.end(), {index[0], index[1], next->position});
      }
    });
    out[0] = Tensor::FromInts(lists.selected).Reshaped({std::ssize(lists.selected) / 3, 3});
  }

  bool centered;
};

constexpr OpSpec kRankingRows[] = {
    {"NonMaxSuppression", 10, "TTltt>L", {DType::kFloat32}, Parse<NonMaxSuppression>, kSizesOutputs},
    {"TopK", 1, "Tl>TL", kNumbers, Parse<TopK>},
};

}  // namespace

OpGroup RankingOps() { return kRankingRows; }

}  // namespace edgeinfer
