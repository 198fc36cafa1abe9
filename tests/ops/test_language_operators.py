"""The contrib operators of language and speech models, with ONNX Runtime as the judge."""

import os

import numpy as np
import pytest

import edgeinfer
import onnx
from onnx import helper, numpy_helper
from support.onnx_models import judge, random_floats
from support.program import Program

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32) / 2


def codes(*shape, dtype=np.uint8):
    return RANDOM.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def ints(*values):
    return np.array(values, np.int32)


class Fed:
    """An input of the model. Other operands are initializers."""

    def __init__(self, value):
        self.value = np.asarray(value)


def save_node(path, operator, operands, outputs, **attributes):
    names = [f"x{i}" if operand is not None else "" for i, operand in enumerate(operands)]
    named = {name: operand for name, operand in zip(names, operands, strict=True) if name}
    feed = {name: operand.value for name, operand in named.items() if isinstance(operand, Fed)}
    results = [f"y{k}" for k in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, domain="com.microsoft", **attributes)],
        "g",
        [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for n, v in feed.items()],
        [onnx.ValueInfoProto(name=name) for name in results],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in named.items() if name not in feed],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return feed


def case(name, operator, operands, outputs=1, tolerance=2e-5, **attributes):
    return pytest.param(operator, operands, outputs, tolerance, attributes, id=f"{operator}-{name}")


def grouped(name, tokens, past, extra=(), lengths=None, packed=False, **attributes):
    lengths = lengths or [past + tokens]
    batch = len(lengths)
    data = (
        [Fed(floats(batch, tokens, 128)), None, None]
        if packed
        else [Fed(floats(batch, tokens, n)) for n in (64, 32, 32)]
    )
    cache = [Fed(floats(batch, 2, past, 16)) for _ in range(2)]
    operands = [*data, *cache, Fed(ints(*lengths) - 1), Fed(np.int32(max(lengths))), *extra]
    return case(name, "GroupQueryAttention", operands, 3, num_heads=4, kv_num_heads=2, **attributes)


def projecting(name, mask=None, past=None, bias=None, **attributes):
    operands = [Fed(floats(2, 5, 16)), floats(16, 48), floats(48), mask, past, bias]
    return case(name, "Attention", operands, 2 if past else 1, num_heads=2, **attributes)


def multi_head(name, keys=(2, 7, 16), rest=(), outputs=1, **attributes):
    operands = [Fed(floats(2, 7, 16)), Fed(floats(*keys)), Fed(floats(*keys)), *rest]
    return case(name, "MultiHeadAttention", operands, outputs, num_heads=2, **attributes)


def n_bits(bits, zeros, rows=3, **attributes):
    given = {"none": None, "packed": codes(20, -(-3 * bits // 8)), "float": floats(20, 3) + 2}[zeros]
    operands = [Fed(floats(2, rows, 90)), codes(20, 3, 4 * bits), floats(20, 3), given, None, floats(20)]
    return case(f"{bits}-{zeros}-{rows}", "MatMulNBits", operands, K=90, N=20, bits=bits, block_size=32, **attributes)


ANGLES = [floats(40, 8), floats(40, 8)]
PADDING = np.array([[1, 1, 1, 0, 0, 1, 1], [0, 1, 1, 1, 1, 1, 0]], np.int32)
WORDS = [Fed(ints([3, 1, 4], [1, 5, 9])), Fed(ints([0, 1, 1], [0, 0, 1]))]
CASES = [
    *(n_bits(bits, zeros, rows) for bits in (2, 4, 8) for zeros in ("none", "packed") for rows in (1, 3)),
    n_bits(4, "float"),
    grouped("prompt", 20, 0, ANGLES, do_rotary=1),
    grouped("token", 1, 9, ANGLES, do_rotary=1, rotary_interleaved=1, packed=True),
    grouped("piece", 9, 4, scale=0.4, softcap=1.5),
    grouped("window", 12, 0, local_window_size=4),
    grouped("window-token", 1, 12, local_window_size=4),
    grouped("uneven-batch", 1, 9, ANGLES, lengths=[10, 6], do_rotary=1),
    grouped("roomy-cache", 1, 16, lengths=[5]),
    grouped("smooth", 3, 0, smooth_softmax=1),
    grouped("extras", 1, 6, [*ANGLES, Fed([[17]]), Fed(floats(1, 4, 1, 7)), floats(4)], do_rotary=1),
    projecting("plain"),
    projecting("ends", Fed(ints(3, 5)), scale=0.2),
    projecting("ends-and-starts", Fed(ints(4, 5, 1, 2))),
    projecting("mask-and-bias", Fed(PADDING[:, :5].copy()), bias=Fed(floats(1, 2, 5, 5))),
    projecting("mask-per-query", Fed(RANDOM.integers(0, 2, (2, 5, 5), np.int32) | np.eye(5, dtype=np.int32))),
    projecting("past", past=Fed(floats(2, 2, 2, 3, 8)), unidirectional=1),
    case(
        "sizes",
        "Attention",
        [Fed(floats(1, 4, 8)), floats(8, 20), floats(20)],
        num_heads=2,
        qkv_hidden_sizes=[4, 4, 12],
    ),
    case(
        "per-column",
        "QAttention",
        [Fed(codes(2, 5, 64) // 2), codes(64, 96, dtype=np.int8), floats(96), Fed(np.float32(0.01)), floats(96) / 99]
        + [Fed(ints(3, 5)), Fed(np.uint8(60)), np.zeros(96, np.int8)],
        num_heads=2,
    ),
    multi_head("bias-and-mask", rest=[floats(48), Fed(PADDING), Fed(floats(2, 1, 7, 7))]),
    multi_head("cross", (2, 2, 9, 8)),
    multi_head(
        "past", rest=[None, None, None, *(Fed(floats(2, 2, 3, 8)) for _ in range(2))], outputs=3, unidirectional=1
    ),
    case("offset", "RotaryEmbedding", [Fed(floats(2, 5, 32)), Fed([3]), *ANGLES], interleaved=1),
    case("heads", "RotaryEmbedding", [Fed(floats(1, 2, 3, 16)), Fed([[7, 1, 2]]), *ANGLES]),
    case(
        "part",
        "RotaryEmbedding",
        [Fed(floats(1, 3, 64)), Fed([[7, 1, 2]]), *ANGLES],
        num_heads=2,
        rotary_embedding_dim=16,
    ),
    case(
        "all",
        "EmbedLayerNormalization",
        [*WORDS, floats(10, 8), floats(5, 8), floats(2, 8), floats(8), floats(8), Fed(ints([1, 1, 0], [1, 1, 1]))],
        3,
    ),
    case(
        "positions",
        "EmbedLayerNormalization",
        [WORDS[0], None, floats(10, 8), floats(5, 8), None, floats(8), floats(8), None, Fed(ints([4, 2, 0]))],
        2,
    ),
    case(
        "all",
        "QEmbedLayerNormalization",
        [*WORDS, codes(10, 8), codes(5, 8), codes(2, 8), codes(8), codes(8), Fed(ints([1, 1, 0], [1, 1, 1]))]
        + [np.float32(0.01)] * 5
        + [np.uint8(100)] * 5,
        2,
    ),
    *(
        case(f"{bits}-{zeros is None}", "GatherBlockQuantized", operands, bits=bits, block_size=16)
        for bits in (4, 8)
        for zeros in (None, codes(9, -(-3 * bits // 8)))
        for operands in [[codes(9, 6 * bits), Fed([[8, 0, -1]]), floats(9, 3), zeros]]
    ),
    # ONNX Runtime also rounds the input and the state to 8 bits.
    case(
        "both-ways",
        "DynamicQuantizeLSTM",
        [Fed(floats(4, 2, 6)), codes(2, 6, 32, dtype=np.int8) // 2, codes(2, 8, 32, dtype=np.int8) // 2, floats(2, 64)]
        + [None] * 4
        + [abs(floats(2, 32)) / 99, np.zeros((2, 32), np.int8), np.float32([0.01, 0.02]), np.zeros(2, np.int8)],
        3,
        tolerance=0.02,
        hidden_size=8,
        direction="bidirectional",
    ),
]


@pytest.mark.parametrize(("operator", "operands", "outputs", "tolerance", "attributes"), CASES)
def test_operator(operator, operands, outputs, tolerance, attributes, tmp_path):
    feed = save_node(tmp_path / "m.onnx", operator, operands, outputs, **attributes)
    wanted = judge(tmp_path / "m.onnx").run(None, feed)
    for level in (edgeinfer.GraphOptimizationLevel.ORT_DISABLE_ALL, edgeinfer.GraphOptimizationLevel.ORT_ENABLE_ALL):
        options = edgeinfer.SessionOptions()
        options.graph_optimization_level = level
        for got, want in zip(
            edgeinfer.InferenceSession(tmp_path / "m.onnx", options).run(None, feed), wanted, strict=True
        ):
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * abs(want).max(), strict=True)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "words"),
    [
        ("MultiHeadAttention", [Fed(floats(1, 2, 2, 3, 4))], {"num_heads": 2}, "in this form: its queries.*packed"),
        (
            "MatMulNBits",
            [Fed(floats(1, 16)), codes(1, 1, 6), floats(1)],
            {"K": 16, "N": 1, "bits": 3, "block_size": 16},
            "2, 4 or 8 bits",
        ),
        (
            "MatMulNBits",
            [Fed(floats(1, 16)), codes(1, 1, 7), floats(1)],
            {"K": 16, "N": 1, "block_size": 16},
            "needs 8 bytes",
        ),
        (
            "MatMulNBits",
            [Fed(floats(1, 16)), codes(1, 1, 8), floats(2)],
            {"K": 16, "N": 1, "block_size": 16},
            "needs 1 scales",
        ),
    ],
)
def test_a_refusal_names_the_form(operator, operands, attributes, words, tmp_path):
    save_node(tmp_path / "m.onnx", operator, operands, 1, **attributes)
    with pytest.raises(edgeinfer.Error, match=words):
        edgeinfer.InferenceSession(tmp_path / "m.onnx")


def test_inspect_estimates_the_peak_of_a_four_bit_model(tmp_path):
    operands = [Fed(floats(1, 2048)), codes(16384, 64, 16), floats(16384, 64)]
    save_node(tmp_path / "m.onnx", "MatMulNBits", operands, 1, K=2048, N=16384, block_size=32, accuracy_level=4)
    program = Program("host")
    peak = program.json("bench", tmp_path / "m.onnx", "--runs", 1, "--threads", 1)["peak_rss_bytes"]
    assert program.json("inspect", tmp_path / "m.onnx")["memory_bytes"] == pytest.approx(peak, rel=0.2)


def save_table(path, table, external):
    nodes = [helper.make_node("Gather", ["table", "ids"], ["rows"])]
    ids = helper.make_tensor_value_info("ids", onnx.TensorProto.INT64, ["n"])
    graph = helper.make_graph(
        nodes, "g", [ids], [onnx.ValueInfoProto(name="rows")], [numpy_helper.from_array(table, "table")]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]),
        path,
        save_as_external_data=external,
        location="data",
    )
    return path.with_name("data") if external else path


@pytest.mark.parametrize("external", [False, True])
def test_a_large_table_stays_in_its_file(external, tmp_path):
    table, feed = random_floats(70_000, 64), {"ids": np.array([0, 69_999, -2])}
    holder = save_table(tmp_path / "m.onnx", table, external)
    Program("host")("run", tmp_path / "m.onnx", "ids=5", "--max-memory", "1M")
    session = edgeinfer.InferenceSession(tmp_path / "m.onnx")
    with pytest.raises(edgeinfer.Error, match="index 70000 is out of range"):
        session.run(None, {"ids": np.array([70_000])})

    with holder.open("r+b") as file:
        # A new file under its name leaves the old answers.
        (tmp_path / "new").write_bytes(b"other")
        os.replace(tmp_path / "new", holder)
        np.testing.assert_array_equal(session.run(None, feed)[0], table[feed["ids"]])
        for change in (lambda: file.write(bytes(1000)), lambda: file.truncate(10)):
            change()
            file.flush()
            with pytest.raises(edgeinfer.Error, match="the file has changed"):
                session.run(None, feed)
