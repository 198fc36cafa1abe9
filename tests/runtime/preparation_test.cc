// Which steps are prepared again when the inputs' shapes change.
#include "lowering/lower.h"
#include "runtime/interpreter/executor.h"
#include "runtime/load.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

// Counts its preparations, and leaves the work to the reference kernel.
class CountingKernel : public CopyableKernel<CountingKernel> {
 public:
  explicit CountingKernel(int& count) : count_(&count) {}
  std::string_view name() const override { return "counting"; }
  OrRefusal<int64_t> Prepare(Inputs /*in*/, Outputs /*out*/, ThreadPool& /*threads*/) override {
    ++*count_;
    return Refusal{"it only counts"};
  }
  void Run(Inputs /*in*/, Outputs /*out*/, Workspace /*workspace*/) override {}

 private:
  int* count_;
};

TEST(Preparation, IsSkippedForStepsWhoseInputsDidNotChange) {
  Model model = ParseModel(
      "input fixed float32[4]; input growing float32[2,T];"
      "rows = Cast<to=1>(Gather(Shape(growing), [0])); length = Cast<to=1>(Gather(Shape(growing), [1]));"
      "return Neg(fixed), Abs(growing), Mul(fixed, rows), Div(fixed, length), Relu(Cast<to=1>(NonZero(fixed)))");
  Diagnosis diagnosis;
  ExpandAndValidate(model, diagnosis);
  Program program = Lower(std::move(model), KernelSet::kReference, {});
  std::map<std::string, int> counts;
  for (Step& step : program.steps) step.kernel = std::make_unique<CountingKernel>(counts[step.op_type]);
  RunResources resources(1);
  Executor executor(program, resources);
  const Tensor fixed = Tensor::FromFloats({{12, 12, 12, 12}});
  for (const int64_t length : {1, 2, 3, 4, 2, 6}) {
    const Tensor growing = Tensor::Zeros(DType::kFloat32, {2, length});
    const auto results = executor.Run(std::vector{&fixed, &growing});
    EXPECT_EQ(results[2]->Real(3), 24);
    EXPECT_EQ(results[3]->Real(3), 12 / length);
    EXPECT_EQ(results[4]->Real(3), 3);
  }
  EXPECT_EQ(counts["Neg"], 1);
  EXPECT_EQ(counts["Mul"], 1);
  EXPECT_EQ(counts["Relu"], 1);
  EXPECT_EQ(counts["Abs"], 6);
  EXPECT_EQ(counts["Div"], 6);
}

}  // namespace
}  // namespace edgeinfer
