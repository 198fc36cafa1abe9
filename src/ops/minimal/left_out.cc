// In the minimal build, takes the place of the operators that are both large and rare.
#include "ops/table.h"

namespace edgeinfer {
namespace {

std::unique_ptr<Operator> RefuseLeftOut(NodeView& /*node*/) {
  Fail("the minimal build of edgeinfer leaves this operator out; use the whole program");
}

constexpr OpSpec LeftOut(std::string_view name) { return {name, 1, "x*>x*", {}, RefuseLeftOut}; }

constexpr OpSpec kLeftOutPacking[] = {LeftOut("DequantizePacked"), LeftOut("Pack"), LeftOut("Unpack")};
constexpr OpSpec kLeftOutStrings[] = {
    LeftOut("RegexFullMatch"),
    LeftOut("StringConcat"),
    LeftOut("StringNormalizer"),
    LeftOut("StringSplit"),
    LeftOut("com.microsoft.MurmurHash3"),
    LeftOut("com.microsoft.Tokenizer"),
};

}  // namespace

OpGroup PackingOps() { return kLeftOutPacking; }
OpGroup StringOps() { return kLeftOutStrings; }

}  // namespace edgeinfer
