"""Each limit of docs/limits.md that concerns a model's file: what is at it runs, and what is past it is refused."""

import numpy as np
import pytest

import onnx
from onnx import TensorProto, helper
from support.onnx_models import outputs_of, save_model
from support.program import Program, cap_memory


def nested_ifs(depth):
    body = "v0 = Neg(x)"
    for n in range(depth):
        branches = f"then_branch = t () => (float v{n}) {{ {body} }}, else_branch = e () => (float k) {{ k = Abs(x) }}"
        body = f"v{n + 1} = If<{branches}>(c)"
    return f"g (float x, bool c) => (float v{depth}) {{ {body} }}"


def test_nesting(edgeinfer, tmp_path):
    def save(depth):
        # The onnx package cannot hold a model this deep as a message, so its bytes are taken from the parser.
        text = f'<ir_version: 9, opset_import: ["" : 17]> {nested_ifs(depth)}'
        (tmp_path / "m.onnx").write_bytes(onnx.onnx_cpp2py_export.parser.parse_model(text)[2])
        return tmp_path / "m.onnx"

    assert outputs_of(edgeinfer, save(32), {"x": np.float32(3), "c": np.bool_(True)}) == [-3]
    assert "nested more than 32 deep" in edgeinfer.error("run", save(33))


def test_rank(edgeinfer, tmp_path):
    def save(rank):
        shape = ",".join(["1"] * rank)
        return save_model(tmp_path / "m.onnx", f"g (float[{shape}] x) => (float[{shape}] y) {{ y = Transpose(x) }}")

    assert outputs_of(edgeinfer, save(12), {"x": np.ones([1] * 12, np.float32)})[0].ndim == 12
    assert "rank 13, above the limit of 12" in edgeinfer.error("run", save(13))


def test_nodes(edgeinfer, tmp_path):
    model = onnx.load(save_model(tmp_path / "m.onnx", "g (float x) => (float y) { y = Neg(x) }"))
    model.graph.MergeFromString(b"\x0a\x00" * 1_000_000)
    onnx.save(model, tmp_path / "m.onnx")
    assert "1000001 nodes, and the limit is 1000000" in edgeinfer.error("run", tmp_path / "m.onnx")


def save_doubling_functions(path, levels, innermost):
    header = '<domain: "my", opset_import: ["" : 17, "my" : 1]>'
    functions = [f"{header} F{n + 1} (v) => (r) {{ t = my.F{n}(v)  r = my.F{n}(t) }}" for n in range(levels)]
    functions.append(f"{header} F0 (v) => (r) {{ {innermost} }}")
    graph = f"g (float x) => (float y) {{ y = my.F{levels}(x) }}"
    return save_model(path, "\n".join([graph, *functions]), '"" : 17, "my" : 1')


def test_functions_cannot_multiply_a_small_file(edgeinfer, tmp_path):
    model = tmp_path / "m.onnx"
    assert outputs_of(edgeinfer, save_doubling_functions(model, 5, "r = Add(v, v)"), {"x": np.float32(1)}) == [2**32]
    assert "recursive" in edgeinfer.error("run", save_doubling_functions(model, 0, "r = my.F0(v)"))
    long_list = f"c = Constant<value_ints = {[1] * 100_000}>()  r = Neg(v)"
    message = edgeinfer.error("run", save_doubling_functions(model, 14, long_list), "--max-memory", "50M")
    assert "expanding its functions: needs" in message


@pytest.mark.full
def test_functions_count_towards_the_limit_on_nodes(edgeinfer, tmp_path):
    model = save_doubling_functions(tmp_path / "m.onnx", 30, "r = Neg(v)")
    assert "more than the limit of 1000000 nodes" in edgeinfer.error("run", model, preexec_fn=cap_memory)


def save_with_external_weights(path, location, count=4):
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[count], data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value=location)
    node = helper.make_node("ReduceSum", ["w"], ["y"])
    graph = helper.make_graph([node], "g", [], [helper.make_empty_tensor_value_info("y")], [weights])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    return path


def test_external_data_stays_in_the_folder(edgeinfer, tmp_path):
    folder = tmp_path / "model"
    (folder / "inner").mkdir(parents=True)
    (tmp_path / "model-beside").mkdir()
    for file in (tmp_path / "other.bin", tmp_path / "model-beside/other.bin", folder / "inner/own.bin"):
        file.write_bytes(np.float32([1, 2, 3, 4]).tobytes())
    (folder / "file-link").symlink_to("../other.bin")
    (folder / "folder-link").symlink_to("../model-beside")
    (folder / "own-link").symlink_to("inner/own.bin")
    for location in ("inner/own.bin", "./inner/../own-link"):
        report = edgeinfer.json("run", save_with_external_weights(folder / "m.onnx", location))
        assert report["outputs"][0]["values"] == [10]
    for location in (
        "../other.bin",
        "inner/../../other.bin",
        str(tmp_path / "other.bin"),
        "file-link",
        "folder-link/other.bin",
    ):
        message = edgeinfer.error("run", save_with_external_weights(folder / "m.onnx", location))
        assert "outside the model's folder" in message, location


@pytest.fixture
def model_of_3_gb(tmp_path):
    with (tmp_path / "weights.bin").open("wb") as sparse:
        sparse.truncate(3_000_000_000)
    yield save_with_external_weights(tmp_path / "m.onnx", "weights.bin", 750_000_000)
    (tmp_path / "weights.bin").unlink()


def test_model_too_large_for_a_32_bit_process(model_of_3_gb):
    message = Program("pi2").error("run", model_of_3_gb)
    assert "too large for a 32-bit process; use a smaller model or input, or the aarch64 build" in message


def test_model_too_large_for_the_memory(edgeinfer, model_of_3_gb):
    assert "needs 3.0 GB of memory" in edgeinfer.error("run", model_of_3_gb, "--max-memory", "500M")
    assert "needs 3.0 GB of memory, but the system refused it" in edgeinfer.error(
        "run", model_of_3_gb, preexec_fn=cap_memory
    )
