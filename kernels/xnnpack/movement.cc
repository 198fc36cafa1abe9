#include <array>

#include "kernels/xnnpack/adapter.h"
#include "kernels/xnnpack/xnn_kernels.h"

namespace edgeinfer {
namespace {

// As between the layouts of a picture. XNNPACK's blocks would be mostly empty.
bool MovesFewPlanes(const Shape& shape, const Shape& perm) {
  constexpr int64_t kFewPlanes = 4;
  const auto moves_alone = [&](int64_t axis) {
    Shape others = perm;
    return shape[ToSize(axis)] <= kFewPlanes &&
           std::is_sorted(others.begin(), std::remove(others.begin(), others.end(), axis));
  };
  return moves_alone(perm.back()) || moves_alone(std::ssize(perm) - 1);
}

class XnnTranspose : public XnnKernel {
 public:
  XnnTranspose(std::function<Shape(size_t)> permutation, KernelPtr fallback)
      : permutation_(std::move(permutation)), fallback_(std::move(fallback)) {}
  KernelPtr Clone() const override { return std::make_unique<XnnTranspose>(permutation_, fallback_->Clone()); }
  std::string_view name() const override { return op_ != nullptr ? "xnnpack/transpose" : fallback_->name(); }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    const Tensor& x = in[0];
    const Shape perm = permutation_(x.rank());
    Reset();
    // Where the last axis stays, whole rows move, and copying them needs no shuffles.
    constexpr int64_t kFewElements = 64;
    is_bytes_ = x.element_size() == 1;
    if (x.count() < kFewElements || x.rank() > XNN_MAX_TENSOR_DIMS || perm.back() + 1 == std::ssize(perm) ||
        MovesFewPlanes(x.shape(), perm) || (!is_bytes_ && x.element_size() != 4)) {
      return fallback_->Prepare(in, out, threads);
    }
    std::array<size_t, XNN_MAX_TENSOR_DIMS> sizes{};
    std::array<size_t, XNN_MAX_TENSOR_DIMS> axes{};
    for (size_t i = 0; i < x.rank(); ++i) {
      sizes[i] = ToSize(x.dim(i));
      axes[i] = ToSize(perm[i]);
    }
    CheckXnn((is_bytes_ ? xnn_create_transpose_nd_x8 : xnn_create_transpose_nd_x32)(/*flags=*/0, &op_));
    const auto reshape = is_bytes_ ? xnn_reshape_transpose_nd_x8 : xnn_reshape_transpose_nd_x32;
    const xnn_status status =
        reshape(op_, x.rank(), sizes.data(), axes.data(), PlanThreads(threads, x.count() * kElementWork));
    if (status != xnn_status_success) op_ = nullptr;  // A failed reshape has deleted it.
    CheckXnn(status);
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    if (op_ == nullptr) return fallback_->Run(in, out, workspace);
    CheckXnn((is_bytes_ ? xnn_setup_transpose_nd_x8 : xnn_setup_transpose_nd_x32)(op_, in[0].bytes(), out[0].bytes()));
    Execute(workspace.threads);
  }

 private:
  std::function<Shape(size_t)> permutation_;
  KernelPtr fallback_;
  bool is_bytes_ = false;
};

class XnnHalfCast : public XnnKernel {
 public:
  explicit XnnHalfCast(bool to_half) : to_half_(to_half) {
    CheckXnn(xnn_create_unary_elementwise_nc(xnn_unary_convert, to_half ? xnn_datatype_fp32 : xnn_datatype_fp16,
                                             to_half ? xnn_datatype_fp16 : xnn_datatype_fp32, nullptr, nullptr, nullptr,
                                             /*flags=*/0, &op_));
  }
  KernelPtr Clone() const override { return std::make_unique<XnnHalfCast>(to_half_); }
  std::string_view name() const override { return "xnnpack/cast"; }

  OrRefusal<int64_t> Prepare(Inputs in, Outputs /*out*/, ThreadPool& threads) override {
    CheckXnn(xnn_reshape_unary_elementwise_nc(op_, ToSize(in[0].count()), 1, 1, 1,
                                              PlanThreads(threads, in[0].count() * kElementWork)));
    return 0;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    CheckXnn(xnn_setup_unary_elementwise_nc(op_, in[0].bytes(), out[0].bytes()));
    Execute(workspace.threads);
  }

 private:
  bool to_half_;
};

}  // namespace

KernelPtr MakeXnnTranspose(std::function<Shape(size_t)> permutation, KernelPtr fallback) {
  return XnnpackIsUsable() ? std::make_unique<XnnTranspose>(std::move(permutation), std::move(fallback))
                           : std::move(fallback);
}

KernelChoice MakeXnnHalfCast(bool to_half) {
  if (!XnnpackIsUsable()) return kXnnpackUnusable;
  return std::make_unique<XnnHalfCast>(to_half);
}

}  // namespace edgeinfer
