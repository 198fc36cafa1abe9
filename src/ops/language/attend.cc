#include "ops/language/attend.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

// Turns the scores of the visible keys into their shares.
void ApplySoftmax(std::span<double> scores, double sink, AttentionForm::Zeros zeros) {
  double top = sink;
  for (const double score : scores) top = score > top || std::isnan(score) ? score : top;
  double total = std::exp(sink - top);
  for (const double score : scores) total += std::exp(score - top);
  const bool is_zero = zeros == AttentionForm::kForEveryNan
                           ? std::isnan(total)
                           : zeros == AttentionForm::kIfNoKeyIsVisible && top == -HUGE_VAL;
  for (double& score : scores) score = is_zero ? 0 : std::exp(score - top) / total;
}

constexpr OpSpec kAttendRows[] = {
    {"edgeinfer.Attend", 1, "TRRrllr>Tt", kFloats, Parse<Attend>},
    {"edgeinfer.CacheWrite", 1, "rRLi>X", kFloats, Parse<CacheWrite>},
    {"edgeinfer.Rotate", 1, "TTT>T", kFloats, Parse<Rotate>},
};

}  // namespace

std::vector<Attribute> AttributesOf(const AttentionForm& form) {
  std::vector<int64_t> taken_heads;
  for (const HeadRange& range : form.taken_heads) taken_heads.insert(taken_heads.end(), {range.first, range.count});
  return {{"scale", form.scale},
          {"softcap", form.softcap},
          {"causal", int64_t{form.causal ? 1 : 0}},
          {"window", form.window},
          {"token_major", form.token_major},
          {"mask_alignment", int64_t{form.mask_alignment}},
          {"zeros", int64_t{form.zeros}},
          {"taken_heads", taken_heads}};
}

Attend::Attend(NodeView& node)
    : form{node.Float("scale"),
           node.Float("softcap"),
           node.Flag("causal"),
           node.Int("window"),
           node.Int("token_major"),
           static_cast<AttentionForm::MaskAlignment>(node.Int("mask_alignment")),
           static_cast<AttentionForm::Zeros>(node.Int("zeros"))} {
  const std::vector<int64_t> taken = node.Ints("taken_heads");
  for (size_t i = 0; i < std::min(taken.size() / 2, form.taken_heads.size()); ++i)
    form.taken_heads[i] = {taken[2 * i], taken[2 * i + 1]};
}

void Attend::Infer(const Operands& in, Results out) const {
  using enum AttentionForm::Input;
  const auto by_head = [&](size_t input, AttentionForm::Layout layout) {
    in.RequireRank(input, "each of the queries, keys and values", 4, 4);
    Dims shape = in[input].shape();
    if ((form.token_major & layout) != 0) std::swap(shape[1], shape[2]);
    const auto [first, count] = form.taken_heads[input];
    if (count == 0 && first == 0) return shape;
    Require(shape[1].is_number() && first >= 0 && count > 0 && first <= shape[1].number() - count,
            "it takes heads that {} lacks", shape);
    shape[1] = count;
    return shape;
  };
  const Dims q = by_head(kQueries, AttentionForm::kOfQueries);
  const Dims k = by_head(kKeys, AttentionForm::kOfKeys);
  const Dims v = by_head(kValues, AttentionForm::kOfValues);
  const bool groups_divide =
      !q[1].is_number() || !k[1].is_number() || (k[1].number() > 0 && q[1].number() % k[1].number() == 0);
  Require(groups_divide && !q[3].DiffersFrom(k[3]) && !k[1].DiffersFrom(v[1]) && !k[2].DiffersFrom(v[2]),
          "by head, the queries {}, keys {} and values {} do not fit together", q, k, v);
  Dims rows = Broadcast(Broadcast({q[0], q[1], q[2]}, {k[0], 1, 1}), {v[0], 1, 1});
  if (in.has(kMask)) {
    in.RequireRank(kMask, "the mask", 1, 4);
    const Dims& mask = in[kMask].shape();
    const bool broadcasts = form.mask_alignment == AttentionForm::kBroadcast;
    if (broadcasts) rows = Broadcast(rows, {mask.begin(), mask.end() - 1});
    in.RequireBroadcastsTo(kMask, "the mask", {rows[0], q[1], rows[2], broadcasts ? k[2] : Dim()});
  }
  for (const size_t input : {kStarts, kLengths}) in.RequireBroadcastsTo(input, "the sequence lengths", {rows[0]});
  in.RequireShape(kSinks, "head_sink", {q[1]});
  const bool token_major = (form.token_major & AttentionForm::kOfResult) != 0;
  out[0].shape = token_major ? Dims{rows[0], rows[2], q[1], v[3]} : Dims{rows[0], q[1], rows[2], v[3]};
  out[1].shape = Dims{rows[0], q[1], rows[2], k[2]};
}

void Attend::Run(Inputs in, Outputs out) const {
  using enum AttentionForm::Input;
  const AttentionGeometry g(form, in, out[0]);
  const Reals queries(in[kQueries]);
  const Reals keys(in[kKeys]);
  const Reals values(in[kValues]);
  std::vector<double> scores(ToSize(g.k.tokens));
  ForEachIndex({g.batches, g.y.heads, g.y.tokens}, [&](const Shape& i, int64_t row) {
    const int64_t key_head = i[1] / g.group;
    const AttentionGeometry::KeyRange visible = g.Visible(i[0], i[2]);
    std::ranges::fill(scores, 0);
    for (int64_t t = visible.begin; t < visible.end; ++t) {
      double score = 0;
      for (int64_t d = 0; d < g.q.size; ++d)
        score += queries[g.q.Offset(i[0], i[1], i[2]) + d] * keys[g.k.Offset(i[0], key_head, t) + d];
      score *= g.scale;
      if (form.softcap > 0) score = form.softcap * std::tanh(score / form.softcap);
      const bool repeats = form.mask_alignment == AttentionForm::kBroadcast && g.mask.size == 1;
      if (in.has(kMask)) score += in[kMask].Real(g.MaskOffset(i[0], i[1], i[2]) + (repeats ? 0 : t));
      scores[ToSize(t)] = score;
    }
    ApplySoftmax(std::span(scores).subspan(ToSize(visible.begin), ToSize(visible.end - visible.begin)),
                 in.has(kSinks) ? in[kSinks].Real(i[1]) : -HUGE_VAL, form.zeros);
    for (int64_t t = 0; out.has(1) && t < g.k.tokens; ++t) out[1].SetReal(row * g.k.tokens + t, scores[ToSize(t)]);
    for (int64_t d = 0; d < g.v.size; ++d) {
      double sum = 0;
      for (int64_t t = visible.begin; t < visible.end; ++t)
        sum += scores[ToSize(t)] * values[g.v.Offset(i[0], key_head, t) + d];
      out[0].SetReal(g.y.Offset(i[0], i[1], i[2]) + d, sum);
    }
  });
}

DType CacheWrite::OutputType(size_t /*output*/, const Operands& in) const {
  return in[in.has(kPast) ? kPast : kFresh].dtype();
}

void CacheWrite::Infer(const Operands& in, Results out) const {
  in.RequireRank(kFresh, "each of the keys and values", 4, 4);
  Dims shape = in[kFresh].shape();
  in.RequireShape(kPast, "the past", {shape[0], shape[1], Dim(), shape[3]});
  in.RequireBroadcastsTo(kStarts, "the sequence lengths", {shape[0]});
  in.RequireScalar(kTotal, "total_sequence_length");
  shape[2] = in.has(kPast) ? in[kPast].dim(2) : 0;
  if (in.has(kTotal)) {
    const std::optional<IntList> total = in[kTotal].Ints();
    shape[2] = total && shape[2].is_number() ? std::max((*total)[0], shape[2].number()) : Dim();
  }
  out[0].shape = shape;
}

void CacheWrite::Run(Inputs in, Outputs out) const {
  WriteToCache(in.has(kPast) ? &in[kPast] : nullptr, in[kFresh].ConvertedTo(out[0].dtype()), in[kStarts], out[0]);
}

Rotate::Rotate(NodeView& node)
    : interleaved(node.Flag("interleaved")), angle_per_element(node.Flag("angle_per_element")) {}

void Rotate::Infer(const Operands& in, Results out) const {
  in.RequireRank(0, "the input", 4, 4);
  in.RequireRank(1, "the cosines", 1, 4);
  in.RequireShape(2, "the sines", in[1].shape());
  const Dims& angles = in[1].shape();
  Require(!(angles.back() * (angle_per_element ? 1 : 2) - in[0].dim(3)).IsAtLeast(1),
          "cosines {} are too wide for heads of size {}", angles, in[0].dim(3));
  Dims shape = Broadcast({in[0].dim(0), in[0].dim(1), in[0].dim(2)}, {angles.begin(), angles.end() - 1});
  shape.push_back(in[0].dim(3));
  out[0].shape = shape;
}

void Rotate::Run(Inputs in, Outputs out) const {
  const int64_t half = in[1].shape().back() / (angle_per_element ? 2 : 1);
  const BroadcastIndex data_index(in[0].shape(), 4);
  const BroadcastIndex angle_index(in[1].shape(), 4);
  ForEachIndex(out[0].shape(), [&](const Shape& index, int64_t flat) {
    const int64_t d = index[3];
    if (d >= 2 * half) return out[0].SetElement(flat, in[0], data_index(index));
    const bool is_first = interleaved ? d % 2 == 0 : d < half;
    const int64_t partner = (interleaved ? 1 : half) * (is_first ? 1 : -1);
    const int64_t angle = angle_index({index[0], index[1], index[2], 0}) + (angle_per_element ? d
                                                                            : interleaved     ? d / 2
                                                                                              : d % half);
    const double turned = in[0].Real(data_index(index) + partner) * in[2].Real(angle);
    out[0].SetReal(flat, in[0].Real(data_index(index)) * in[1].Real(angle) + (is_first ? -turned : turned));
  });
}

OpGroup AttendOps() { return kAttendRows; }

}  // namespace edgeinfer
