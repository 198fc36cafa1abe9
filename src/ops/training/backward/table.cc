#include "ops/table.h"

#include "ops/training/backward/operators.h"
#include "ops/training/backward/recurrence.h"

namespace edgeinfer {
namespace {

constexpr DTypeSet kFloat32Only = {DType::kFloat32};

constexpr OpSpec kBackwardRows[] = {
    {"edgeinfer.ActivationGradient", 1, "TT>T", kFloat32Only, Parse<ActivationGradient>, kPointwise},
    {"edgeinfer.ChannelMoments", 1, "T>TT", kFloat32Only, Parse<ChannelMoments>},
    {"edgeinfer.ChannelNorm", 1, "TTTTT>T", kFloat32Only, Parse<ChannelNorm, ChannelNorm::kOutput>},
    {"edgeinfer.ChannelNormGradient", 1, "TTTTTTtt>T", kFloat32Only, Parse<ChannelNorm, ChannelNorm::kInputGradient>},
    {"edgeinfer.ChannelNormSums", 1, "TTTTTT>TT", kFloat32Only, Parse<ChannelNorm, ChannelNorm::kParameterGradients>},
    {"edgeinfer.ConvToNarrow", 1, "TTtl>T", kFloat32Only, Parse<ConvProduct, ConvProduct::kNarrow>},
    {"edgeinfer.ConvToWeights", 1, "TTtL>T", kFloat32Only, Parse<ConvProduct, ConvProduct::kWeights>},
    {"edgeinfer.ConvToWide", 1, "TTtl>T", kFloat32Only, Parse<ConvProduct, ConvProduct::kWide>},
    {"edgeinfer.KeyedDropout", 1, "TL>T", kFloat32Only, Parse<KeyedDropout>},
    {"edgeinfer.PoolGradient", 1, "TLtt>T", kFloat32Only, Parse<PoolGradient>},
    {"edgeinfer.Positions", 1, "L>X", kFloat32Only, Parse<Positions>},
    {"edgeinfer.Product", 1, "TTt>T", kFloat32Only, Parse<MatrixProduct>},
    {"edgeinfer.Recurrence", 1, "TTtitt>TTTTTT", kFloat32Only, Parse<Recurrence, false>},
    {"edgeinfer.RecurrenceGradient", 1, "TTTiTttt>TTTT", kFloat32Only, Parse<Recurrence, true>},
    {"edgeinfer.ResizeGradient", 1, "TrflL>T", kFloat32Only, Parse<ResizeGradient>, kMapsAxes},
    {"edgeinfer.ScatterAdd", 1, "TIL>T", kFloat32Only, Parse<ScatterAdd>},
    {"edgeinfer.SumToShape", 1, "TL>T", kFloat32Only, Parse<SumToShape>, kMapsAxes},
};

}  // namespace

OpGroup BackwardOps() { return kBackwardRows; }

}  // namespace edgeinfer
