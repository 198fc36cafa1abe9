// ONNX Runtime's attention operators, as edgeinfer.Attend with standard operators around it. That is for running
// only: a saved model keeps them. What depends only on masks and lengths is the same in every layer, and is merged.
#include <utility>

#include "ops/language/attend.h"
#include "transforms/contrib/expansions.h"

namespace edgeinfer {
namespace {

using IntVector = std::vector<int64_t>;

constexpr std::string_view kOnlyForRuns = "it has no standard form";
constexpr std::string_view kSharedBuffer = "its past and present share a buffer; export it without that option";
constexpr std::string_view kGivesScores = "it also gives its scores";

// Adds nodes in one opset, whatever the model's.
class Speller {
 public:
  explicit Speller(Rewrite& rewrite) : r_(rewrite) {}

  Node& AddNode(const char* type, const std::vector<Value*>& inputs, std::vector<Attribute> attributes,
                size_t outputs) {
    constexpr int64_t kOpset = 23;
    Node& node = r_.AddNode(type, inputs, outputs);
    node.opset = std::max(r_.purpose() == Purpose::kSave ? r_.opset() : 0, kOpset);
    node.attributes = std::move(attributes);
    return node;
  }
  Value* Add(const char* type, const std::vector<Value*>& inputs, std::vector<Attribute> attributes = {}) {
    return AddNode(type, inputs, std::move(attributes), 1).output();
  }

  Value* Ints(const IntVector& values) { return &r_.AddInts(values); }
  Value* Int(int64_t value) { return &r_.AddScalar(DType::kInt64, static_cast<double>(value)); }
  Value* Cast(Value* x, DType to) { return Add("Cast", {x}, {{"to", int64_t{static_cast<int>(to)}}}); }
  Value* Size(Value* x, int64_t axis) { return Add("Gather", {Add("Shape", {x}), Int(axis)}); }
  Value* Range(Value* count) { return Add("Range", {Int(0), count, Int(1)}); }
  Value* Unsqueeze(Value* x, const IntVector& axes) { return Add("Unsqueeze", {x, Ints(axes)}); }
  Value* Concat(Value* a, Value* b, int64_t axis) { return Add("Concat", {a, b}, {{"axis", axis}}); }
  Value* SwapTokensAndHeads(Value* x) { return Add("Transpose", {x}, {{"perm", IntVector{0, 2, 1, 3}}}); }
  Value* InHeads(Value* x, int64_t heads) { return Add("Reshape", {x, Ints({0, 0, heads, -1})}); }
  Value* Joined(Value* heads) { return Add("Reshape", {heads, Ints({0, 0, -1})}); }
  std::vector<Value*> Split(Value* x, int64_t axis, const IntVector& sizes) {
    return AddNode("Split", {x, Ints(sizes)}, {{"axis", axis}}, sizes.size()).outputs();
  }
  Value* Real(DType dtype, double value) { return &r_.AddScalar(dtype, value); }

 private:
  Rewrite& r_;
};

bool IsRead(const Node& node, size_t output) {
  return node.output(output) != nullptr && !node.output(output)->uses().empty();
}

size_t RankOf(const Value* value) { return value != nullptr ? value->type.rank().value_or(0) : 0; }

std::optional<int64_t> LastSizeOf(const Value* value) {
  if (RankOf(value) == 0 || !value->type.shape->back().is_number()) return std::nullopt;
  return value->type.shape->back().number();
}

// What Attention, QAttention and MultiHeadAttention have in common.
struct MultiHead {
  explicit MultiHead(NodeView& node, DType real)
      : dtype(real), heads(node.Positive("num_heads")), filter(node.Float("mask_filter_value", -10000.0F)) {
    form.scale = node.Float("scale", 0.0F);
    form.causal = node.Flag("unidirectional");
    form.token_major = AttentionForm::kOfQueries | AttentionForm::kOfResult;
  }

  // A mask of rank 1 lists each batch item's end, and may then list each one's start. Others hold a 1 for each key
  // that is seen.
  Value* AddPaddingBias(Speller& s, Value* queries, Value* key_count) const {
    Value* mask = s.Cast(padding, DType::kInt64);
    Value* seen = nullptr;
    if (RankOf(padding) == 1) {
      Value* items = s.Range(s.Size(queries, 0));
      Value* bounds = s.Concat(mask, s.Add("Sub", {items, items}), 0);
      const auto bound = [&](Value* at) { return s.Unsqueeze(s.Add("Gather", {bounds, at}), {1, 2, 3}); };
      Value* keys = s.Range(key_count);
      seen = s.Add("And", {s.Add("Less", {keys, bound(items)}),
                           s.Add("GreaterOrEqual", {keys, bound(s.Add("Add", {items, s.Size(queries, 0)}))})});
    } else {
      seen = s.Unsqueeze(s.Add("Greater", {mask, s.Int(0)}), RankOf(padding) == 2 ? IntVector{1, 2} : IntVector{1});
    }
    return s.Add("Where", {seen, s.Real(dtype, 0), s.Real(dtype, filter)});
  }

  // `keys` and `values` are in heads. They become the present ones, if there is a past or `keeps` is set.
  Value* Attend(Speller& s, Value* queries, Value*& keys, Value*& values, bool token_major, bool keeps) {
    if (token_major && (keeps || past_keys != nullptr)) {
      keys = s.SwapTokensAndHeads(keys);
      values = s.SwapTokensAndHeads(values);
      token_major = false;
    }
    if (token_major) form.token_major |= AttentionForm::kOfKeys | AttentionForm::kOfValues;
    if (past_keys != nullptr) {
      keys = s.Concat(past_keys, keys, 2);
      values = s.Concat(past_values, values, 2);
    }
    Value* mask = padding != nullptr ? AddPaddingBias(s, queries, s.Size(keys, token_major ? 1 : 2)) : nullptr;
    if (bias != nullptr) mask = mask != nullptr ? s.Add("Add", {mask, bias}) : bias;
    Value* start = form.causal && past_keys != nullptr ? s.Size(past_keys, 2) : nullptr;
    return s.Joined(
        s.Add("edgeinfer.Attend", {s.InHeads(queries, heads), keys, values, mask, start}, AttributesOf(form)));
  }

  bool has_known_padding() const { return padding == nullptr || (RankOf(padding) >= 1 && RankOf(padding) <= 3); }

  DType dtype;
  int64_t heads;
  float filter;
  AttentionForm form;
  Value* padding = nullptr;
  Value* bias = nullptr;
  Value* past_keys = nullptr;
  Value* past_values = nullptr;
};

constexpr std::string_view kOtherPadding = "its mask has rank 4, or one that is not known at load";

}  // namespace

// Attention and QAttention, which project their input themselves.
Outcome ExpandProjectingAttention(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const bool quantized = node.op_type == "QAttention";
  MultiHead attention(view, node.input(quantized ? 2 : 1)->type.dtype);
  attention.padding = node.input(quantized ? 5 : 3);
  attention.bias = quantized ? nullptr : node.input(5);
  Value* past = node.input(quantized ? 8 : 4);
  IntVector sizes = view.Ints("qkv_hidden_sizes");
  const std::optional<int64_t> width = LastSizeOf(node.input(1));
  if (sizes.empty() && width) sizes.assign(3, *width / 3);
  if (r.purpose() == Purpose::kSave) return Decline(kOnlyForRuns);
  if (!IsFloat(attention.dtype) || sizes.size() != 3) return Decline("the type or shape of its weights is unknown");
  if (view.Flag("do_rotary")) return Decline("it has do_rotary; export it with a RotaryEmbedding node instead");
  if (view.Flag("past_present_share_buffer")) return Decline(kSharedBuffer);
  if (!attention.has_known_padding()) return Decline(kOtherPadding);

  Speller s(r);
  Value* projected = nullptr;
  if (quantized) {
    Value* sums = s.Add("MatMulInteger", {node.input(0), node.input(1), node.input(6), node.input(7)});
    projected = s.Add("Mul", {s.Cast(sums, attention.dtype), s.Add("Mul", {node.input(3), node.input(4)})});
  } else {
    projected = s.Add("MatMul", {node.input(0), node.input(1)});
  }
  if (node.input(2) != nullptr) projected = s.Add("Add", {projected, node.input(2)});
  const std::vector<Value*> parts = s.Split(projected, 2, sizes);
  if (past != nullptr) {
    attention.past_keys = s.Add("Gather", {past, s.Int(0)});
    attention.past_values = s.Add("Gather", {past, s.Int(1)});
  }
  Value* keys = s.InHeads(parts[1], attention.heads);
  Value* values = s.InHeads(parts[2], attention.heads);
  Value* y = attention.Attend(s, parts[0], keys, values, /*token_major=*/true, IsRead(node, 1));
  return {{y, IsRead(node, 1) ? s.Concat(s.Unsqueeze(keys, {0}), s.Unsqueeze(values, {0}), 0) : nullptr}, ""};
}

Outcome ExpandMultiHeadAttention(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  MultiHead attention(view, node.input(0)->type.dtype);
  attention.padding = node.input(4);
  attention.bias = node.input(5);
  attention.past_keys = node.input(6);
  attention.past_values = node.input(7);
  std::vector<Value*> parts = {node.input(0), node.input(1), node.input(2)};
  Value* bias = node.input(3);
  const bool token_major = RankOf(parts[1]) == 3;
  if (r.purpose() == Purpose::kSave) return Decline(kOnlyForRuns);
  if (parts[1] == nullptr || parts[2] == nullptr)
    return Decline("its queries, keys or values are packed together, as for a GPU; export it for the CPU");
  if (!IsFloat(attention.dtype) || (!token_major && RankOf(parts[1]) != 4)) return Decline(kNeedsTypes);
  if (node.input(8) != nullptr || node.input(9) != nullptr) return Decline(kSharedBuffer);
  if (IsRead(node, 3)) return Decline(kGivesScores);
  if (!attention.has_known_padding()) return Decline(kOtherPadding);
  Require((attention.past_keys == nullptr) == (attention.past_values == nullptr),
          "past_key and past_value come together");

  Speller s(r);
  // Keys and values that are already in heads have had their bias.
  Value* first = bias != nullptr ? s.Ints({0}) : nullptr;
  for (size_t i = 0; bias != nullptr && i < (token_major ? 3U : 1U); ++i) {
    Value* end = s.Add("Add", {first, s.Size(parts[i], 2)});
    parts[i] = s.Add("Add", {parts[i], s.Add("Slice", {bias, std::exchange(first, end), end})});
  }
  for (size_t i = 1; token_major && i < 3; ++i) parts[i] = s.InHeads(parts[i], attention.heads);
  Value* y = attention.Attend(s, parts[0], parts[1], parts[2], token_major, IsRead(node, 1) || IsRead(node, 2));
  return {{y, parts[1], parts[2]}, ""};
}

Outcome ExpandGroupQueryAttention(Rewrite& r) {
  enum Input { kQuery, kKey, kValue, kPastKey, kPastValue, kLast, kTotal, kCos, kSin, kPositions, kBias, kSinks, kEnd };
  const Node& node = r.root();
  NodeView view(node);
  const int64_t heads = view.Positive("num_heads");
  const int64_t key_heads = view.Positive("kv_num_heads");
  const bool rotates = view.Flag("do_rotary");
  const AttentionForm form = {.scale = view.Float("scale", 0.0F),
                              .softcap = view.Float("softcap", 0.0F),
                              .causal = true,
                              .window = view.Int("local_window_size", -1),
                              .token_major = AttentionForm::kOfQueries | AttentionForm::kOfResult,
                              .mask_alignment = AttentionForm::kFromFirstKey,
                              .zeros = AttentionForm::kIfNoKeyIsVisible};
  if (r.purpose() == Purpose::kSave) return Decline(kOnlyForRuns);
  if (IsRead(node, 3)) return Decline(kGivesScores);
  for (size_t i = kEnd; i < node.input_count(); ++i) {
    if (node.input(i) != nullptr) return Decline("it has a quantized cache, or normalizes its queries and keys");
  }
  const auto both_or_neither = [&](Input a, Input b) {
    return (node.input(a) == nullptr) == (node.input(b) == nullptr);
  };
  Require(both_or_neither(kKey, kValue) && both_or_neither(kPastKey, kPastValue), "keys and values come together");
  Require(!rotates || (node.input(kCos) != nullptr && node.input(kSin) != nullptr),
          "do_rotary needs cos_cache and sin_cache");
  Require(heads % key_heads == 0 && heads <= INT16_MAX, "{} heads cannot share {} key heads", heads, key_heads);

  Speller s(r);
  std::vector<Value*> parts;
  if (node.input(kKey) == nullptr) {
    parts = s.Split(s.InHeads(node.input(kQuery), heads + 2 * key_heads), 2, {heads, key_heads, key_heads});
  } else {
    for (const Input i : {kQuery, kKey, kValue})
      parts.push_back(s.InHeads(node.input(i), i == kQuery ? heads : key_heads));
  }
  // A first prompt may be padded on the right, and is then longer than its length.
  Value* count = s.Size(node.input(kQuery), 1);
  Value* lengths = s.Add("Add", {s.Add("Reshape", {s.Cast(node.input(kLast), DType::kInt64), s.Ints({-1})}), s.Int(1)});
  Value* starts = s.Add("Max", {s.Add("Sub", {lengths, count}), s.Int(0)});
  if (rotates) {
    Value* positions = node.input(kPositions);
    if (positions == nullptr) positions = s.Add("Add", {s.Unsqueeze(starts, {1}), s.Range(count)});
    Value* cosines = s.Unsqueeze(s.Add("Gather", {node.input(kCos), positions}), {2});
    Value* sines = s.Unsqueeze(s.Add("Gather", {node.input(kSin), positions}), {2});
    for (const Input i : {kQuery, kKey})
      parts[i] =
          s.Add("edgeinfer.Rotate", {parts[i], cosines, sines}, {{"interleaved", view.Int("rotary_interleaved", 0)}});
  }
  const auto cached = [&](Input past, Input fresh) {
    return s.Add("edgeinfer.CacheWrite",
                 {node.input(past), s.SwapTokensAndHeads(parts[fresh]), starts, node.input(kTotal)});
  };
  Value* keys = cached(kPastKey, kKey);
  Value* values = cached(kPastValue, kValue);
  Value* sinks = node.input(kSinks);
  if (sinks == nullptr && view.Int("smooth_softmax", 0) == 1)
    sinks = &r.AddConstant(Tensor::Zeros(DType::kFloat32, {heads}));
  Value* y = s.Add("edgeinfer.Attend", {parts[kQuery], keys, values, node.input(kBias), starts, lengths, sinks},
                   AttributesOf(form));
  return {{s.Joined(y), keys, values}, ""};
}

// Inputs: data, positions, cosines, sines.
Outcome ExpandRotaryEmbedding(Rewrite& r) {
  const Node& node = r.root();
  NodeView view(node);
  const size_t rank = RankOf(node.input(0));
  const int64_t rotated = view.Int("rotary_embedding_dim", 0);
  const std::optional<int64_t> width = LastSizeOf(node.input(0));
  const std::optional<int64_t> pairs = LastSizeOf(node.input(2));
  int64_t heads = view.Int("num_heads", 0);
  if (rank == 3 && heads == 0 && width && pairs > 0) heads = *width / (2 * *pairs);
  if (!r.Allows(23)) return Decline(kOpsetTooOld);
  if (view.Flag("is_packed_batching")) return Decline("it has is_packed_batching");
  if (rank == 0 || !node.input(1)->type.shape || (rank == 3 && heads == 0))
    return Decline("its ranks, or the size of its heads, are not known at load");

  Speller s(r);
  Value* positions = node.input(1);
  // A single number is the position of the first token.
  if (RankOf(positions) < 2) positions = s.Add("Add", {s.Range(s.Size(node.input(0), rank == 3 ? 1 : 2)), positions});
  const auto table = [&](size_t i) {
    if (rotated == 0 || pairs == rotated / 2) return node.input(i);
    return s.Add("Slice", {node.input(i), s.Ints({0}), s.Ints({rotated / 2}), s.Ints({1})});
  };
  return Replace(
      *s.Add("RotaryEmbedding", {node.input(0), table(2), table(3), positions},
             {{"interleaved", view.Int("interleaved", 0)}, {"num_heads", heads}, {"rotary_embedding_dim", rotated}}));
}

}  // namespace edgeinfer
