#include "kernels/micro/loops/parts.h"

#define EI_QUOTE_TOKEN(name) #name
#define EI_QUOTE(name) EI_QUOTE_TOKEN(name)

namespace edgeinfer::EI_INSTRUCTION_SET {

Loops MakeLoops() {
  Loops loops{};
  loops.instruction_set = EI_QUOTE(EI_INSTRUCTION_SET);
  AddUnaryLoops(loops);
  AddBinaryLoops(loops);
  AddCastLoops(loops);
  AddReductionLoops(loops);
  AddNormalizationLoops(loops);
  AddSamplingLoops(loops);
  AddQuantizedLoops(loops);
  AddRecurrentLoops(loops);
  AddInterleaveLoop(loops);
  AddInt16Gemm(loops);
  AddTiles(loops);
  AddAttentionLoops(loops);
  AddCompactLoops(loops);
  AddIntegerProducts(loops);
  return loops;
}

}  // namespace edgeinfer::EI_INSTRUCTION_SET
