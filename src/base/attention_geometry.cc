#include "base/attention_geometry.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/checked.h"

namespace edgeinfer {
namespace {

int64_t OfBatchItem(const Tensor& list, int64_t batch) { return list.Integer(list.count() == 1 ? 0 : batch); }

Shape WithFourAxes(const Shape& shape) {
  Shape padded(4 - shape.size(), 1);
  for (const int64_t size : shape) padded.push_back(size);
  return padded;
}

}  // namespace

HeadRows::HeadRows(const Shape& shape, bool token_major, HeadRange taken)
    : heads(taken.count > 0 ? taken.count : shape[token_major ? 2 : 1]),
      tokens(shape[token_major ? 1 : 2]),
      size(shape[3]) {
  const Shape strides = BroadcastStrides(shape, 4);
  batch_stride = strides[0];
  head_stride = strides[token_major ? 2 : 1];
  token_stride = strides[token_major ? 1 : 2];
  start = taken.first * head_stride;
}

AttentionGeometry::AttentionGeometry(const AttentionForm& attention, Inputs inputs, const Tensor& result)
    : form(attention),
      in(inputs),
      q(in[AttentionForm::kQueries].shape(), (form.token_major & AttentionForm::kOfQueries) != 0, form.taken_heads[0]),
      k(in[AttentionForm::kKeys].shape(), (form.token_major & AttentionForm::kOfKeys) != 0, form.taken_heads[1]),
      v(in[AttentionForm::kValues].shape(), (form.token_major & AttentionForm::kOfValues) != 0, form.taken_heads[2]),
      y(result.shape(), (form.token_major & AttentionForm::kOfResult) != 0),
      batches(result.dim(0)),
      group(q.heads / k.heads),
      scale(form.scale != 0 ? form.scale : 1 / std::sqrt(static_cast<float>(q.size))) {
  if (in.has(AttentionForm::kMask)) mask = {WithFourAxes(in[AttentionForm::kMask].shape()), /*token_major=*/false};
}

int64_t AttentionGeometry::Filled(int64_t batch) const {
  if (!in.has(AttentionForm::kLengths)) return k.tokens;
  return std::clamp<int64_t>(OfBatchItem(in[AttentionForm::kLengths], batch), 0, k.tokens);
}

AttentionGeometry::KeyRange AttentionGeometry::Visible(int64_t batch, int64_t query) const {
  KeyRange range = {0, Filled(batch)};
  if (in.has(AttentionForm::kMask)) {
    if (form.mask_alignment == AttentionForm::kFromFirstKey) range.end = std::min(range.end, mask.size);
    if (form.mask_alignment == AttentionForm::kFromLastKey) range.begin = std::max<int64_t>(range.end - mask.size, 0);
  }
  if (form.causal) {
    const int64_t start = in.has(AttentionForm::kStarts) ? OfBatchItem(in[AttentionForm::kStarts], batch) : 0;
    const int64_t after = std::max<int64_t>(std::clamp(start, -y.tokens, k.tokens) + query + 1, 0);
    range.end = std::min(range.end, after);
    if (form.window > 0) range.begin = std::max(range.begin, after - form.window);
  }
  return {std::min(range.begin, range.end), range.end};
}

int64_t AttentionGeometry::MaskOffset(int64_t batch, int64_t head, int64_t query) const {
  const bool from_last = form.mask_alignment == AttentionForm::kFromLastKey;
  return mask.Offset(batch, head, query) + (from_last ? mask.size - Filled(batch) : 0);
}

void WriteToCache(const Tensor* past, const Tensor& fresh, const Tensor& starts, Tensor& present) {
  const int64_t row = present.dim(3) * static_cast<int64_t>(present.element_size());
  const int64_t capacity = present.dim(2);
  const int64_t before = past != nullptr ? past->dim(2) : 0;
  const int64_t count = fresh.dim(2);
  const bool in_place = past != nullptr && past->bytes() == present.bytes();
  for (int64_t head = 0; head < present.dim(0) * present.dim(1); ++head) {
    const int64_t start = OfBatchItem(starts, head / present.dim(1));
    Require(start >= 0 && start <= before && count <= capacity - start,
            "{} new tokens after {} earlier ones do not fit a past of {} and a total of {}; check the attention mask "
            "and the sequence lengths",
            count, start, before, capacity);
    std::byte* to = present.bytes() + head * capacity * row;
    if (count > 0) std::memmove(to + start * row, fresh.bytes() + head * count * row, ToSize(count * row));
    if (in_place) continue;
    if (past != nullptr && start > 0) std::memcpy(to, past->bytes() + head * before * row, ToSize(start * row));
    std::memset(to + (start + count) * row, 0, ToSize((capacity - start - count) * row));
  }
}

}  // namespace edgeinfer
