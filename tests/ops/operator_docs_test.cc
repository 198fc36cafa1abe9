// docs/operators.md is made from the operator table. To update it, from the top folder:
//   EDGEINFER_UPDATE_DOCS=1 build/host/tests/ops_tests --gtest_filter='OperatorDocs.*'
#include <cstdlib>

#include "base/text.h"
#include "graph/model.h"
#include "ops/table.h"
#include "support/models.h"
#include "transforms/contrib/contrib_operators.h"

namespace edgeinfer {
namespace {

constexpr const char* kPath = "docs/operators.md";
constexpr std::string_view kMarker = "<!-- Generated from here on, by tests/ops/operator_docs_test.cc. -->\n";

std::string DescribeTypes(DTypeSet types) {
  std::string text = ToString(types);
  const std::pair<DTypeSet, const char*> names[] = {{kAnyType, "all"},
                                                    {kArithmetic, "all but strings"},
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

std::string GenerateTables() {
  std::string text = fmt::format(
      "\n## The table\n\nEach runs from the opset shown up to {}.\n\n| Operator | From opset | Types of its data "
      "|\n|---|---|---|\n",
      kNewestOpset);
  for (const OpSpec* spec : AllOperators()) {
    if (!spec->name.starts_with(kInternalDomain))
      text += fmt::format("| {} | {} | {} |\n", spec->name, spec->since, DescribeTypes(spec->types));
  }
  text += "\n## Private operators\n\nThese run, and are saved, as standard ones.\n\n";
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
