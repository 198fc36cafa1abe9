"""The graphs that growth.py measures. Each is long or wide in a way that tempts some stage into quadratic work.

`onnx` is imported only where a model is written, so that the measuring process stays small.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

# A generator yields about `size` nodes in ONNX's text syntax, from "x" to the values whose names start with "y".
Lines = Iterator[str]
CONSTANTS = """float[4,4,1,1] w = {1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1}, float[4] one = {1,1,1,1},
    float[4] zero = {0,0,0,0}, int64[4] same = {1,4,2,2}"""


def repeat(size: int, *steps: str) -> Lines:
    """Each step reads {v}, the value before it, and may read {u}, the one that its round began with."""
    yield "v0 = Neg(x)"
    for n in range(size):
        yield f"v{n + 1} = " + steps[n % len(steps)].format(v=f"v{n}", u=f"v{n - n % len(steps)}", n=n)
    yield f"y = Neg(v{size})"


def branches(size: int, step: str = "LeakyRelu<alpha = {n}.5>(x)") -> Lines:
    return (f"b{n} = " + step.format(n=n) for n in range(size))


def names(stem: str, count: int) -> str:
    return ", ".join(f"{stem}{n}" for n in range(count))


def wide(size: int) -> Lines:
    yield from branches(size)
    yield f"y = Concat<axis = 0>({names('b', size)})"


def wide_repeats(size: int) -> Lines:
    yield from branches(size, "Tanh(x)")
    yield f"y = Sum({names('b', size)})"


def wide_convolutions(size: int) -> Lines:
    yield from branches(size // 2)
    yield from (f"c{n} = Conv(b{n}, w)" for n in range(size // 2))
    yield f"y = Concat<axis = 1>({names('c', size // 2)})"


def many_outputs(size: int) -> Lines:
    return (f"y{n} = LeakyRelu<alpha = {n}.5>(x)" for n in range(size))


def wide_split(size: int, listed: bool = False) -> Lines:
    parts = size // 2
    yield f"count = Constant<value_ints = [{parts}, 1, 1, 1]>()"
    yield "tiled = Tile(x, count)"
    yield f"sizes = Constant<value_ints = {[1] * parts}>()"
    yield f"{names('p', parts)} = Split(tiled{', sizes' if listed else ''})"
    yield from (f"q{n} = Identity(p{n})" for n in range(parts))
    yield from (f"r{n} = Tanh(q{n})" for n in range(parts))
    yield f"y = Concat<axis = 1>({names('r', parts)})"


def long_skips(size: int) -> Lines:
    """Half of the values are alive at once, as in a U-Net."""
    half = size // 2
    yield from (f"d{n} = Tanh({f'd{n - 1}' if n else 'x'})" for n in range(half))
    yield from (f"u{n} = Add({f'u{n - 1}' if n else 'x'}, d{half - 1 - n})" for n in range(half))
    yield f"y = Neg(u{half - 1})"


def constants(size: int) -> Lines:
    yield "k0 = Neg(one)"
    for n in range(size // 2):
        yield f"c{n} = Constant<value_float = {n}.5>()"
        yield f"k{n + 1} = Add(k{n}, c{n})"
    yield f"y = Conv(x, w, k{size // 2})"


def conditions(size: int) -> Lines:
    yield "total = ReduceSum<keepdims = 0>(x)"
    yield "flag = Cast<to = 9>(total)"
    branch = "{0}_branch = g () => (float[1,4,2,2] {0}{{n}}) {{{{ {0}{{n}} = {1}({{v}}) }}}}"
    yield from repeat(size // 3, f"If<{branch.format('then', 'Tanh')}, {branch.format('else', 'Neg')}>(flag)")


GRAPHS: dict[str, Callable[[int], Lines]] = {
    "chain": lambda size: repeat(size, "Tanh({v})", "Add({v}, {u})", "Sigmoid({v})", "Mul({v}, x)"),
    "chain-of-layers": lambda size: repeat(
        size, "Conv({v}, w)", "BatchNormalization({v}, one, zero, zero, one)", "Relu({v})", "Add({v}, {u})"
    ),
    "chain-that-vanishes": lambda size: repeat(
        size, "Identity({v})", "Transpose({v})", "Transpose({v})", "Reshape({v}, same)", "Relu({v})"
    ),
    "chain-of-constants": constants,
    "chain-of-ifs": conditions,
    "long-skips": long_skips,
    "wide": wide,
    "wide-repeats": wide_repeats,
    "wide-convolutions": wide_convolutions,
    "wide-split": wide_split,
    "wide-listed-split": lambda size: wide_split(size, listed=True),
    "many-outputs": many_outputs,
}


def write_model(text: str, path: Path) -> None:
    import onnx

    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]>\n{text}'), path)


def write_graph(kind: str, size: int, path: Path) -> None:
    lines = list(GRAPHS[kind](size))
    outputs = ", ".join(f"float[?,?,?,?] {line.split()[0]}" for line in lines if line.startswith("y"))
    write_model(f"g (float[1,4,2,2] x) => ({outputs}) <{CONSTANTS}> {{\n" + "\n".join(lines) + "\n}", path)


def write_changing_model(path: Path) -> None:
    """Packed weights, shape arithmetic, and a value whose size depends on the data."""
    weights = ", ".join(f"{(n % 7 - 3) / 10}" for n in range(4 * 3 * 3 * 3))
    write_model(
        f"""g (float[1,3,H,W] x, float[L] list) => (float[1,4,?,?] y, int64[1,?] positive)
            <float[4,3,3,3] w = {{{weights}}}> {{
            c = Conv<pads = [1,1,1,1], strides = [2,2]>(x, w)
            r = Relu(c)
            p = MaxPool<kernel_shape = [3,3], pads = [1,1,1,1], strides = [2,2]>(r)
            flat = Flatten(p)
            kept = Relu(list)
            positive = NonZero(kept)
            shape = Shape(p)
            shares = Softmax(flat)
            y = Reshape(shares, shape) }}""",
        path,
    )
