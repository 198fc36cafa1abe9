// Layers that take the state which earlier tokens left, and give the next. Both compute in float32.
#include <algorithm>
#include <cmath>

#include "ops/element_walk.h"
#include "ops/table.h"

namespace edgeinfer {
namespace {

constexpr DTypeSet kUpToFloat32 = {DType::kFloat32, DType::kFloat16, DType::kBfloat16};

// Inputs: [batch, channels, length], weights [channels, 1, taps], bias, and the samples that came before.
struct CausalConvWithState : Operator {
  explicit CausalConvWithState(NodeView& node)
      : dilation(node.Positive("dilation", 1)),
        swishes(node.Choice<int>("activation", {"none", "silu", "swish"}) != 0) {}

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(0, "the input", 3, 3);
    in.RequireShape(1, "the weight", {in[0].dim(1), 1, Dim()});
    in.RequireShape(2, "the bias", {in[0].dim(1)});
    out[0].shape = in[0].shape();
    in.RequireShape(3, "past_state",
                    out[1].shape.emplace(Dims{in[0].dim(0), in[0].dim(1), (in[1].dim(2) - 1) * dilation}));
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t length = in[0].dim(2);
    const int64_t taps = in[1].dim(2);
    const int64_t history = out[1].dim(2);
    const Reals x(in[0]);
    const Reals weights(in[1]);
    for (int64_t row = 0; row < in[0].dim(0) * in[0].dim(1); ++row) {
      const int64_t channel = row % in[0].dim(1);
      const auto sample = [&](int64_t t) {
        return t >= history ? x[row * length + t - history] : in.has(3) ? Reals(in[3])[row * history + t] : 0;
      };
      for (int64_t t = 0; t < length; ++t) {
        double sum = in.has(2) ? Reals(in[2])[channel] : 0;
        for (int64_t k = 0; k < taps; ++k) sum += weights[channel * taps + k] * sample(t + k * dilation);
        out[0].SetReal(row * length + t, swishes ? sum / (1 + std::exp(-sum)) : sum);
      }
      for (int64_t t = 0; t < history; ++t) out[1].SetReal(row * history + t, sample(length + t));
    }
  }

  int64_t dilation;
  bool swishes;
};

// Each head's state is a matrix that maps keys to values. A token decays it, writes to it, and reads from it.
class LinearAttention : public Operator {
 public:
  explicit LinearAttention(NodeView& node)
      : query_heads_(node.Positive("q_num_heads")),
        key_heads_(node.Positive("kv_num_heads")),
        scale_(node.Float("scale", 0.0F)) {
    node.Ignore({"chunk_size"});
    const int64_t value_heads = node.Int("v_num_heads", 0) == 0 ? 0 : node.Positive("v_num_heads");
    state_heads_ = value_heads > 0 ? value_heads : key_heads_;
    output_heads_ = value_heads > 0 ? value_heads : query_heads_;
    Require(output_heads_ % key_heads_ == 0 && (value_heads == 0 || query_heads_ == key_heads_),
            "{} query, {} key and {} value heads do not fit together", query_heads_, key_heads_, state_heads_);
    const auto rule = node.Choice<Rule>("update_rule", {"gated_delta", "gated", "delta", "linear"});
    Require(node.has_input(kDecay) == (rule == Rule::kGatedDelta || rule == Rule::kGated) &&
                node.has_input(kBeta) == (rule == Rule::kGatedDelta || rule == Rule::kDelta),
            "a gated update_rule needs 'decay' and a delta rule needs 'beta', and no other takes them");
  }

  DType OutputType(size_t /*output*/, const Operands& in) const override {
    return in[in.has(kPast) ? kPast : kQuery].dtype();
  }

  void Infer(const Operands& in, Results out) const override {
    in.RequireRank(kQuery, "query", 3, 3);
    const Dim& batch = in[kQuery].dim(0);
    const Dim& tokens = in[kQuery].dim(1);
    in.RequireShape(kValue, "value", {batch, tokens, Dim()});
    const Dim key_size = HeadSize(in[kQuery].dim(2), query_heads_);
    const Dim value_size = HeadSize(in[kValue].dim(2), state_heads_);
    in.RequireShape(kKey, "key", {batch, tokens, key_size * key_heads_});
    const auto has_width = [&](Input i, int64_t width) {
      return in.has(i) && in[i].rank() == 3 && !in[i].dim(2).DiffersFrom(width);
    };
    in.RequireShape(kDecay, "decay",
                    {batch, tokens, has_width(kDecay, state_heads_) ? Dim() : key_size * state_heads_});
    in.RequireShape(kBeta, "beta", {batch, tokens, has_width(kBeta, 1) ? 1 : Dim(state_heads_)});
    out[0].shape = Dims{batch, tokens, value_size * output_heads_};
    in.RequireShape(kPast, "past_state", out[1].shape.emplace(Dims{batch, state_heads_, key_size, value_size}));
    out[2].shape = Dims{batch, tokens, state_heads_, key_size, value_size};
  }

  void Run(Inputs in, Outputs out) const override {
    const int64_t tokens = in[kQuery].dim(1);
    const int64_t size = out[1].dim(2) * out[1].dim(3);
    Head head{std::vector<float>(ToSize(size)), std::vector<float>(ToSize(out[1].dim(3))), out[1].dim(2),
              out[1].dim(3)};
    const double scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<double>(head.key_size));
    const int64_t readers = output_heads_ / state_heads_;
    ForEachIndex({out[1].dim(0), state_heads_}, [&](const Shape& index, int64_t flat) {
      const int64_t h = index[1];
      for (int64_t i = 0; i < size; ++i)
        head.state[ToSize(i)] = in.has(kPast) ? static_cast<float>(Reals(in[kPast])[flat * size + i]) : 0;
      for (int64_t token = index[0] * tokens; token < (index[0] + 1) * tokens; ++token) {
        Update(in, token, h, head);
        if (out.has(2)) head.Store(out[2], token * state_heads_ + h);
        for (int64_t reader = h * readers; reader < (h + 1) * readers; ++reader) {
          head.Read(in[kQuery], token * query_heads_ + reader / (output_heads_ / query_heads_));
          for (int64_t j = 0; j < head.value_size; ++j)
            out[0].SetReal((token * output_heads_ + reader) * head.value_size + j, scale * head.line[ToSize(j)]);
        }
      }
      head.Store(out[1], flat);
    });
  }

 private:
  enum Input : size_t { kQuery, kKey, kValue, kPast, kDecay, kBeta };
  enum class Rule { kGatedDelta, kGated, kDelta, kLinear };

  struct Head {
    std::vector<float> state;
    std::vector<float> line;  // As long as a value.
    int64_t key_size;
    int64_t value_size;

    float* Row(int64_t i) { return state.data() + i * value_size; }
    // Sets `line` to what the state holds for one vector of `keys`.
    void Read(const Tensor& keys, int64_t vector) {
      std::ranges::fill(line, 0.0F);
      for (int64_t i = 0; i < key_size; ++i)
        AddScaled(static_cast<float>(Reals(keys)[vector * key_size + i]), Row(i), line.data());
    }
    void AddScaled(float factor, const float* from, float* to) const {
      for (size_t j = 0; j < line.size(); ++j) to[j] += factor * from[j];
    }
    void Store(Tensor& states, int64_t position) const {
      for (size_t i = 0; i < state.size(); ++i)
        states.SetReal(position * std::ssize(state) + static_cast<int64_t>(i), state[i]);
    }
  };

  static Dim HeadSize(const Dim& packed, int64_t heads) {
    Require(!packed.is_number() || (packed.number() > 0 && packed.number() % heads == 0),
            "a last axis of {} cannot be split into {} heads", packed, heads);
    return ExactQuotient(packed, heads);
  }

  void Update(Inputs in, int64_t token, int64_t h, Head& head) const {
    const int64_t own = token * state_heads_ + h;
    const int64_t key = token * key_heads_ + h / (state_heads_ / key_heads_);
    for (int64_t i = 0; in.has(kDecay) && i < head.key_size; ++i) {
      const auto kept = static_cast<float>(
          std::exp(in[kDecay].Real(in[kDecay].dim(2) == state_heads_ ? own : own * head.key_size + i)));
      std::for_each(head.Row(i), head.Row(i + 1), [&](float& entry) { entry *= kept; });
    }
    if (in.has(kBeta)) head.Read(in[kKey], key);
    for (int64_t j = 0; j < head.value_size; ++j) {
      const double value = Reals(in[kValue])[own * head.value_size + j];
      float& written = head.line[ToSize(j)];
      written = static_cast<float>(
          in.has(kBeta) ? Reals(in[kBeta])[in[kBeta].dim(2) == 1 ? token : own] * (value - written) : value);
    }
    for (int64_t i = 0; i < head.key_size; ++i)
      head.AddScaled(static_cast<float>(Reals(in[kKey])[key * head.key_size + i]), head.line.data(), head.Row(i));
  }

  int64_t query_heads_;
  int64_t key_heads_;
  int64_t state_heads_;
  int64_t output_heads_;
  float scale_;
};

constexpr OpSpec kStatefulRows[] = {
    {"CausalConvWithState", 27, "TTtt>TT", kUpToFloat32, Parse<CausalConvWithState>},
    {"LinearAttention", 27, "TTTutt>TXx", kUpToFloat32, Parse<LinearAttention>, kTypeMatters, kUpToFloat32},
};

}  // namespace

OpGroup StatefulOps() { return kStatefulRows; }

}  // namespace edgeinfer
