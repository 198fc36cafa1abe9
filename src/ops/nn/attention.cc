#include "ops/nn/attention.h"

#include <algorithm>
#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size].
Dims ByHead(const Dims& shape, int64_t heads) {
  if (shape.size() == 4) return shape;
  Require(heads > 0 && (!shape[2].is_number() || shape[2].number() % heads == 0),
          "an input of shape {} needs a head count that divides its last axis", shape);
  return {shape[0], heads, shape[1], ExactQuotient(shape[2], heads)};
}

struct Heads {
  Heads(const Tensor& t, int64_t heads_if_packed)
      : tensor(t),
        packed(t.rank() == 3),
        heads(packed ? heads_if_packed : t.dim(1)),
        length(t.dim(packed ? 1 : 2)),
        size(t.shape().back() / (packed ? heads : 1)) {}

  int64_t Row(int64_t batch, int64_t head, int64_t position) const {
    return (packed ? (batch * length + position) * heads + head : (batch * heads + head) * length + position) * size;
  }

  const Tensor& tensor;
  bool packed;
  int64_t heads;
  int64_t length;
  int64_t size;
};

// Keys or values: the past ones, then the new ones.
struct History {
  History(Inputs in, size_t now, size_t before, int64_t heads)
      : fresh(in[now], heads),
        past(in.has(before) ? in[before] : in[now], heads),
        past_length(in.has(before) ? past.length : 0) {}

  int64_t length() const { return past_length + fresh.length; }
  double At(int64_t batch, int64_t head, int64_t position, int64_t k) const {
    const Heads& part = position < past_length ? past : fresh;
    return Reals(part.tensor)[part.Row(batch, head, position < past_length ? position : position - past_length) + k];
  }
  void CopyTo(Tensor& present) const {
    ForEachIndex(present.shape(),
                 [&](const Shape& i, int64_t flat) { present.SetReal(flat, At(i[0], i[1], i[2], i[3])); });
  }

  Heads fresh;
  Heads past;
  int64_t past_length;
};

// What is added to the score at [batch, head, query, key]. A mask shorter than the keys hides the rest.
double MaskBias(const Tensor& mask, const Shape& index) {
  if (mask.rank() > 0 && index.back() >= mask.shape().back()) return -HUGE_VAL;
  const double value = mask.Real(BroadcastIndex(mask.shape(), 4)(index));
  return mask.dtype() != DType::kBool ? value : value != 0 ? 0 : -HUGE_VAL;
}

// Inputs: data, cosines, sines, positions.
struct RotaryEmbedding : Operator {
  explicit RotaryEmbedding(NodeView& node)
      : interleaved(node.Flag("interleaved")),
        heads(node.Int("num_heads", 0)),
        rotated(node.Int("rotary_embedding_dim", 0)) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 3, 4);
    const Dims x = ByHead(in[0].shape(), heads);
    Require(rotated >= 0 && !(rotated - x[3]).IsAtLeast(1), "rotary_embedding_dim {} does not fit heads of size {}",
            rotated, x[3]);
    const Dim width = rotated > 0 ? rotated : x[3];
    const Dim half = width.is_number() ? width.number() / 2 : Dim();
    in.RequireShape(1, "cos_cache", in.has(3) ? Dims{Dim(), half} : Dims{x[0], x[2], half});
    in.RequireShape(2, "sin_cache", in[1].shape());
    in.RequireBroadcastsTo(3, "position_ids", {x[0], x[2]});
    out[0].shape = in[0].shape();
  }

  void Run(Inputs in, Outputs out) const override {
    const Heads x(in[0], heads);
    const int64_t half = in[1].shape().back();
    out[0].CopyFrom(in[0]);
    ForEachIndex({in[0].dim(0), x.length, x.heads, half}, [&](const Shape& i, int64_t /*flat*/) {
      const int64_t token = in.has(3) ? CheckedIndex(in[3].Integer(BroadcastIndex(in[3].shape(), 2)(i)), in[1].dim(0))
                                      : i[0] * x.length + i[1];
      const double cosine = in[1].Real(token * half + i[3]);
      const double sine = in[2].Real(token * half + i[3]);
      const int64_t first = x.Row(i[0], i[2], i[1]) + (interleaved ? 2 * i[3] : i[3]);
      const int64_t second = first + (interleaved ? 1 : half);
      out[0].SetReal(first, cosine * in[0].Real(first) - sine * in[0].Real(second));
      out[0].SetReal(second, sine * in[0].Real(first) + cosine * in[0].Real(second));
    });
  }

  bool interleaved;
  int64_t heads;
  int64_t rotated;
};

constexpr OpSpec kAttentionRows[] = {
    {"Attention", 23, "TTUatul>Ttut", kFloats, Parse<Attention>, 0, kFloats},
    {"RotaryEmbedding", 23, "TTTl>T", kFloats, Parse<RotaryEmbedding>},
};

}  // namespace

Attention::Attention(NodeView& node)
    : causal(node.Flag("is_causal")),
      query_heads(node.Int("q_num_heads", 0)),
      key_heads(node.Int("kv_num_heads", 0)),
      reported_stage(node.Int("qk_matmul_output_mode", 0)),
      softcap(node.Float("softcap", 0.0F)),
      left_window(node.Int("left_window_size", -1)),
      right_window(node.Int("right_window_size", -1)) {
  if (node.Has("scale")) scale = node.Float("scale");
  node.Ignore({"softmax_precision"});
  Require(node.has_input(kPastKey) == node.has_input(kPastValue), "past_key and past_value come together");
}

void Attention::Infer(const Operands& in, Results out) const {
  in.RequireRank(kQuery, "Q", 3, 4);
  for (const Input input : {kKey, kValue})
    in.RequireRank(input, "each of K and V", in[kQuery].rank(), in[kQuery].rank());
  const Dims q = ByHead(in[kQuery].shape(), query_heads);
  const Dims k = ByHead(in[kKey].shape(), key_heads);
  const Dims v = ByHead(in[kValue].shape(), key_heads);
  const bool groups_divide =
      !q[1].is_number() || !k[1].is_number() || (k[1].number() > 0 && q[1].number() % k[1].number() == 0);
  Require(groups_divide && !q[0].DiffersFrom(k[0]) && !q[3].DiffersFrom(k[3]) && !k[0].DiffersFrom(v[0]) &&
              !k[1].DiffersFrom(v[1]) && !k[2].DiffersFrom(v[2]),
          "by head, Q {}, K {} and V {} do not fit together", q, k, v);
  in.RequireShape(kPastKey, "past_key", {k[0], k[1], Dim(), k[3]});
  const Dim past = in.has(kPastKey) ? in[kPastKey].dim(2) : 0;
  in.RequireShape(kPastValue, "past_value", {v[0], v[1], past, v[3]});
  in.RequireBroadcastsTo(kMask, "attn_mask", {q[0], q[1], q[2], Dim()});
  in.RequireShape(kValidKeys, "nonpad_kv_seqlen", {q[0]});
  out[0].shape = in[kQuery].rank() == 3 ? Dims{q[0], q[2], q[1] * v[3]} : Dims{q[0], q[1], q[2], v[3]};
  out[1].shape = Dims{k[0], k[1], past + k[2], k[3]};
  out[2].shape = Dims{v[0], v[1], past + k[2], v[3]};
  out[3].shape = Dims{q[0], q[1], q[2], past + k[2]};
}

void Attention::RunWith(Inputs in, Outputs out, std::vector<double>& scores) const {
  const Heads q(in[kQuery], query_heads);
  const Heads y(out[0], query_heads);
  const History keys(in, kKey, kPastKey, key_heads);
  const History values(in, kValue, kPastValue, key_heads);
  if (out.has(1)) keys.CopyTo(out[1]);
  if (out.has(2)) values.CopyTo(out[2]);
  const double factor = scale ? *scale : 1 / std::sqrt(static_cast<double>(q.size));
  scores.resize(ToSize(keys.length()));
  ForEachIndex({in[kQuery].dim(0), q.heads, q.length}, [&](const Shape& i, int64_t row) {
    const int64_t group = i[1] / (q.heads / keys.fresh.heads);
    const auto stage = [&](int64_t number, const auto& update) {
      for (int64_t t = 0; t < keys.length(); ++t) {
        double& score = scores[static_cast<size_t>(t)];
        score = update(score, t);
        if (number == reported_stage && out.has(3)) out[3].SetReal(row * keys.length() + t, score);
      }
    };
    stage(0, [&](double /*old*/, int64_t t) {
      double sum = 0;
      for (int64_t k = 0; k < q.size; ++k)
        sum += Reals(q.tensor)[q.Row(i[0], i[1], i[2]) + k] * keys.At(i[0], group, t, k);
      return sum * factor;
    });
    // A cache of fixed size is filled up to here, and the queries are its last entries.
    const int64_t filled =
        in.has(kValidKeys) ? std::clamp<int64_t>(in[kValidKeys].Integer(i[0]), 0, keys.length()) : keys.length();
    const int64_t first_query = in.has(kValidKeys) && !in.has(kPastKey) ? filled - q.length : keys.past_length;
    const auto bias = [&](int64_t t) {
      const int64_t ahead = t - first_query - i[2];
      if (t >= filled || (causal && ahead > 0)) return -HUGE_VAL;
      if ((left_window >= 0 && -ahead > left_window) || (right_window >= 0 && ahead > right_window)) return -HUGE_VAL;
      return in.has(kMask) ? MaskBias(in[kMask], {i[0], i[1], i[2], t}) : 0;
    };
    stage(1, [&](double score, int64_t /*t*/) { return softcap > 0 ? softcap * std::tanh(score / softcap) : score; });
    stage(2, [&](double score, int64_t t) { return bias(t) == -HUGE_VAL ? -HUGE_VAL : score + bias(t); });
    double top = -HUGE_VAL;
    for (const double score : scores) top = score > top || std::isnan(score) ? score : top;
    const bool sees_a_key = top != -HUGE_VAL;
    double total = 0;
    for (const double score : scores) total += std::exp(score - top);
    stage(3, [&](double score, int64_t /*t*/) { return sees_a_key ? std::exp(score - top) / total : 0; });
    for (int64_t k = 0; k < y.size; ++k) {
      double sum = 0;
      for (int64_t t = 0; sees_a_key && t < filled; ++t)
        sum += scores[static_cast<size_t>(t)] * values.At(i[0], group, t, k);
      out[0].SetReal(y.Row(i[0], i[1], i[2]) + k, sum);
    }
  });
}

OpGroup AttentionOps() { return kAttentionRows; }

}  // namespace edgeinfer
