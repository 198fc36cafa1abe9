// The table itself, and the reasons that its rows give.
#include "lowering/select/kernel_table.h"

#include <algorithm>
#include <cctype>

#include "kernels/micro/loops/loops.h"
#include "ops/table.h"
#include "runtime/kernel_report.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

using fmt::format;

std::string ReasonsOf(const std::string& text) {
  const Session session(SourceOf(text), AtLevel(EI_LEVEL_ALL));
  const std::vector<Tensor> inputs = InputsFor(session, 4);
  std::string reasons;
  for (const StepReport& step : ReportKernels(*session.model(), inputs)) {
    EXPECT_TRUE(step.kernel != "reference" || !step.reason.empty()) << step.op_type;
    reasons += format("{} on {}: {}\n", step.op_type, step.kernel, step.reason);
  }
  return reasons;
}

TEST(KernelTable, HasAnOperatorForEveryRowAndEveryUnaryLoop) {
  const std::vector<const OpSpec*>& specs = AllOperators();
  for (const KernelRow& row : KernelTable()) {
    const auto is_served = [&](const OpSpec* spec) { return row.operators.contains(*spec); };
    EXPECT_TRUE(std::any_of(specs.begin(), specs.end(), is_served)) << row.kernel;
  }
  for (const UnaryLoop& loop : std::span(BestLoops().unary, BestLoops().unary_count))
    EXPECT_TRUE(std::islower(loop.name[0]) != 0 || FindOperator(loop.name) != nullptr) << loop.name;
}

TEST(KernelTable, SaysWhyANodeFallsBack) {
  const std::pair<const char*, const char*> cases[] = {
      {"return Sinh(x)", "Sinh on reference: Sinh has no fast kernel"},
      {"return Conv(Unsqueeze(x, [2,3]), float32[3,4,1,1,2,2])",
       "Conv on reference: tiles/conv: it has too many spatial"},
      {"return Conv<group=2>(x, float32[4,2,3,3])", "on xnnpack/conv: tiles/conv: its groups have too few outputs"},
      {"return Tanh(Cast<to=11>(x))", "Tanh on reference: vector/unary: its data is not float32"},
      {"return Pow(x, 7)", "its exponent is not"},
      {"return ReduceMean(Cast<to=6>(x))", "ReduceMean on reference: vector/reduce: there is no loop for its"},
      {"return Einsum<equation='abcc,abcc->ab'>(x, x)", "Einsum on reference: it takes a diagonal"},
      {"y, i = MaxPool<kernel_shape=[2,2]>(x); return y, i", "it also gives the indices"},
      {"return Reshape(NonZero(x), [-1])", "Reshape on reference: its shape depends on data"},
      {"return Reshape(x, [-1])", "Reshape on view: \n"},
      {"return If<then_branch={return Cosh(x)}, else_branch={return Flatten(x)}>(c)", "Cosh on reference: Cosh has"},
  };
  for (const auto& [rest, reason] : cases) {
    const std::string reasons = ReasonsOf(format("input x float32[1,4,N,4]; input c bool[]; {}", rest));
    EXPECT_NE(reasons.find(reason), std::string::npos) << reasons;
  }
  EXPECT_NE(
      ReasonsOf("opset 23; input q float32[1,2,3,4]; return Attention<scale=0.0>(q, q, q)").find("its scale is 0"),
      std::string::npos);
}

}  // namespace
}  // namespace edgeinfer
