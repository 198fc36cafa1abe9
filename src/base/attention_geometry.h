// What every form of attention comes down to, for the operator edgeinfer.Attend and its kernel.
#pragma once

#include <array>
#include <cstdint>

#include "base/tensor.h"

namespace edgeinfer {

struct HeadRange {
  int64_t first = 0;
  int64_t count = 0;  // 0 for all.
};

struct AttentionForm {
  // Queries, keys and values are [batch, heads, tokens, size]. Several query heads may share a key head.
  // The mask is added to the scores, and broadcasts to [batch, heads, queries, keys].
  // Per batch item, `kStarts` is the position of the first query among the keys, and `kLengths` the number of keys
  // that are filled in. Per head, `kSinks` is one more score, which has no value.
  enum Input { kQueries, kKeys, kValues, kMask, kStarts, kLengths, kSinks };
  // Bits of `token_major`, for a tensor that is [batch, tokens, heads, size] instead.
  enum Layout { kOfQueries = 1, kOfKeys = 2, kOfValues = 4, kOfResult = 8 };
  // Which key a column of the mask is for.
  enum MaskAlignment {
    kBroadcast,
    kFromFirstKey,  // A mask that is too short hides the rest.
    kFromLastKey,   // Its last column is for the last key that is filled in.
  };
  // When the softmax gives zeros instead of NaN.
  enum Zeros { kNever, kIfNoKeyIsVisible, kForEveryNan };

  float scale = 0;    // 0 for 1 / sqrt(size).
  float softcap = 0;  // Applies before the mask.
  bool causal = false;
  int64_t window = 0;  // If positive, a causal query sees only this many keys, its own included.
  int64_t token_major = 0;
  MaskAlignment mask_alignment = kBroadcast;
  Zeros zeros = kNever;
  std::array<HeadRange, 3> taken_heads{};  // Of the queries, keys and values, which may then be one tensor.
};

// Where the rows of one operand lie, in elements. A stride is 0 along an axis that is broadcast.
struct HeadRows {
  HeadRows() = default;
  HeadRows(const Shape& shape, bool token_major, HeadRange taken = {});

  int64_t Offset(int64_t batch, int64_t head, int64_t token) const {
    return start + batch * batch_stride + head * head_stride + token * token_stride;
  }

  int64_t heads = 0;
  int64_t tokens = 0;
  int64_t size = 0;
  int64_t start = 0;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t token_stride = 0;
};

// It refers to the inputs, whose data only Filled(), Visible() and MaskOffset() read.
struct AttentionGeometry {
  struct KeyRange {
    int64_t begin;
    int64_t end;
  };

  AttentionGeometry(const AttentionForm& attention, Inputs inputs, const Tensor& result);

  int64_t Filled(int64_t batch) const;
  // Before the mask is added.
  KeyRange Visible(int64_t batch, int64_t query) const;
  // Of the mask's element for key 0, which lies outside the mask if that key is not visible.
  int64_t MaskOffset(int64_t batch, int64_t head, int64_t query) const;

  const AttentionForm& form;
  Inputs in;
  HeadRows q;
  HeadRows k;
  HeadRows v;
  HeadRows y;
  HeadRows mask;
  int64_t batches;
  int64_t group;  // Query heads per key head.
  float scale;
};

// For edgeinfer.CacheWrite: `present` becomes the rows of `past` before each batch item's start, then `fresh`, then
// zeros. All are [batch, heads, tokens, size], of one type. If `present` lies on `past`, only `fresh` is written.
void WriteToCache(const Tensor* past, const Tensor& fresh, const Tensor& starts, Tensor& present);

}  // namespace edgeinfer
