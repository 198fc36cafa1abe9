// Each file in this folder fills its part of Loops, in a namespace named for the instruction set.
#pragma once

#include "kernels/micro/loops/loops.h"

// An output that is exactly an input carries no dependence from one iteration to the next.
#ifdef __clang__
#define EI_VECTORIZE _Pragma("clang loop vectorize(assume_safety)")
#else
#define EI_VECTORIZE _Pragma("GCC ivdep")
#endif

namespace edgeinfer::EI_INSTRUCTION_SET {

void AddUnaryLoops(Loops& loops);
void AddBinaryLoops(Loops& loops);
void AddCastLoops(Loops& loops);
void AddInterleaveLoop(Loops& loops);
void AddReductionLoops(Loops& loops);
void AddNormalizationLoops(Loops& loops);
void AddSamplingLoops(Loops& loops);
void AddQuantizedLoops(Loops& loops);
void AddRecurrentLoops(Loops& loops);
void AddAttentionLoops(Loops& loops);
void AddCompactLoops(Loops& loops);
// In kernels/arm or kernels/x86.
void AddInt16Gemm(Loops& loops);
void AddIntegerProducts(Loops& loops);
void AddTiles(Loops& loops);
void AddInt8Tiles(Loops& loops);

Loops MakeLoops();

}  // namespace edgeinfer::EI_INSTRUCTION_SET
