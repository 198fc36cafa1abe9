#pragma once

#include "transforms/pass.h"

namespace edgeinfer {

extern const Pass kEliminateCommonSubexpressions;
extern const Pass kEliminateDeadNodes;
extern const Pass kEliminateDropout;
extern const Pass kEliminateIdentity;
extern const Pass kEliminateNoopArithmetic;
extern const Pass kEliminateNoopCast;
extern const Pass kEliminateNoopExpand;
extern const Pass kEliminateNoopPad;
extern const Pass kEliminateNoopReshape;
extern const Pass kEliminateNoopSlice;
extern const Pass kEliminateNoopTranspose;
extern const Pass kEliminateUnusedInitializers;
extern const Pass kExtractConstants;
extern const Pass kFoldConstants;
extern const Pass kFoldShapes;
extern const Pass kFuseBatchNorm;
extern const Pass kFuseBias;
extern const Pass kFuseClips;
extern const Pass kFuseGelu;
extern const Pass kFuseHardSigmoid;
extern const Pass kFuseHardSwish;
extern const Pass kFuseLayerNorm;
extern const Pass kFuseMatMulAdd;
extern const Pass kFusePadIntoConv;
extern const Pass kFuseScale;
extern const Pass kFuseSwish;
extern const Pass kFuseTransposeIntoGemm;
extern const Pass kInlineConstantIf;
extern const Pass kInlineFunctions;
extern const Pass kMergeConcats;
extern const Pass kMergeDuplicateInitializers;
extern const Pass kMergeReshapes;
extern const Pass kMergeSlices;
extern const Pass kMergeTransposes;

}  // namespace edgeinfer
