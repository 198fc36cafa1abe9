"""Single operators in the forms, types and sizes that vision, audio, text and detection exports give them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

Random = np.random.Generator


@dataclass(frozen=True)
class Operand:
    label: str
    make: Callable[[Random], np.ndarray]
    is_constant: bool = False


@dataclass(frozen=True)
class Case:
    op: str
    operands: tuple[Operand | None, ...]
    attributes: dict[str, Any]
    outputs: int
    opset: int

    @property
    def name(self) -> str:
        operands = [x.label for x in self.operands if x and x.label]
        attributes = [f"{key}={value}".replace(" ", "") for key, value in self.attributes.items() if key != "value"]
        return " ".join([self.op, *operands, *attributes])


def case(op: str, *operands: Operand | None, outputs: int = 1, opset: int = 20, **attributes: Any) -> Case:
    return Case(op, operands, attributes, outputs, opset)


def label(kind: str, shape: tuple[int, ...]) -> str:
    return f"{kind}[{','.join(map(str, shape))}]"


def reals(*shape: int, low: float = -2, high: float = 2, dtype: str = "float32") -> Operand:
    kind = "" if dtype == "float32" else dtype
    return Operand(label(kind, shape), lambda random: random.uniform(low, high, shape).astype(dtype))


def positive(*shape: int) -> Operand:
    return reals(*shape, low=0.1, high=4)


def ints(*shape: int, low: int = 0, high: int = 100, dtype: str = "int64") -> Operand:
    return Operand(label(dtype, shape), lambda random: random.integers(low, high, shape).astype(dtype))


def octets(*shape: int) -> Operand:
    return ints(*shape, high=256, dtype="uint8")


def bools(*shape: int, share: float = 0.5) -> Operand:
    return Operand(label("bool", shape), lambda random: random.random(shape) < share)


def fixed(operand: Operand) -> Operand:
    return Operand(operand.label, operand.make, is_constant=True)


def weights(*shape: int) -> Operand:
    return fixed(reals(*shape, low=-0.1, high=0.1))


def int8_weights(*shape: int) -> Operand:
    return fixed(ints(*shape, low=-127, high=128, dtype="int8"))


def value(numbers: Any, dtype: str = "int64") -> Operand:
    return Operand(f"({numbers})".replace(" ", ""), lambda _: np.array(numbers, dtype), is_constant=True)


def real(numbers: Any) -> Operand:
    return value(numbers, "float32")


def boxes(*shape: int, side: float) -> Operand:
    def make(random: Random) -> np.ndarray:
        corner = random.uniform(0, 0.7 * side, (*shape, 2))
        return np.concatenate([corner, corner + random.uniform(0.03, 0.3, (*shape, 2)) * side], -1).astype("float32")

    return Operand(label("", (*shape, 4)), make)


def distinct(*shape: int, among: int) -> Operand:
    """Indices that do not repeat along the last axis, so that a scatter has one answer."""
    return Operand(
        label("int64", shape), lambda random: random.random((*shape[:-1], among)).argsort()[..., : shape[-1]]
    )


def coordinates(count: int, *sizes: int) -> Operand:
    def make(random: Random) -> np.ndarray:
        return np.stack(np.unravel_index(random.permutation(int(np.prod(sizes)))[:count], sizes), -1)

    return Operand(label("int64", (count, len(sizes))), make)


MAP = (1, 64, 56, 56)
TOKENS = (1, 256, 768)
SCORES = (1, 12, 128, 128)
CLASSES = (1, 21, 128, 128)
ANCHORS = (1, 8400, 80)
VOLUME = (1, 16, 16, 32, 32)
FLOAT, UINT8, INT32, INT64, BOOL, HALF, DOUBLE = 1, 2, 6, 7, 9, 10, 11


def elementwise() -> Iterator[Case]:
    activations = "Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Sigmoid Softplus Softsign Tanh"
    others = "Abs Atan Ceil Cos Erf Exp Floor IsInf IsNaN Neg Round Sign Sin Tan ThresholdedRelu"
    for op in sorted(f"{activations} {others}".split()):
        yield case(op, reals(*MAP, low=-1.5, high=1.5))
    for op in ("Log", "Reciprocal", "Sqrt"):
        yield case(op, positive(*MAP))
    for op in ("Acos", "Asin", "Atanh", "Sinh"):
        yield case(op, reals(*MAP, low=-0.9, high=0.9))
    for op in ("Abs", "Neg", "Sign"):
        yield case(op, ints(512, 512, low=-100))
    yield case("Not", bools(*SCORES))
    yield case("Clip", reals(*MAP), real(0), real(1))
    yield case("Clip", reals(*MAP), reals(low=-1, high=0), reals(low=0, high=1))
    yield case("Clip", ints(512, 512), value(10), value(50))
    for exponent in (2, 1.5, -0.5, 4):
        yield case("Pow", positive(*TOKENS), real(exponent))
    yield case("Pow", real(10), reals(*TOKENS))
    yield case("Pow", positive(*TOKENS), reals(*TOKENS))
    for op in ("Add", "Div", "Max", "Greater"):
        yield case(op, reals(*MAP), positive(*MAP))
        yield case(op, ints(512, 512), ints(512, 1, low=1))
    yield case("Mul", reals(*MAP), reals(1, 64, 1, 1))
    yield case("Mul", reals(1, 25200, 4), reals(1, 25200, 1))
    yield case("Sub", reals(1, 320, 320, 3), weights(3))
    yield case("Min", reals(300, 1, 2), reals(1, 300, 2))
    yield case("Add", reals(512, 512, dtype="float64"), reals(512, dtype="float64"))
    yield case("Add", reals(*TOKENS, dtype="float16"), reals(*TOKENS, dtype="float16"))
    yield case("Sum", reals(*MAP), reals(*MAP), reals(*MAP))
    yield case("PRelu", reals(*MAP), weights(64, 1, 1))
    yield case("Mod", ints(300, 300, high=10000), value(80))
    yield case("Mod", reals(*TOKENS), real(0.7), fmod=1)
    yield case("Equal", ints(512, 1), ints(1, 512))
    yield case("Equal", bools(*SCORES), bools(*SCORES))
    yield case("Greater", octets(640, 640), value(127, "uint8"))
    for op in ("And", "Or", "Xor"):
        yield case(op, bools(*SCORES), bools(1, 1, 128, 128))
    yield case("BitwiseAnd", ints(512, 512, dtype="int32"), value(15, "int32"))
    yield case("BitShift", octets(512, 512), value(4, "uint8"), direction="RIGHT")
    yield case("Where", bools(1, 1, 128, 128), reals(*SCORES), real(-1e4))
    yield case("Where", bools(512, 512), ints(512, 512), ints(512, 512))
    yield case("Where", bools(512, 512), octets(512, 512), octets(512, 512))
    for to in (UINT8, INT32, INT64, BOOL, HALF, DOUBLE):
        yield case("Cast", reals(*MAP, low=0, high=200), to=to)
    for source in (octets(1, 3, 320, 320), ints(512, 512), bools(512, 512), reals(512, 512, dtype="float64")):
        yield case("Cast", source, to=FLOAT)
    yield case("Cast", bools(32, 160, 160), to=UINT8)
    yield case("Cast", ints(512, 512), to=UINT8)


def reductions() -> Iterator[Case]:
    for op in ("ArgMax", "ArgMin"):
        yield case(op, reals(*CLASSES), axis=1)
        yield case(op, reals(*ANCHORS), axis=2)
    yield case("ArgMax", reals(1, 80, 8400), axis=1, select_last_index=1)
    yield case("ArgMax", reals(8, 50257), axis=-1)
    yield case("ArgMax", reals(1, 256, 256, 2), axis=3)
    yield case("ArgMax", ints(256, 512, dtype="int32"), axis=1)
    yield case("ArgMax", octets(*CLASSES), axis=1)
    for op in ("ReduceSum", "ReduceMean", "ReduceMax"):
        for axes in ([1], [2, 3], [0, 2, 3], [1, 3]):
            yield case(op, reals(4, 32, 56, 56), value(axes))
        yield case(op, reals(*ANCHORS), value([2]))
        yield case(op, reals(25200, 4), value([1]))
        yield case(op, reals(65536, 3), value([0]))
        yield case(op, ints(512, 512), value([0]))
        yield case(op, ints(512, 512, dtype="int32"), value([1]))
    yield case("ReduceMin", reals(*MAP))
    yield case("ReduceMax", octets(32, 160, 160), value([0]))
    yield case("ReduceMax", bools(512, 512, share=0.001), value([1]))
    yield case("ReduceMin", bools(512, 512, share=0.999), value([0]))
    yield case("ReduceSum", reals(512, 512, dtype="float64"), value([1]))
    for op in ("ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"):
        yield case(op, positive(*TOKENS), value([2]))
    yield case("ReduceProd", positive(300, 300, 2), value([2]))
    yield case("CumSum", reals(1, 64, 4000), value(2))
    yield case("CumSum", reals(1, 256, 256), value(1))
    yield case("CumSum", ints(64, 512), value(1))
    for op in ("GlobalAveragePool", "GlobalMaxPool"):
        yield case(op, reals(1, 1280, 7, 7))
        yield case(op, reals(*VOLUME))
    for op in ("Softmax", "LogSoftmax"):
        yield case(op, reals(*SCORES))
        yield case(op, reals(*CLASSES), axis=1)
    yield case("Softmax", reals(1, 17640, 2))
    yield case("Softmax", reals(1, 4, 8400, 16))
    yield case("Hardmax", reals(*ANCHORS))
    yield case("LayerNormalization", reals(*TOKENS), weights(768), weights(768))
    yield case("LayerNormalization", reals(1, 3136, 96), weights(96), weights(96))
    yield case("InstanceNormalization", reals(*MAP), weights(64), weights(64))
    yield case("InstanceNormalization", reals(1, 32, 16384), weights(32), weights(32))
    yield case("InstanceNormalization", reals(*VOLUME), weights(16), weights(16))
    yield case("GroupNormalization", reals(*MAP), weights(64), weights(64), num_groups=8, opset=21)
    yield case("BatchNormalization", reals(*MAP), weights(64), weights(64), weights(64), fixed(positive(64)))
    yield case("LpNormalization", reals(*TOKENS))
    yield case("LpNormalization", reals(*TOKENS), p=1)
    yield case("MeanVarianceNormalization", reals(*MAP))
    yield case("LRN", reals(*MAP), size=5)


def selections() -> Iterator[Case]:
    yield case("TopK", reals(1, 672000), value([300]), outputs=2)
    yield case("TopK", reals(1, 8400), value([1000]), outputs=2)
    yield case("TopK", reals(1, 8400), value([8400]), outputs=2)
    yield case("TopK", reals(64, 1000), value([5]), outputs=2)
    yield case("TopK", reals(1024, 1024), value([20]), outputs=2, largest=0)
    yield case("TopK", reals(4096, 8), value([2]), outputs=2)
    yield case("TopK", reals(*ANCHORS), value([1]), outputs=2)
    yield case("TopK", reals(*CLASSES), value([1]), outputs=2, axis=1)
    yield case("TopK", distinct(16, 4096, among=4096), value([50]), outputs=2)
    for count, classes, most, least in ((8400, 80, 100, 0.99), (8400, 1, 300, 0.0), (3000, 1, 3000, 0.0)):
        scores = reals(1, classes, count, low=0, high=1)
        yield case("NonMaxSuppression", boxes(1, count, side=640), scores, value([most]), real([0.5]), real([least]))
    yield case("NonMaxSuppression", boxes(1, 1917, side=1), positive(1, 90, 1917), value([10]), real([0.6]))
    yield case("NonZero", bools(*ANCHORS, share=0.01))
    yield case("NonZero", bools(320, 320))
    yield case("NonZero", ints(100000, high=2, dtype="float32"))
    yield case("Compress", reals(8400, 84), bools(8400), axis=0)
    yield case("Compress", reals(200000), bools(200000))
    yield case("Unique", ints(20000, high=1000), outputs=4)


def movements() -> Iterator[Case]:
    yield case("Gather", weights(30000, 384), ints(1, 512, high=30000))
    yield case("Gather", reals(1, 84, 8400), ints(1000, high=8400), axis=2)
    yield case("Gather", reals(100000), ints(100000, high=100000))
    yield case("Gather", reals(25200, 4), ints(20000, high=25200))
    yield case("Gather", reals(1, 320, 320, 3), value([2, 1, 0]), axis=3)
    yield case("Gather", reals(1, 100000, 4), value(2), axis=2)
    yield case("GatherElements", reals(*ANCHORS), ints(1, 1000, 80, high=8400), axis=1)
    yield case("GatherElements", reals(12, 128, 512), ints(12, 128, 128, high=512), axis=2)
    yield case("GatherND", reals(200, 200, 64), coordinates(5000, 200, 200))
    yield case("GatherND", reals(400, 400), coordinates(50000, 400, 400))
    for reduction in ("none", "add", "max"):
        scattered = distinct(256, 256, among=1024)
        yield case("ScatterElements", reals(256, 1024), scattered, reals(256, 256), axis=1, reduction=reduction)
        rows = coordinates(5000, 100, 100)
        yield case("ScatterND", reals(100, 100, 64), rows, reals(5000, 64), reduction=reduction)
    yield case("ScatterElements", reals(2000, 64), ints(8000, 64, high=2000), reals(8000, 64), reduction="add")
    yield case("ScatterElements", ints(256, 1024), distinct(256, 256, among=1024), ints(256, 256), axis=1)
    yield case("ScatterND", reals(400, 400), coordinates(50000, 400, 400), reals(50000))
    yield case("ScatterND", reals(400, 400), fixed(coordinates(50000, 400, 400)), reals(50000))
    yield case("Trilu", reals(1, 1024, 1024), value(1))
    yield case("Trilu", bools(1024, 1024), upper=0)
    yield case("OneHot", ints(128, 128, high=21), value(21), real([0, 1]))
    yield case("ReverseSequence", reals(200, 8, 256), ints(8, low=100, high=200))
    yield case("Range", ints(high=1), value(200000), value(1))
    yield case("Range", reals(low=0, high=0), real(200000), real(1))
    yield case("ConstantOfShape", ints(2, low=600, high=601))
    for shape, perm in (
        (MAP, [0, 2, 3, 1]),
        ((1, 320, 320, 3), [0, 3, 1, 2]),
        ((1, 256, 12, 64), [0, 2, 1, 3]),
        ((1, 256, 12, 64), [0, 2, 3, 1]),
        ((1, 84, 8400), [0, 2, 1]),
        ((1, 16, 2, 2, 64, 64), [0, 1, 4, 2, 5, 3]),
    ):
        yield case("Transpose", reals(*shape), perm=perm)
    yield case("Transpose", octets(1, 640, 640, 3), perm=[0, 3, 1, 2])
    yield case("Transpose", ints(512, 500))
    yield case("Concat", reals(*MAP), reals(*MAP), axis=1)
    yield case("Concat", *[reals(25200, 1)] * 4, axis=1)
    yield case("Split", reals(1, 256, 2304), outputs=3, axis=2, num_outputs=3)
    yield case("Split", reals(25200, 4), outputs=4, axis=1, num_outputs=4)
    yield case("Slice", reals(1, 8400, 84), value([4]), value([84]), value([2]))
    yield case("Slice", reals(1, 3, 640, 640), value([0, 1]), value([640, 640]), value([2, 3]), value([2, 2]))
    yield case("Slice", reals(1, 192, 1000), value([-1]), value([-1001]), value([2]), value([-1]))
    yield case("Expand", reals(1, 64, 1, 1), value([1, 64, 80, 80]))
    yield case("Expand", ints(1, 3000, 1), value([1, 3000, 80]))
    yield case("Tile", reals(1, 300, 256), value([4, 1, 2]))
    for mode in ("constant", "reflect", "edge"):
        yield case("Pad", reals(*MAP), value([0, 0, 2, 2, 0, 0, 2, 2]), mode=mode)
    yield case("Pad", reals(1, 320, 320, 3), value([0, 0, 0, 0, 0, 0, 0, 1]))
    yield case("DepthToSpace", reals(1, 48, 90, 90), blocksize=4, mode="CRD")
    yield case("DepthToSpace", reals(*MAP), blocksize=2)
    yield case("SpaceToDepth", reals(*MAP), blocksize=2)
    yield case("Col2Im", reals(1, 288, 1024), value([32, 32]), value([3, 3]), pads=[1] * 4)


def resampling() -> Iterator[Case]:
    for mode in ("nearest", "linear", "cubic"):
        yield case("Resize", reals(1, 64, 40, 40), None, real([1, 1, 2, 2]), mode=mode)
        yield case("GridSample", reals(1, 32, 64, 64), reals(1, 64, 64, 2, low=-1.1, high=1.1), mode=mode)
    yield case("Resize", reals(1, 21, 32, 32), None, real([1, 1, 8, 8]), mode="linear")
    yield case("Resize", reals(1, 3, 480, 640), None, None, value([1, 3, 224, 224]), mode="linear")
    yield case("Resize", reals(1, 3, 480, 640), None, None, value([1, 3, 224, 224]), mode="linear", antialias=1)
    yield case("Resize", octets(1, 480, 640, 3), None, None, value([1, 240, 320, 3]), mode="linear")
    yield case("Resize", reals(1, 128, 500), None, real([1, 1, 4]))
    yield case("Resize", reals(1, 8, 16, 16, 16), None, real([1, 1, 2, 2, 2]), mode="linear")
    yield case("GridSample", reals(8, 32, 40, 40), reals(8, 300, 4, 2, low=-1, high=1))
    for padding in ("border", "reflection"):
        grid = reals(1, 256, 256, 2, low=-1.1, high=1.1)
        yield case("GridSample", reals(1, 3, 256, 256), grid, padding_mode=padding, align_corners=1)
    yield case("GridSample", reals(1, 8, 16, 32, 32), reals(1, 16, 32, 32, 3, low=-1, high=1), opset=22)
    yield case("AffineGrid", reals(1, 2, 3), value([1, 3, 256, 256]))
    for side, ratio, mode in ((7, 2, "avg"), (14, 0, "avg"), (7, 2, "max")):
        bins = {"output_height": side, "output_width": side, "sampling_ratio": ratio}
        yield case("RoiAlign", reals(1, 256, 50, 50), boxes(50, side=50), ints(50, high=1), mode=mode, **bins)
    yield case("DeformConv", reals(1, 32, 28, 28), weights(32, 32, 3, 3), reals(1, 18, 28, 28), pads=[1] * 4)


def signals() -> Iterator[Case]:
    for length, step in ((400, 160), (512, 128), (2048, 512)):
        yield case("STFT", reals(1, 48000, 1), value(step), fixed(positive(length)), value(length))
    for length in (400, 512):
        yield case("DFT", reals(100, length, 1), onesided=1)
    yield case("DFT", reals(100, 512, 2), inverse=1)
    yield case("DFT", reals(16, 64, 64, 2), None, value(1))
    yield case("DFT", reals(20, 1009, 2))


def layers() -> Iterator[Case]:
    yield case("Conv", reals(*MAP), weights(64, 64, 3, 3), weights(64), pads=[1] * 4)
    yield case("Conv", reals(*MAP), weights(128, 64, 1, 1))
    yield case("Conv", reals(*MAP), weights(64, 64, 3, 3), pads=[2] * 4, dilations=[2, 2])
    yield case("Conv", reals(*MAP), weights(64, 8, 3, 3), pads=[1] * 4, group=8)
    yield case("Conv", reals(*MAP), weights(1, 64, 3, 3), pads=[1] * 4)
    yield case("Conv", reals(*MAP), reals(32, 64, 3, 3), pads=[1] * 4)
    yield case("Conv", reals(1, 3, 224, 224), weights(192, 3, 16, 16), strides=[16, 16])
    for side in (3, 7):
        yield case("Conv", reals(*MAP), weights(64, 1, side, side), pads=[side // 2] * 4, group=64)
    yield case("Conv", reals(1, 80, 1000), weights(256, 80, 3), pads=[1, 1])
    yield case("Conv", reals(1, 256, 500), weights(256, 1, 31), pads=[15, 15], group=256)
    yield case("Conv", reals(1, 1, 16000), weights(258, 1, 256), strides=[128])
    yield case("Conv", reals(*VOLUME), weights(32, 16, 3, 3, 3), weights(32), pads=[1] * 6)
    yield case("Conv", reals(*VOLUME), weights(32, 16, 3, 1, 1), pads=[1, 0, 0] * 2)
    yield case("Conv", reals(*VOLUME), weights(16, 1, 3, 3, 3), pads=[1] * 6, group=16)
    yield case("Conv", reals(1, 3, 8, 64, 64), weights(32, 3, 3, 7, 7), pads=[1, 3, 3] * 2, strides=[1, 2, 2])
    yield case("ConvTranspose", reals(*MAP), weights(64, 32, 2, 2), weights(32), strides=[2, 2])
    yield case("ConvTranspose", reals(1, 128, 20, 20), weights(128, 64, 4, 4), strides=[2, 2], pads=[1] * 4)
    yield case("ConvTranspose", reals(*MAP), weights(64, 3, 3, 3), strides=[2, 2], pads=[1] * 4, output_padding=[1, 1])
    yield case("ConvTranspose", reals(*MAP), weights(64, 1, 4, 4), strides=[2, 2], pads=[1] * 4, group=64)
    yield case("ConvTranspose", reals(1, 256, 100), weights(256, 128, 16), strides=[8], pads=[4, 4])
    yield case("ConvTranspose", reals(1, 514, 100), weights(514, 1, 512), strides=[128])
    yield case("ConvTranspose", reals(1, 32, 8, 16, 16), weights(32, 16, 2, 2, 2), strides=[2, 2, 2])
    for op in ("MaxPool", "AveragePool"):
        yield case(op, reals(1, 64, 112, 112), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        yield case(op, reals(*MAP), kernel_shape=[2, 2], strides=[2, 2])
        yield case(op, reals(1, 256, 20, 20), kernel_shape=[5, 5], pads=[2] * 4)
        yield case(op, reals(1, 1, 320, 320), kernel_shape=[9, 9], pads=[4] * 4)
        yield case(op, reals(1, 64, 4000), kernel_shape=[4], strides=[4])
        yield case(op, reals(*VOLUME), kernel_shape=[2, 2, 2], strides=[2, 2, 2])
        yield case(op, reals(*VOLUME), kernel_shape=[3, 3, 3], strides=[1, 2, 2], pads=[1] * 6)
    yield case("MaxPool", reals(*MAP), kernel_shape=[2, 2], strides=[2, 2], outputs=2)
    maxima = distinct(1, 1, 1, 40000, among=160000)
    yield case("MaxUnpool", reals(1, 1, 1, 40000), maxima, kernel_shape=[2, 2], strides=[2, 2])
    yield case("LpPool", reals(*MAP), kernel_shape=[2, 2], strides=[2, 2])
    yield case("MatMul", reals(1, 256, 384), weights(384, 1536))
    yield case("MatMul", reals(1, 12, 128, 64), reals(1, 12, 64, 128))
    yield case("MatMul", reals(100, 32), reals(32, 25600))
    yield case("MatMul", weights(80, 257), reals(1, 257, 1000))
    yield case("MatMul", reals(4096, 3, 3), reals(4096, 3, 1))
    yield case("Gemm", reals(1, 2048), weights(1000, 2048), weights(1000), transB=1)
    yield case("Einsum", reals(1, 100, 64), reals(1, 64, 56, 56), equation="bqc,bchw->bqhw")
    for op, gates in (("LSTM", 4), ("GRU", 3)):
        matrices = weights(2, gates * 128, 128), weights(2, gates * 128, 128), weights(2, gates * 256)
        yield case(op, reals(100, 1, 128), *matrices, hidden_size=128, direction="bidirectional")


def quantized() -> Iterator[Case]:
    scale, zero, no_zero = real(0.05), value(120, "uint8"), value(0, "int8")
    channel_scales, channel_zeros = fixed(positive(64)), fixed(ints(64, dtype="uint8"))
    yield case("QuantizeLinear", reals(*MAP), scale, zero)
    yield case("QuantizeLinear", reals(*MAP), channel_scales, channel_zeros)
    yield case("DequantizeLinear", octets(*MAP), scale, zero)
    yield case("DequantizeLinear", octets(*MAP), channel_scales, channel_zeros)
    yield case("DynamicQuantizeLinear", reals(*TOKENS), outputs=3)
    yield case("MatMulInteger", octets(128, 384), int8_weights(384, 1536), zero)
    yield case("ConvInteger", octets(*MAP), fixed(octets(64, 64, 3, 3)), zero, zero, pads=[1] * 4)
    factors = real(0.002), no_zero, real(0.5), zero
    yield case("QLinearMatMul", octets(128, 384), scale, zero, int8_weights(384, 1536), *factors)
    yield case("QLinearConv", octets(*MAP), scale, zero, int8_weights(64, 64, 3, 3), *factors, pads=[1] * 4)
    yield case("QLinearConv", octets(*MAP), scale, zero, int8_weights(64, 1, 3, 3), *factors, pads=[1] * 4, group=64)


def all_cases() -> list[Case]:
    groups = (elementwise, reductions, selections, movements, resampling, signals, layers, quantized)
    return [one for group in groups for one in group()]
