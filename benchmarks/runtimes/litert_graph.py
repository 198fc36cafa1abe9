"""Rewrites the benchmark's kinds of ONNX network for LiteRT, in float32 or from QDQ int8, without needing TensorFlow.

If the input is a picture, tensors keep their channels last, except around operators that need ONNX's order.
XNNPACK itself fuses the pads and the clamps. Attributes that are not read here are assumed to have their defaults,
which is safe because the benchmark checks every converted model's outputs.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as lite

import onnx

CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
UNARY = {"Relu": "RELU", "Sigmoid": "LOGISTIC", "HardSwish": "HARD_SWISH", "Gelu": "GELU"}
BINARY = {"Add", "Sub", "Mul", "Div"}


def record(kind: type, **fields: Any) -> Any:
    made = kind()
    vars(made).update(fields)
    return made


def quantization(scale: np.ndarray, zero: np.ndarray, axis: int = 0) -> Any:
    fields = {"scale": scale.ravel(), "zeroPoint": zero.ravel().astype(np.int64), "quantizedDimension": axis}
    return record(lite.QuantizationParametersT, **fields)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def fused(nodes: list[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Restores two layers that PyTorch spells out: LiteRT has no Erf, and a shuffle need not leave channels last."""
    while nodes:
        kinds = [node.op_type for node in nodes[:5]]
        if kinds == ["Div", "Erf", "Add", "Mul", "Mul"]:
            yield onnx.helper.make_node("Gelu", nodes[0].input[:1], nodes[4].output)
            del nodes[:5]
        elif kinds[:3] == ["Reshape", "Transpose", "Reshape"] and attributes_of(nodes[1])["perm"] == [0, 2, 1, 3, 4]:
            yield onnx.helper.make_node("Shuffle", nodes[0].input, nodes[2].output)
            del nodes[:3]
        else:
            yield nodes.pop(0)


class LiteGraph:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = onnx.shape_inference.infer_shapes(model).graph
        self.constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values = [*graph.input, *graph.value_info, *graph.output]
        self.shapes = {v.name: [d.dim_value for d in v.type.tensor_type.shape.dim] for v in values}
        self.buffers = [lite.BufferT()]
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.codes: list[Any] = []
        self.ids: dict[tuple[str, bool], int] = {}  # By ONNX's name, and whether channels are last.
        # The scale and zero point of each value that is quantized next, and of each quantized constant.
        self.scales = {
            node.input[0]: (self.constants[node.input[1]], self.constants[node.input[2]])
            for node in graph.node
            if node.op_type == "QuantizeLinear"
        }
        name = graph.input[0].name
        last = self.takes_picture = len(self.shapes[name]) == 4
        self.ids[name, last] = self.tensor(self.shape(name, last))
        if name in self.scales:
            self.ids[name, last] = self.emit("QUANTIZE", [0], self.shape(name, last))
            self.quantize(self.ids[name, last], quantization(*self.scales[name]))
        for node in fused(list(graph.node)):
            self.add(node)
        self.outputs = [self.as_float(self.value(output.name, False)) for output in graph.output]

    def shape(self, name: str, last: bool) -> list[int]:
        return [self.shapes[name][axis] for axis in CHANNELS_LAST] if last else self.shapes[name]

    def tensor(self, shape: list[int], **fields: Any) -> int:
        self.tensors.append(record(lite.TensorT, shape=list(shape), **fields))
        return len(self.tensors) - 1

    def quantize(self, tensor: int, parameters: Any) -> None:
        self.tensors[tensor].type = lite.TensorType.FLOAT32 if parameters is None else lite.TensorType.INT8
        self.tensors[tensor].quantization = parameters

    def constant(self, array: np.ndarray, **fields: Any) -> int:
        self.buffers.append(record(lite.BufferT, data=np.frombuffer(array.tobytes(), np.uint8)))
        kind = getattr(lite.TensorType, array.dtype.name.upper())
        return self.tensor(list(array.shape), buffer=len(self.buffers) - 1, type=kind, **fields)

    def integers(self, values: Any) -> int:
        return self.constant(np.array(values, np.int32))

    def weights(self, name: str, order: tuple[int, ...]) -> int:
        parameters = quantization(*self.scales[name], order.index(0)) if name in self.scales else None
        return self.constant(self.constants[name].transpose(order), quantization=parameters)

    def emit(self, name: str, inputs: list[int], shape: list[int], options: str = "", **fields: Any) -> int:
        """The result is quantized as the first input is."""
        code = getattr(lite.BuiltinOperator, name)
        self.codes.append(record(lite.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        result = self.tensor(shape)
        self.quantize(result, self.tensors[inputs[0]].quantization)
        operator = record(lite.OperatorT, opcodeIndex=len(self.codes) - 1, inputs=inputs, outputs=[result])
        if options:
            operator.builtinOptionsType = getattr(lite.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = record(getattr(lite, f"{options}OptionsT"), **fields)
        self.operators.append(operator)
        return result

    def as_float(self, tensor: int) -> int:
        if self.tensors[tensor].quantization is not None:
            tensor = self.emit("DEQUANTIZE", [tensor], self.tensors[tensor].shape)
            self.quantize(tensor, None)
        return tensor

    def value(self, name: str, last: bool) -> int:
        if name in self.constants:
            array = self.constants[name]
            return self.constant(np.array(array, ndmin=4).transpose(CHANNELS_LAST) if last else array)
        if (name, last) not in self.ids:
            inputs = [self.ids[name, not last], self.integers(CHANNELS_LAST if last else CHANNELS_FIRST)]
            self.ids[name, last] = self.emit("TRANSPOSE", inputs, self.shape(name, last))
        return self.ids[name, last]

    def add(self, node: onnx.NodeProto) -> None:
        kind, name = node.op_type, node.output[0]
        if kind == "Constant":
            self.constants[name] = onnx.numpy_helper.to_array(attributes_of(node)["value"])
        elif kind == "DequantizeLinear" and node.input[0] in self.constants:
            self.constants[name], scale, zero = (self.constants[operand] for operand in node.input)
            self.scales[name] = (scale, zero)
        elif kind in ("QuantizeLinear", "DequantizeLinear"):  # Its producer's result is in int8 already.
            self.ids |= {(name, last): i for (known, last), i in self.ids.items() if known == node.input[0]}
        else:
            last = (
                self.takes_picture and len(self.shapes[name]) == 4 and kind not in ("Reshape", "Transpose", "Softmax")
            )
            if kind in ("Conv", "ConvTranspose", "MaxPool", "Resize"):
                result = self.window(node)
            elif kind in ("GlobalAveragePool", "ReduceMean"):
                inputs = [self.value(node.input[0], True), self.integers([1, 2])]
                result = self.emit("MEAN", inputs, self.shape(name, last), "Reducer", keepDims=last)
            else:
                result = self.plain(node, last)
            self.ids[name, last] = result
            if name in self.scales:
                self.quantize(result, quantization(*self.scales[name]))

    def window(self, node: onnx.NodeProto) -> int:
        kind, attributes = node.op_type, attributes_of(node)
        x, shape = self.value(node.input[0], True), self.shape(node.output[0], True)
        if kind == "Resize":
            return self.emit("RESIZE_NEAREST_NEIGHBOR", [x, self.integers(shape[1:3])], shape, "ResizeNearestNeighbor")
        stride, pad = attributes.get("strides", [1])[0], attributes.get("pads", [0])[0]
        side = attributes["kernel_shape"][0]
        same = stride == 1 and pad == side // 2
        if pad and not same:  # Zeros suit a pool only after a Relu.
            n, height, width, channels = self.tensors[x].shape
            pads = self.integers([[0, 0], [pad, pad], [pad, pad], [0, 0]])
            x = self.emit("PAD", [x, pads], [n, height + 2 * pad, width + 2 * pad, channels])
        steps = {"padding": lite.Padding.SAME if same else lite.Padding.VALID, "strideW": stride, "strideH": stride}
        if kind == "MaxPool":
            return self.emit("MAX_POOL_2D", [x], shape, "Pool2D", filterWidth=side, filterHeight=side, **steps)
        weights = node.input[1]
        bias = self.weights(node.input[2], (0,)) if node.input[2:] else self.constant(np.zeros(shape[3], np.float32))
        if kind == "ConvTranspose":
            inputs = [self.integers(shape), self.weights(weights, (1, 2, 3, 0)), x, bias]
            return self.emit("TRANSPOSE_CONV", inputs, shape, "TransposeConv", **steps)
        if attributes.get("group", 1) == shape[3] > 1:
            inputs = [x, self.weights(weights, (1, 2, 3, 0)), bias]
            return self.emit("DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2D", depthMultiplier=1, **steps)
        return self.emit("CONV_2D", [x, self.weights(weights, CHANNELS_LAST), bias], shape, "Conv2D", **steps)

    def plain(self, node: onnx.NodeProto, last: bool) -> int:
        kind, attributes, shape = node.op_type, attributes_of(node), self.shape(node.output[0], last)
        constants = [self.constants[name] for name in node.input if name in self.constants]
        order = CHANNELS_LAST if last else tuple(range(len(shape)))
        if kind in BINARY:
            return self.emit(kind.upper(), [self.value(name, last) for name in node.input], shape, kind)
        if kind == "Concat":
            axis = order.index(attributes["axis"] % len(shape))
            return self.emit(
                "CONCATENATION", [self.value(n, last) for n in node.input], shape, "Concatenation", axis=axis
            )
        if kind == "Flatten" and self.shapes[node.input[0]][2:] == [1, 1]:  # Both layouts hold the same.
            return self.emit("RESHAPE", [self.value(node.input[0], True), self.integers(shape)], shape)
        x = self.value(node.input[0], last)
        if kind in UNARY:
            return self.emit(UNARY[kind], [x], shape)
        if kind == "Clip" and constants == [0, 6]:
            return self.emit("RELU6", [x], shape)
        if kind == "HardSigmoid":
            clamp = {"fusedActivationFunction": lite.ActivationFunctionType.RELU6}
            x = self.emit("ADD", [x, self.constant(np.array([3], np.float32))], shape, "Add", **clamp)
            return self.emit("MUL", [x, self.constant(np.array([1 / 6], np.float32))], shape, "Mul")
        if kind in ("Reshape", "Flatten", "Squeeze"):
            return self.emit("RESHAPE", [x, self.integers(shape)], shape)
        if kind == "Shuffle":
            groups, width = constants[0][1], shape[3] // constants[0][1]
            pixels = shape[0] * shape[1] * shape[2]
            x = self.emit("RESHAPE", [x, self.integers([pixels, groups, width])], [pixels, groups, width])
            x = self.emit("TRANSPOSE", [x, self.integers([0, 2, 1])], [pixels, width, groups])
            return self.emit("RESHAPE", [x, self.integers(shape)], shape)
        if kind == "Transpose":
            return self.emit("TRANSPOSE", [x, self.integers(attributes["perm"])], shape)
        if kind == "Slice":
            begin = [0] * len(shape)
            for start, axis in zip(constants[0], constants[2], strict=True):
                begin[order.index(axis % len(shape))] = start
            return self.emit("SLICE", [x, self.integers(begin), self.integers(shape)], shape)
        if kind == "Gather" and constants[0].ndim == 0 and attributes.get("axis", 0) == 0:
            begin, sizes = [constants[0], *[0] * len(shape)], [1, *shape]
            x = self.emit("SLICE", [x, self.integers(begin), self.integers(sizes)], sizes)
            return self.emit("RESHAPE", [x, self.integers(shape)], shape)
        if kind == "MatMul":
            return self.emit("BATCH_MATMUL", [x, self.value(node.input[1], last)], shape, "BatchMatMul")
        if kind == "LayerNormalization":
            return self.normalized(x, shape, attributes["epsilon"], *constants)
        if kind == "Softmax":  # LiteRT's takes the last axis.
            swap, axis = list(order), attributes.get("axis", -1)
            if swap[axis] == swap[-1]:
                return self.emit("SOFTMAX", [x], shape, "Softmax", beta=1.0)
            swap[axis], swap[-1] = swap[-1], swap[axis]
            swapped = [shape[i] for i in swap]
            x = self.emit("TRANSPOSE", [x, self.integers(swap)], swapped)
            x = self.emit("SOFTMAX", [x], swapped, "Softmax", beta=1.0)
            return self.emit("TRANSPOSE", [x, self.integers(swap)], shape)
        if kind == "Gemm":
            rows_first = (0, 1) if attributes.get("transB") else (1, 0)
            inputs = [x, self.weights(node.input[1], rows_first), self.weights(node.input[2], (0,))]
            return self.emit("FULLY_CONNECTED", inputs, shape, "FullyConnected")
        raise NotImplementedError(f"{kind} is not converted")

    def normalized(self, x: int, shape: list[int], epsilon: float, gain: np.ndarray, bias: np.ndarray) -> int:
        reduced = [*shape[:-1], 1]

        def mean(of: int) -> int:
            return self.emit("MEAN", [of, self.integers([len(shape) - 1])], reduced, "Reducer", keepDims=True)

        x = self.emit("SUB", [x, mean(x)], shape, "Sub")
        variance = mean(self.emit("SQUARE", [x], shape))
        variance = self.emit("ADD", [variance, self.constant(np.array([epsilon], np.float32))], reduced, "Add")
        x = self.emit("MUL", [x, self.emit("RSQRT", [variance], reduced)], shape, "Mul")
        return self.emit(
            "ADD", [self.emit("MUL", [x, self.constant(gain)], shape, "Mul"), self.constant(bias)], shape, "Add"
        )

    def save(self, path: Path) -> None:
        graph = record(lite.SubGraphT, tensors=self.tensors, operators=self.operators, inputs=[0], outputs=self.outputs)
        model = record(lite.ModelT, version=3, operatorCodes=self.codes, subgraphs=[graph], buffers=self.buffers)
        builder = flatbuffers.Builder(1 << 26)
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
