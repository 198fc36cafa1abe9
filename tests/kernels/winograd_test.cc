// Each of Winograd's methods, whichever this processor's cache would choose, against the direct product.
#include <cmath>

#include "kernels/chains/chain.h"
#include "kernels/chains/stages.h"
#include "kernels/platform/cpu.h"
#include "support/models.h"

namespace edgeinfer {
namespace {

constexpr WinogradMethod kMethods[] = {{2, false}, {4, false}, {2, true}, {4, true}};

Tensor Waves(const Shape& shape, double amplitude) {
  Tensor tensor(DType::kFloat32, shape);
  for (int64_t i = 0; i < tensor.count(); ++i)
    tensor.SetReal(i, amplitude * std::sin(static_cast<double>(i * i % 9973)));
  return tensor;
}

// A 3x3 layer with a bias and a residual sum, on channels-last tensors.
class ThreeByThree {
 public:
  ThreeByThree(const Shape& input, int64_t outputs, const Shape& pads, const Tiles& tiles)
      : x(Waves(input, 1)),
        tiles_(tiles),
        layer_{.weights = Waves({outputs, input[3], 3, 3}, 0.1), .bias = Waves({outputs}, 1)},
        addend_(Waves({input[0], input[1] + pads[0] + pads[2] - 2, input[2] + pads[1] + pads[3] - 2, outputs}, 1)) {
    layer_.window = Window{.pads = IntList(pads)}.WithKernel({3, 3});
  }

  // The direct product without a method.
  KernelPtr Make(std::optional<WinogradMethod> method) const {
    const size_t inputs = ToSize(x.dim(3));
    const size_t outputs = ToSize(addend_.dim(3));
    const EpilogueSteps epilogue = {.adds_second = true};
    const StagePtr stage =
        method ? MakeWinogradStage(tiles_, layer_, epilogue, *method) : MakeGemmConvStage(tiles_, layer_, epilogue);
    if (tiles_.to_float == nullptr)
      return MakeChainKernel({{{inputs, 4, 0}, {outputs, 4, 1}, {outputs, 4}}, {{stage, {0}, {{1}}, {2}}}});
    return MakeChainKernel({{{inputs, 4, 0}, {outputs, 4, 1}, {inputs, 2}, {outputs, 2}, {outputs, 2}, {outputs, 4}},
                            {{MakeConversionStage(tiles_, false, inputs), {0}, {}, {2}},
                             {MakeConversionStage(tiles_, false, outputs), {1}, {}, {3}},
                             {stage, {2}, {{3}}, {4}},
                             {MakeConversionStage(tiles_, true, outputs), {4}, {}, {5}}}});
  }

  Tensor Run(Kernel& kernel, ThreadPool& threads) const {
    Tensor y(DType::kFloat32, addend_.shape());
    const std::vector<const Tensor*> in = {&x, &addend_};
    const std::vector<Tensor*> out = {&y};
    Tensor scratch(DType::kUint8, {*kernel.Prepare(Inputs(in), Outputs(out), threads)});
    kernel.Run(Inputs(in), Outputs(out), {threads, scratch.bytes()});
    return y;
  }

  Tensor x;

 private:
  const Tiles& tiles_;
  ConvLayer layer_;
  Tensor addend_;
};

// Calls check(tiles, method, whether they are float16).
template <typename Check>
void ForEachMethod(const Check& check) {
  for (const Loops& loops : UsableLoops()) {
    // A later set that only adds other types has the first one's float32 tiles.
    const bool repeats = &loops != UsableLoops().data() && loops.float_tiles == UsableLoops()[0].float_tiles;
    for (const Tiles* tiles : {repeats ? nullptr : loops.float_tiles, loops.half_tiles}) {
      for (const WinogradMethod& method : kMethods) {
        if (tiles == nullptr || (method.side == 4 && tiles->winograd_4x4.input == nullptr)) continue;
        SCOPED_TRACE(fmt::format("{}, {} bytes, side {}, streamed: {}", loops.instruction_set, tiles->element_size,
                                 method.side, method.streams_weights));
        check(*tiles, method, tiles->element_size == 2);
      }
    }
  }
}

TEST(WinogradKernel, GivesTheDirectSumsOnAnyNumberOfThreads) {
  ThreadPool one(1);
  ThreadPool three(3);
  ForEachMethod([&](const Tiles& tiles, WinogradMethod method, bool is_half) {
    // Several passes in depth; a last panel that is not whole; several blocks, which cross from one picture to the
    // next.
    for (const ThreeByThree& layer : {ThreeByThree({1, 5, 7, 75}, 70, {1, 1, 1, 1}, tiles),
                                      ThreeByThree({2, 27, 26, 9}, 11, {0, 2, 1, 0}, tiles)}) {
      const KernelPtr kernel = layer.Make(method);
      const Tensor got = layer.Run(*kernel, one);
      const Tensor want = layer.Run(*layer.Make(std::nullopt), one);
      EXPECT_FALSE(FindMismatch(got, want, {.absolute = (is_half ? 2e-2 : 2e-5) * LargestMagnitude(want)}));
      EXPECT_FALSE(FindMismatch(layer.Run(*kernel, three), got, {}));
    }
  });
}

// Puts a value at each place of a tile, and at the edges.
TEST(WinogradKernel, KeepsOutliersInTheirWindows) {
  constexpr int64_t kHeight = 7;
  constexpr int64_t kWidth = 9;
  constexpr int64_t kInputs = 10;
  constexpr int64_t kOutputs = 19;
  ThreadPool one(1);
  ThreadPool three(3);
  ForEachMethod([&](const Tiles& tiles, WinogradMethod method, bool is_half) {
    const std::vector<float> values =
        is_half ? std::vector<float>{NAN, INFINITY, -6e4, 9999, 300}
                : std::vector<float>{NAN, INFINITY, -3.4e38F, 1e9, -1e6, 3e4, -9999, 2000, 400, -50, 1e20F};
    ThreeByThree layer({1, kHeight, kWidth, kInputs}, kOutputs, {1, 1, 1, 1}, tiles);
    const KernelPtr winograd = layer.Make(method);
    const KernelPtr direct = layer.Make(std::nullopt);
    const Tensor plain = layer.x;
    for (int64_t place = 0; place < kHeight * kWidth; ++place) {
      const float value = values[ToSize(place) % values.size()];
      layer.x = plain.Clone();
      layer.x.SetReal(place * kInputs + (place % 2 == 0 ? kInputs - 1 : place % kInputs), value);
      const Tensor got = layer.Run(*winograd, place % 3 == 0 ? three : one);
      const Tensor want = layer.Run(*direct, one);
      for (int64_t i = 0; i < want.count(); ++i) {
        const int64_t pixel = i / kOutputs;
        const bool inside =
            std::abs(pixel / kWidth - place / kWidth) <= 1 && std::abs(pixel % kWidth - place % kWidth) <= 1;
        const double noise = (is_half ? 3e-2 : 1e-4) + (inside ? std::abs(value) * (is_half ? 1e-3 : 1e-6) : 0);
        const bool same = std::isfinite(want.Real(i)) ? std::abs(got.Real(i) - want.Real(i)) <= noise
                          : std::isnan(want.Real(i))  ? std::isnan(got.Real(i))
                                                      : std::isinf(got.Real(i)) || is_half;
        ASSERT_TRUE(same) << value << " at " << place << " gives " << got.Real(i) << ", not " << want.Real(i);
      }
    }
  });
}

}  // namespace
}  // namespace edgeinfer
