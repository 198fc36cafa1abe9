// Finds attention in the nodes that exporters write, going back from the product with the values:
//   1. Pass reshapes, casts and a guard against NaN, to the Softmax.
//   2. Pass masks, a soft cap and scales, in that order, to the product of queries and keys.
//   3. From each of the queries, keys and values, take scales, the repetition of shared heads, and transposes, which
//      edgeinfer.Attend does by itself.
// What it declines may still get the kernel of lowering/fuse/attention.cc, which takes any ranks but needs the keys
// transposed in memory.
#include <algorithm>
#include <cmath>

#include "lowering/rewrites/spelling.h"
#include "ops/language/attend.h"
#include "ops/nn/softmax.h"
#include "ops/table.h"
#include "transforms/driver.h"

namespace edgeinfer {
namespace {

// Null unless `value` comes from a node of this type, in the root's graph.
Node* MadeBy(const Value* value, std::string_view type, const Graph& graph) {
  Node* node = value->producer();
  return node != nullptr && node->inferred && node->Is(type) && &node->graph() == &graph && node->opset >= 7 ? node
                                                                                                             : nullptr;
}

std::optional<double> ScalarIn(const Node& node, size_t i) {
  const Tensor* constant = node.constant_input(i);
  const bool fits =
      constant != nullptr && constant->count() == 1 && constant->rank() <= 3 && IsFloat(constant->dtype());
  return fits ? std::optional(constant->Real(0)) : std::nullopt;
}

bool IsAttentionType(const Value* value) {
  return value->type.dtype == DType::kFloat32 || value->type.dtype == DType::kFloat16;
}

class AttentionFinder {
 public:
  explicit AttentionFinder(Node& last)
      : last_(last), graph_(last.graph()), rank_(last.output()->type.rank().value_or(0)) {}

  // The reason, if it is not attention that can be fused.
  std::string_view Find() {
    if ((rank_ != 3 && rank_ != 4) || !IsAttentionType(last_.output())) return "it does not give float heads";
    if (!FindSoftmax()) return "its first factor is not a Softmax along the keys that only it, or an output, reads";
    const Node* product = FindProduct(softmax_->input(0), Stage::kMasks);
    if (product == nullptr) return "its Softmax is not of scaled and masked products alone";
    queries_ = WithoutScales(product->input(0));
    values_ = last_.input(1);
    const Node* transpose = MadeBy(WithoutScales(product->input(1)), "Transpose", graph_);
    if (transpose == nullptr) return "its keys are stored transposed";
    const Ints perm = NodeView(*transpose).Ints("perm");
    keys_ = WithoutScales(transpose->input(0));
    for (const Value* operand : {queries_, keys_, values_}) {
      if (operand->type.rank() != rank_) return "its queries, keys and values differ in rank";
    }
    if (perm == Ints{0, 2, 3, 1}) form_.token_major = AttentionForm::kOfKeys;
    if (form_.token_major == 0 && perm != (rank_ == 3 ? Ints{0, 2, 1} : Ints{0, 1, 3, 2}))
      return "its keys have other axes";
    form_.scale = static_cast<float>(scale_);
    constexpr double kLargestScale = 0x1p16;
    if (!(std::abs(scale_) >= 1 / kLargestScale && std::abs(scale_) <= kLargestScale)) return "its scale is extreme";
    return rank_ == 3 || FindHeads() ? "" : "the numbers of its heads are not known to fit";
  }

  Outcome Build(Rewrite& r) const {
    // Rank 3 is a batch of single heads.
    const auto in_heads = [&](Value* x) { return rank_ == 3 ? AddWithAxes(r, "Unsqueeze", x, {1}) : x; };
    const auto as_written = [&](Value* x) { return rank_ == 3 ? AddWithAxes(r, "Squeeze", x, {1}) : x; };
    Value* sum = nullptr;
    for (const Mask& mask : masks_) {
      Value* bias = mask.value;
      if (mask.hidden != nullptr) {
        Value* zero = &r.AddScalar(mask.hidden->type.dtype, 0);
        bias =
            &r.Add("Where", {bias, mask.hides_if_true ? mask.hidden : zero, mask.hides_if_true ? zero : mask.hidden});
      }
      sum = sum != nullptr ? &r.Add("Add", {sum, bias}) : bias;
    }
    if (std::ranges::any_of(masks_, [](const Mask& mask) { return mask.value->type.rank() == 3; })) sum = in_heads(sum);
    Node& attend = r.AddNode("edgeinfer.Attend", {in_heads(queries_), in_heads(keys_), in_heads(values_), sum},
                             shows_softmax_ ? 2 : 1);
    attend.attributes = AttributesOf(form_);
    // Its readers may come before the new node. The caller sorts the graph.
    if (shows_softmax_) softmax_->output()->ReplaceUsesWith(*as_written(attend.output(1)));
    return Replace(*as_written(attend.output()));
  }

  Node& softmax() const { return *softmax_; }

 private:
  enum class Stage { kMasks, kScales };
  struct Mask {
    Value* value;             // A bias, or else the condition of a Where.
    Value* hidden = nullptr;  // What that Where puts in place of a score.
    bool hides_if_true = false;
  };

  Node* Producer(const Value* value, std::string_view type) const { return MadeBy(value, type, graph_); }

  // Whether each reader but `except` is an output of the graph, or a Reshape that only is one.
  bool IsOnlyShown(const Value& value, const Node* except) {
    return std::ranges::all_of(value.uses(), [&](const Use& use) {
      if (use.node == except) return true;
      shows_softmax_ = true;
      const auto is_output = [&](const Use& next) { return next.node == &graph_.results(); };
      return is_output(use) || (use.node->Is("Reshape") && std::ranges::all_of(use.node->output()->uses(), is_output));
    });
  }

  bool FindSoftmax() {
    const Value* shares = last_.input(0);
    const Node* reader = &last_;
    bool casts = false;
    for (;; shares = reader->input(0)) {
      if (!IsAttentionType(shares) || !IsOnlyShown(*shares, reader)) return false;
      if (Producer(shares, "Reshape") == nullptr && Producer(shares, "Cast") == nullptr) break;
      reader = shares->producer();
      casts = casts || reader->Is("Cast");
    }
    if (const Node* guard = Producer(shares, "Where")) {
      const Node* test = Producer(guard->input(0), "IsNaN");
      shares = guard->input(2);
      if (test == nullptr || test->input(0) != shares || ScalarIn(*guard, 1) != 0 || shares->uses().size() != 2 ||
          test->output()->uses().size() != 1 || shows_softmax_)
        return false;
      form_.zeros = AttentionForm::kForEveryNan;
    }
    softmax_ = Producer(shares, "Softmax");
    return softmax_ != nullptr && !(casts && shows_softmax_) && shares->type.rank() == rank_ &&
           shares->type.shape == last_.input(0)->type.shape &&
           NormalizeAxis(ParseOperator(*softmax_)->as<Softmax>().axis, rank_) == rank_ - 1;
  }

  // For a Mul or Div by one constant: its other input. It multiplies `factor` by what it applies.
  Value* Unscaled(const Value* value, double& factor) const {
    if (const Node* quotient = Producer(value, "Div"); quotient != nullptr && ScalarIn(*quotient, 1)) {
      factor /= ScalarIn(*quotient, 1).value_or(1);
      return quotient->input(0);
    }
    const Node* product = Producer(value, "Mul");
    for (size_t i = 0; product != nullptr && i < 2; ++i) {
      if (!ScalarIn(*product, i)) continue;
      factor *= ScalarIn(*product, i).value_or(1);
      return product->input(1 - i);
    }
    return nullptr;
  }

  Value* WithoutScales(Value* value) {
    while (Value* before = Unscaled(value, scale_)) value = before;
    return value;
  }

  bool IsMask(const Value& mask) const {
    const size_t rank = mask.type.rank().value_or(0);
    return rank > 0 && rank <= rank_ && !(mask.type.shape->back() == 1);
  }

  // Notes what it passes only once it has found the product.
  const Node* FindProduct(const Value* scores, Stage stage, int steps_left = 10) {
    const Node* node = scores->producer();
    if (node == nullptr || Producer(scores, node->op_type) == nullptr || scores->uses().size() != 1 ||
        scores->type.rank() != rank_ || !IsAttentionType(scores) || --steps_left < 0)
      return nullptr;
    if (node->Is("MatMul")) return node->input(0)->type.dtype == last_.output()->type.dtype ? node : nullptr;
    if (node->Is("Cast")) return FindProduct(node->input(0), stage, steps_left);
    double factor = 1;
    if (const Value* before = Unscaled(scores, factor)) {
      const Node* cap =
          stage == Stage::kMasks && factor > 0 && before->uses().size() == 1 ? Producer(before, "Tanh") : nullptr;
      const Node* product = FindProduct(cap != nullptr ? cap->input(0) : before, Stage::kScales, steps_left);
      if (product != nullptr) scale_ *= factor;
      if (product != nullptr && cap != nullptr) form_.softcap = static_cast<float>(factor);
      return product;
    }
    return stage == Stage::kMasks ? FindMaskedProduct(*node, steps_left) : nullptr;
  }

  const Node* FindMaskedProduct(const Node& node, int steps_left) {
    // A score that is added to this is lost in the rounding, so adding it equals putting it in the score's place.
    constexpr double kAbsorbing = -1e30;
    for (size_t i = 0; i < 2; ++i) {
      const bool adds = node.Is("Add") && IsMask(*node.input(1 - i));
      const bool selects =
          node.Is("Where") && IsMask(*node.input(0)) && ScalarIn(node, 2 - i).value_or(0) <= kAbsorbing;
      const Node* product =
          adds || selects ? FindProduct(node.input(adds ? i : 1 + i), Stage::kMasks, steps_left) : nullptr;
      if (product == nullptr) continue;
      if (!masks_.empty() && masks_[0].value->type.dtype != DType::kBool &&
          masks_[0].value->type.dtype != node.output()->type.dtype)
        return nullptr;
      masks_.push_back(adds ? Mask{node.input(1 - i)} : Mask{node.input(0), node.input(2 - i), i == 1});
      return product;
    }
    return nullptr;
  }

  // [batch, heads, 1, tokens, size], expanded on its third axis, and reshaped to four axes. Otherwise `heads` itself.
  Value* WithoutRepetition(Value* heads) const {
    const Node* reshape = Producer(heads, "Reshape");
    const Node* expand = reshape != nullptr ? Producer(reshape->input(0), "Expand") : nullptr;
    if (expand == nullptr) return heads;
    const Node* view = Producer(expand->input(0), "Unsqueeze");
    if (view == nullptr) view = Producer(expand->input(0), "Reshape");
    if (view == nullptr || view->input(0)->type.rank() != 4 || expand->output()->type.rank() != 5) return heads;
    const Dims& x = *view->input(0)->type.shape;
    const Dim& times = (*expand->output()->type.shape)[2];
    const bool repeats = view->output()->type.shape == Dims{x[0], x[1], 1, x[2], x[3]} &&
                         expand->output()->type.shape == Dims{x[0], x[1], times, x[2], x[3]} &&
                         heads->type.shape == Dims{x[0], x[1] * times, x[2], x[3]};
    return repeats ? view->input(0) : heads;
  }

  bool FindHeads() {
    const bool keys_by_token = form_.token_major != 0;
    const auto count = [](const Value* x, bool by_token = false) { return (*x->type.shape)[by_token ? 2 : 1]; };
    const Dim heads = count(queries_);
    const Dim key_heads = count(keys_, keys_by_token);
    if (!heads.is_number() || heads == 0 || !(key_heads == count(values_)) || !(key_heads == heads || key_heads == 1))
      return false;
    for (const Mask& mask : masks_) {
      const Dims& shape = *mask.value->type.shape;
      if (heads == 1 && shape.size() >= 3 && !(shape[shape.size() - 3] == 1)) return false;
    }
    if (!keys_by_token && count(WithoutRepetition(keys_)) == count(WithoutRepetition(values_))) {
      keys_ = WithoutRepetition(keys_);
      values_ = WithoutRepetition(values_);
    }
    const auto take_layout = [&](Value*& x, AttentionForm::Layout layout) {
      const Node* transpose = Producer(x, "Transpose");
      if (transpose == nullptr || NodeView(*transpose).Ints("perm") != Ints{0, 2, 1, 3}) return;
      x = transpose->input(0);
      form_.token_major ^= layout;
    };
    take_layout(queries_, AttentionForm::kOfQueries);
    take_layout(keys_, AttentionForm::kOfKeys);
    take_layout(values_, AttentionForm::kOfValues);
    return true;
  }

  Node& last_;
  Graph& graph_;
  size_t rank_;
  Node* softmax_ = nullptr;
  bool shows_softmax_ = false;
  std::vector<Mask> masks_;
  double scale_ = 1;
  AttentionForm form_;
  Value* queries_ = nullptr;
  Value* keys_ = nullptr;
  Value* values_ = nullptr;
};

}  // namespace

Outcome FuseSpelledAttention(Rewrite& r) {
  AttentionFinder finder(r.root());
  if (const std::string_view reason = finder.Find(); !reason.empty()) return Decline(reason);
  Outcome outcome = finder.Build(r);
  // The driver erases only what the root alone kept alive.
  if (!HasReaders(finder.softmax())) EraseWithUnusedInputs(finder.softmax());
  return outcome;
}

}  // namespace edgeinfer
