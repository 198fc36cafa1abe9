#include "lowering/select/backward/choosers.h"

#include "kernels/backward/kernels.h"
#include "kernels/backward/multiplier.h"
#include "kernels/nodes/resize.h"
#include "kernels/platform/loop_choice.h"
#include "ops/training/backward/operators.h"
#include "ops/training/backward/recurrence.h"

namespace edgeinfer {
namespace {

ConvTask TaskOf(const ConvProduct& conv) {
  const ConvTask::Result result = conv.result == ConvProduct::kWide     ? ConvTask::kWide
                                  : conv.result == ConvProduct::kNarrow ? ConvTask::kNarrow
                                                                        : ConvTask::kWeights;
  return {result, conv.window, conv.transposed, conv.group};
}

// The operator's own walk through time, with the tiles for its products and vector loops for its gates.
class RecurrenceKernel : public CopyableKernel<RecurrenceKernel>, private RecurrenceMath {
 public:
  explicit RecurrenceKernel(const Recurrence& op) : op_(op) {}
  std::string_view name() const override { return "tiles/recurrence"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& /*threads*/) override {
    if (in[0].count() == 0) return kEmptyInput;
    hidden_ = ToSize(in[1].dim(1));
    return FloatBytes(static_cast<int64_t>(PackedFloats(0) + PackedFloats(1)));
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    packed_[0] = reinterpret_cast<float*>(workspace.scratch);
    packed_[1] = packed_[0] + PackedFloats(0);
    for (const size_t factor : {0, 1}) {
      const float* rows = in[1].data<float>() + op_.Factors(hidden_)[factor].first_row * hidden_;
      const ProductTarget sizes = SizesOf(factor);
      multiplier_.Pack({rows, hidden_, !op_.backward}, sizes.depth, sizes.columns, packed_[factor]);
    }
    workspace.threads.ForParts(in[0].dim(1), in[0].dim(0) * in[1].count(), [&](int64_t, int64_t begin, int64_t end) {
      op_.RunItems(in, out, *this, static_cast<size_t>(begin), static_cast<size_t>(end - begin));
    });
  }

 private:
  ProductTarget SizesOf(size_t factor) const {
    const size_t gates = op_.Factors(hidden_)[factor].rows;
    return {.columns = op_.backward ? hidden_ : gates, .depth = op_.backward ? gates : hidden_, .accumulates = true};
  }
  size_t PackedFloats(size_t factor) const {
    return Multiplier::PackedFloats(SizesOf(factor).depth, SizesOf(factor).columns);
  }

  void AddProduct(size_t factor, const float* a, size_t a_stride, float* y, size_t y_stride,
                  size_t rows) const override {
    ProductTarget target = SizesOf(factor);
    target.y = y;
    target.stride = y_stride;
    target.rows = rows;
    multiplier_.MultiplyPacked(a, a_stride, packed_[factor], target);
  }
  void Sigmoid(float* x, size_t count) const override { sigmoid_(x, x, count, 0, 0); }
  void Tanh(float* x, size_t count) const override { tanh_(x, x, count, 0, 0); }

  const Recurrence& op_;
  Multiplier multiplier_;
  UnaryFunction sigmoid_ = FindUnaryLoop("Sigmoid");
  UnaryFunction tanh_ = FindUnaryLoop("Tanh");
  size_t hidden_ = 0;
  std::array<float*, 2> packed_{};
};

}  // namespace

KernelChoice ChooseProduct(const Node& /*node*/, const Operator& op) {
  return MakeProductKernel(op.as<MatrixProduct>().transpose_a, op.as<MatrixProduct>().transpose_b);
}

KernelChoice ChooseDepthwiseProduct(const Node& node, const Operator& op) {
  const auto& conv = op.as<ConvProduct>();
  const std::optional<Dims>& weights =
      (conv.result == ConvProduct::kWeights ? node.output() : node.input(1))->type.shape;
  if (!weights || !(weights->front() == conv.group) || !(weights->back() == 1)) return Refusal{"it is not depthwise"};
  return MakeDepthwiseProductKernel(TaskOf(conv));
}

KernelChoice ChooseConvProduct(const Node& /*node*/, const Operator& op) {
  return MakeConvProductKernel(TaskOf(op.as<ConvProduct>()));
}

KernelChoice ChoosePoolGradient(const Node& /*node*/, const Operator& op) {
  return MakePoolGradientKernel(op.as<PoolGradient>().window, op.as<PoolGradient>().count_padding);
}

KernelChoice ChooseChannelNorm(const Node& /*node*/, const Operator& op) {
  const auto* norm = dynamic_cast<const ChannelNorm*>(&op);
  if (norm == nullptr) return MakeChannelNormKernel(NormTask::kMoments, 0, Clamp());
  const NormTask task = norm->result == ChannelNorm::kOutput          ? NormTask::kOutput
                        : norm->result == ChannelNorm::kInputGradient ? NormTask::kInputGradient
                                                                      : NormTask::kParameterGradients;
  return MakeChannelNormKernel(task, norm->epsilon, norm->clamp);
}

KernelChoice ChooseActivationGradient(const Node& /*node*/, const Operator& op) {
  const auto& gradient = op.as<ActivationGradient>();
  return MakeActivationGradientKernel(gradient.function, gradient.alpha, gradient.beta);
}

KernelChoice ChooseKeyedDropout(const Node& /*node*/, const Operator& op) {
  return MakeKeyedDropoutKernel(op.as<KeyedDropout>().ratio);
}

KernelChoice ChooseResizeGradient(const Node& /*node*/, const Operator& op) {
  return MakeResizeKernel([&resize = op.as<ResizeGradient>()](Inputs in) { return resize.Adjoints(in); });
}

KernelChoice ChoosePositions(const Node& /*node*/, const Operator& /*op*/) { return MakePositionsKernel(); }

KernelChoice ChooseScatterAdd(const Node& /*node*/, const Operator& op) {
  return MakeScatterAddKernel(op.as<ScatterAdd>().axis);
}

KernelChoice ChooseRecurrence(const Node& /*node*/, const Operator& op) {
  return std::make_unique<RecurrenceKernel>(op.as<Recurrence>());
}

}  // namespace edgeinfer
