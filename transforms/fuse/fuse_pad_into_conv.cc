#include "base/checked.h"
#include "ops/nn/convolution.h"
#include "ops/tensor/pad.h"
#include "transforms/passes.h"

namespace edgeinfer {
namespace {

bool PadsWithZeros(const Pad& pad, const Node& node) {
  const Tensor* value = node.constant_input(2);
  const bool zero = node.input(2) == nullptr || (value != nullptr && (value->count() == 0 || value->Real(0) == 0));
  return pad.mode == PadMode::kConstant && pad.legacy_value == 0 && zero;
}

Outcome FusePadIntoConv(Rewrite& r) {
  const Node& padding = r.node("padded");
  const auto& pad = r.op<Pad>(padding);
  const Window& window = r.op<Conv>(r.root()).window;
  if (!PadsWithZeros(pad, padding)) return Decline("it does not pad with zeros");
  if (window.auto_pad != AutoPad::kExplicit) return Decline("the Conv computes its own padding");
  const std::optional<IntList> amounts = pad.Amounts(Operands(padding));
  if (!amounts) return Decline("the pads or the rank are not constant");
  const size_t rank = amounts->size() / 2;
  std::vector<int64_t> pads;
  for (size_t i = 0; i < amounts->size(); ++i) {
    const int64_t amount = (*amounts)[i];
    if (amount < 0) return Decline("it crops");
    if (i % rank < 2 && amount != 0) return Decline("it pads the batch or the channels");
    if (i % rank >= 2)
      pads.push_back(CheckedAdd(amount, pads.size() < window.pads.size() ? window.pads[pads.size()] : 0));
  }
  Node& conv = r.AddCopy(r.root(), r.root().inputs());
  conv.SetInput(0, padding.input(0));
  conv.EraseAttribute("auto_pad");
  conv.SetAttribute("pads", pads);
  return Replace(*conv.output());
}

std::vector<Rule> FusePadIntoConvRules() { return {{Op("Conv", {Op("Pad").As("padded")}), FusePadIntoConv}}; }

}  // namespace

const Pass kFusePadIntoConv = {
    .name = "fuse-pad-into-conv",
    .description = "Makes a Pad with zeros the padding of the Conv after it",
    .level = EI_LEVEL_ALL,
    .rules = FusePadIntoConvRules,
};

}  // namespace edgeinfer
