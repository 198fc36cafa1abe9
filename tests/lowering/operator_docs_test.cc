// docs/operators.md is made from the operator table and the kernel table. To update it, from the top folder:
//   EDGEINFER_UPDATE_DOCS=1 build/host/tests/lowering_tests --gtest_filter='OperatorDocs.*'
#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "graph/model.h"
#include "lowering/select/kernel_table.h"
#include "ops/table.h"
#include "support/models.h"
#include "transforms/contrib/contrib_operators.h"

namespace edgeinfer {
namespace {

constexpr const char* kPath = "docs/operators.md";
constexpr std::string_view kMarker = "<!-- Generated from here on, by tests/lowering/operator_docs_test.cc. -->\n";

std::string DescribeTypes(DTypeSet types) {
  std::string text = ToString(types);
  const std::pair<DTypeSet, const char*> names[] = {{kAnyType, "all"},
                                                    {kArithmetic | DTypeSet{DType::kString}, "numbers, bool, strings"},
                                                    {kArithmetic, "numbers, bool"},
                                                    {kNumbers | kBools, "numbers, bool"},
                                                    {kNumbers, "numbers"},
                                                    {kFloats | kSigned, "floats, signed integers"},
                                                    {kFloats, "floats"},
                                                    {kIntegers, "integers"}};
  for (const auto& [set, name] : names) {
    if (text == ToString(set)) return name;
  }
  return text;
}

std::vector<std::string> KernelsFor(const OpSpec& spec) {
  std::vector<std::string> kernels;
  for (const KernelRow& row : KernelTable()) {
    if (row.operators.contains(spec)) kernels.emplace_back(row.kernel);
  }
  return kernels;
}

// As lines of a paragraph.
std::string Wrapped(const std::vector<std::string_view>& names) {
  constexpr size_t kLineLength = 120;
  std::string text;
  size_t line_start = 0;
  for (const std::string_view name : names) {
    if (!text.empty()) text += text.size() - line_start + name.size() + 3 > kLineLength ? ",\n" : ", ";
    if (text.ends_with('\n')) line_start = text.size();
    text += name;
  }
  return text + ".\n";
}

std::string GenerateTables() {
  std::vector<std::string_view> slow;
  std::string rows;
  for (const OpSpec* spec : AllOperators()) {
    if (spec->name.starts_with(kInternalDomain)) continue;
    const std::vector<std::string> kernels = KernelsFor(*spec);
    if (kernels.empty()) slow.push_back(spec->name);
    rows += fmt::format("| {} | {} | {} | {} |\n", spec->name, spec->since, DescribeTypes(spec->types),
                        kernels.empty() ? "reference only" : Join(kernels, ", "));
  }
  std::string text =
      "\n## Operators without a fast kernel\n\nThese have only their reference kernel, which runs on one thread. Those "
      "that move, rank or "
      "transform\nelements are written for speed; the others are slow on large tensors:\n\n" +
      Wrapped(slow);
  text += fmt::format(
      "\n## All operators\n\nEach runs from the opset shown up to {}. [Kernels](kernels.md#the-names-of-kernels) "
      "explains the last column.\n\n"
      "| Operator | From opset | Types of its data | Kernels |\n|---|---|---|---|\n{}",
      kNewestOpset, rows);
  text +=
      "\n## Contrib and retired operators\n\nONNX Runtime defines these. They run as standard operators, and most are "
      "[saved as such](optimizing.md).\n\n";
  for (const std::string_view name : ContribOperators()) text += fmt::format("- {}\n", name);
  return text;
}

TEST(OperatorDocs, AreCurrent) {
  const std::string page(AsText(FileBytes(kPath).bytes()));
  ASSERT_NE(page.find(kMarker), std::string::npos);
  const std::string expected = page.substr(0, page.find(kMarker) + kMarker.size()) + GenerateTables();
  if (std::getenv("EDGEINFER_UPDATE_DOCS") != nullptr) return WriteFileAtomically(kPath, AsBytes(expected));
  EXPECT_TRUE(page == expected) << kPath << " is out of date; see the top of " << __FILE__;
}

}  // namespace
}  // namespace edgeinfer
