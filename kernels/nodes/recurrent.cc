// The inputs of all steps go through one matrix product. Each step then needs one more, for the state.
#include "kernels/nodes/recurrent.h"

#include <array>
#include <vector>

#include "kernels/platform/loop_choice.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {
namespace {

constexpr size_t kLengths = 4;
constexpr size_t kInitialHidden = 5;
constexpr size_t kInitialCell = 6;

// `shape`'s worth of a float tensor's elements from `first` on, sharing its memory.
Tensor Part(const Tensor& whole, int64_t first, const Shape& shape) {
  if (!whole.defined()) return {};
  return {DType::kFloat32, shape, {whole.memory(), whole.memory().get() + first * static_cast<int64_t>(sizeof(float))}};
}

// A dense kernel with its own output.
class Product {
 public:
  Product() = default;
  Product(const Tensor& weights, const Tensor& bias)
      : kernel_(std::move(*MakeXnnDense({weights, /*weights_by_output=*/true, bias}))), columns_(weights.dim(0)) {}
  Product(const Product& other)
      : kernel_(other.exists() ? other.kernel_->Clone() : nullptr), columns_(other.columns_) {}
  Product(Product&&) = default;

  bool exists() const { return kernel_ != nullptr; }
  float* row(int64_t i) { return result_.data<float>() + i * columns_; }

  void Prepare(const Tensor& x, ThreadPool& threads) {
    result_ = Tensor(DType::kFloat32, {x.count() / x.shape().back(), columns_});
    const Tensor* in = &x;
    Tensor* out = &result_;
    if (result_.count() > 0) kernel_->Prepare(Inputs({&in, 1}), Outputs({&out, 1}), threads);
  }

  void Run(const Tensor& x, Workspace workspace) {
    const Tensor* in = &x;
    Tensor* out = &result_;
    if (result_.count() > 0) kernel_->Run(Inputs({&in, 1}), Outputs({&out, 1}), workspace);
  }

 private:
  KernelPtr kernel_;
  int64_t columns_ = 0;
  Tensor result_;
};

class RecurrentKernel : public CopyableKernel<RecurrentKernel> {
 public:
  explicit RecurrentKernel(const RecurrentLayer& layer) : kind_(layer.kind), size_(layer.recurrence.dim(2)) {
    const int64_t rows = layer.weights.dim(1);
    const int64_t inputs = layer.weights.dim(2);
    const bool resets_first = kind_ == RecurrentLayer::kGru && !layer.linear_before_reset;
    for (int64_t d = 0; d < layer.weights.dim(0); ++d) {
      const auto from_state = [&](int64_t first, int64_t count) {
        return Product(Part(layer.recurrence, (d * rows + first) * size_, {count, size_}),
                       Part(layer.bias, (2 * d + 1) * rows + first, {count}));
      };
      directions_.push_back(
          {layer.reverse || d == 1,
           Product(Part(layer.weights, d * rows * inputs, {rows, inputs}), Part(layer.bias, 2 * d * rows, {rows})),
           from_state(0, resets_first ? 2 * size_ : rows), resets_first ? from_state(2 * size_, size_) : Product()});
    }
  }

  std::string_view name() const override { return "xnnpack/recurrent"; }
  bool Packs(size_t input) const override { return input >= 1 && input <= 3; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    for (Tensor* state : {&hidden_, &cell_}) *state = Tensor(DType::kFloat32, {in[0].dim(1), size_});
    for (Direction& direction : directions_) {
      direction.from_input.Prepare(in[0], threads);
      direction.from_state.Prepare(hidden_, threads);
      if (direction.from_reset_state.exists()) direction.from_reset_state.Prepare(cell_, threads);
    }
    return 3 * size_ * static_cast<int64_t>(sizeof(float));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    for (int64_t b = 0; in.has(kLengths) && b < in[kLengths].count(); ++b) {
      Require(Length(in, b) >= 0 && Length(in, b) <= in[0].dim(0), "sequence length {} is not between 0 and {}",
              Length(in, b), in[0].dim(0));
    }
    if (in.has(kLengths) && out.has(0)) std::fill_n(out[0].data<float>(), out[0].count(), 0.0F);
    const int64_t count = hidden_.count();
    const std::array states = {&hidden_, &cell_};
    for (int64_t d = 0; d < std::ssize(directions_); ++d) {
      for (size_t k = 0; k < 2; ++k) {
        const size_t initial = k == 0 ? kInitialHidden : kInitialCell;
        in.has(initial) ? std::copy_n(in[initial].data<float>() + d * count, count, states[k]->data<float>())
                        : std::fill_n(states[k]->data<float>(), count, 0.0F);
      }
      Sweep(in, out, d, workspace);
      for (size_t k = 0; k < 2; ++k) {
        if (!out.has(k + 1)) continue;
        float* final_state = out[k + 1].data<float>() + d * count;
        std::copy_n(states[k]->data<float>(), count, final_state);
        for (int64_t b = 0; b < in[0].dim(1); ++b)
          std::fill_n(final_state + b * size_, Length(in, b) == 0 ? size_ : 0, 0.0F);
      }
    }
  }

 private:
  struct Direction {
    bool reverse;
    Product from_input;
    Product from_state;
    Product from_reset_state;  // A GRU's candidate, where the reset gate comes before the product.
  };

  static int64_t Length(Inputs in, int64_t item) {
    return in.has(kLengths) ? in[kLengths].Integer(item) : in[0].dim(0);
  }

  void Sweep(Inputs in, Outputs out, int64_t d, Workspace workspace) {
    Direction& direction = directions_[static_cast<size_t>(d)];
    const int64_t batch = in[0].dim(1);
    direction.from_input.Run(in[0], workspace);
    for (int64_t step = 0; step < in[0].dim(0); ++step) {
      const auto for_each_item = [&](const auto& visit) {
        for (int64_t b = 0; b < batch; ++b) {
          const int64_t t = direction.reverse ? Length(in, b) - 1 - step : step;
          if (step < Length(in, b)) visit(b, t, direction.from_input.row(t * batch + b));
        }
      };
      direction.from_state.Run(hidden_, workspace);
      if (direction.from_reset_state.exists()) {
        for_each_item([&](int64_t b, int64_t /*t*/, const float* from_input) {
          ResetState(from_input, direction.from_state.row(b), b);
        });
        direction.from_reset_state.Run(cell_, workspace);
      }
      for_each_item([&](int64_t b, int64_t t, const float* from_input) {
        Advance(direction, from_input, b, reinterpret_cast<float*>(workspace.scratch));
        if (out.has(0))
          std::copy_n(hidden_.data<float>() + b * size_, size_,
                      out[0].data<float>() + ((t * std::ssize(directions_) + d) * batch + b) * size_);
      });
    }
  }

  // A GRU has no cell, so that tensor holds the state times the reset gate.
  void ResetState(const float* from_input, const float* from_state, int64_t b) {
    float* reset = cell_.data<float>() + b * size_;
    std::transform(from_input + size_, from_input + 2 * size_, from_state + size_, reset, std::plus<>());
    sigmoid_(reset, reset, static_cast<size_t>(size_), 0, 0);
    std::transform(reset, reset + size_, hidden_.data<float>() + b * size_, reset, std::multiplies<>());
  }

  void Advance(Direction& direction, const float* from_input, int64_t b, float* scratch) {
    const auto size = static_cast<size_t>(size_);
    float* from_state = direction.from_state.row(b);
    float* hidden = hidden_.data<float>() + b * size_;
    if (kind_ == RecurrentLayer::kLstm)
      return loops_.lstm_step(from_input, from_state, cell_.data<float>() + b * size_, hidden, size);
    if (kind_ == RecurrentLayer::kRnn) {
      std::transform(from_input, from_input + size, from_state, hidden, std::plus<>());
      return tanh_(hidden, hidden, size, 0, 0);
    }
    if (!direction.from_reset_state.exists())
      return loops_.gru_step(from_input, from_state, hidden, size, /*resets_candidate=*/true);
    std::copy_n(from_state, size, scratch);
    std::copy_n(direction.from_reset_state.row(b), size, scratch + 2 * size);
    loops_.gru_step(from_input, scratch, hidden, size, /*resets_candidate=*/false);
  }

  const Loops& loops_ = BestLoops();
  UnaryFunction sigmoid_ = FindUnaryLoop("Sigmoid");
  UnaryFunction tanh_ = FindUnaryLoop("Tanh");
  RecurrentLayer::Kind kind_;
  int64_t size_;
  std::vector<Direction> directions_;
  Tensor hidden_;
  Tensor cell_;
};

}  // namespace

KernelChoice MakeRecurrentKernel(const RecurrentLayer& layer) {
  if (!XnnpackIsUsable()) return kXnnpackUnusable;
  if (layer.weights.count() == 0) return kEmptyWeights;
  return std::make_unique<RecurrentKernel>(layer);
}

}  // namespace edgeinfer
