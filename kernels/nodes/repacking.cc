#include "kernels/nodes/repacking.h"

#include <vector>

namespace edgeinfer {
namespace {

class RepackingKernel : public Kernel {
 public:
  explicit RepackingKernel(std::function<KernelPtr(Inputs)> make) : make_(std::move(make)) {}
  KernelPtr Clone() const override { return MakeRepackingKernel(make_); }
  std::string_view name() const override { return kernel_->name(); }

  // A trial on zero weights tells whether there is a kernel, and its scratch.
  std::optional<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    std::vector<Tensor> zeros(in.size());
    std::vector<const Tensor*> trial(in.pointers().begin(), in.pointers().end());
    for (size_t i = 1; i < in.size(); ++i) {
      if (in.has(i)) trial[i] = &(zeros[i] = Tensor::Zeros(in[i].dtype(), in[i].shape()));
    }
    kernel_ = in[0].count() > 0 ? make_(Inputs(trial)) : nullptr;
    return kernel_ ? kernel_->Prepare(in, out, threads) : std::nullopt;
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    kernel_ = make_(in);
    kernel_->Prepare(in, out, workspace.threads);
    kernel_->Run(in, out, workspace);
  }

 private:
  std::function<KernelPtr(Inputs)> make_;
  KernelPtr kernel_;
};

}  // namespace

KernelPtr MakeRepackingKernel(std::function<KernelPtr(Inputs)> make) {
  return std::make_unique<RepackingKernel>(std::move(make));
}

}  // namespace edgeinfer
