#include "kernels/nodes/repacking.h"

#include <vector>

namespace edgeinfer {
namespace {

class RepackingKernel : public Kernel {
 public:
  explicit RepackingKernel(std::function<KernelChoice(Inputs)> make) : make_(std::move(make)) {}
  KernelPtr Clone() const override { return MakeRepackingKernel(make_); }
  std::string_view name() const override { return kernel_ ? kernel_->name() : "xnnpack/conv"; }

  // A trial on zero weights tells whether there is a kernel, and its scratch.
  OrRefusal<int64_t> Prepare(Inputs in, Outputs out, ThreadPool& threads) override {
    std::vector<Tensor> zeros(in.size());
    std::vector<const Tensor*> trial(in.pointers().begin(), in.pointers().end());
    for (size_t i = 1; i < in.size(); ++i) {
      if (in.has(i)) trial[i] = &(zeros[i] = Tensor::Zeros(in[i].dtype(), in[i].shape()));
    }
    KernelChoice choice = make_(Inputs(trial));
    if (!choice) return choice.refusal();
    kernel_ = std::move(*choice);
    return kernel_->Prepare(in, out, threads);
  }

  void Run(Inputs in, Outputs out, Workspace workspace) override {
    kernel_ = std::move(*make_(in));
    kernel_->Prepare(in, out, workspace.threads);
    kernel_->Run(in, out, workspace);
  }

 private:
  std::function<KernelChoice(Inputs)> make_;
  KernelPtr kernel_;
};

}  // namespace

KernelPtr MakeRepackingKernel(std::function<KernelChoice(Inputs)> make) {
  return std::make_unique<RepackingKernel>(std::move(make));
}

}  // namespace edgeinfer
