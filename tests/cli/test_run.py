"""run, bench, test, check and inspect, as a user meets them."""

import shutil

import numpy as np
import pytest

import onnx
from support.media import echo_model
from support.onnx_models import outputs_of, random_floats, save_model
from support.program import EXAMPLE, ROOT, run

MODEL = EXAMPLE / "model.onnx"


@pytest.fixture
def two_inputs(tmp_path):
    text = "g (float[N,3] a, float[3] b) => (float[N,3] z, int64[2] shape) { z = Sub(a, b) shape = Shape(z) }"
    return save_model(tmp_path / "two.onnx", text)


def test_demo_names_the_picture():
    assert run([ROOT / "scripts/demo.sh"]).stdout.splitlines()[1].endswith("ankle boot")


def test_a_model_alone_gets_a_summary_and_a_time(edgeinfer):
    done = edgeinfer("run", MODEL, "--no-recipe")
    assert "scores: float32 [1,10]" in done.stdout and "max" in done.stdout
    assert "seeded random values, and free dimensions are 1" in done.stderr and " ms" in done.stderr
    assert edgeinfer("run", MODEL, "--no-recipe").stdout == done.stdout


def test_inputs_bind_by_name_then_in_order(edgeinfer, two_inputs, tmp_path):
    a, b = random_floats(2, 3), random_floats(3)
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b=1.npy", b)
    np.savez_compressed(tmp_path / "named.npz", b=b, a=a)
    np.savez(tmp_path / "unnamed.npz", a, b)
    onnx.save_tensor(onnx.numpy_helper.from_array(b, "b"), tmp_path / "b.pb")
    for inputs in (["a.npy", "b=b=1.npy"], ["b=b=1.npy", "a.npy"], ["named.npz"], ["unnamed.npz"], ["b.pb", "a.npy"]):
        z, shape = edgeinfer.json("run", two_inputs, *inputs, cwd=tmp_path)["outputs"]
        assert (z["name"], z["dtype"], z["shape"], shape["values"]) == ("z", "float32", [2, 3], [2, 3])
        np.testing.assert_array_equal(np.float32(z["values"]), (a - b).ravel())
    assert edgeinfer.json("run", two_inputs, "a=2.5", "b=1")["outputs"][0]["values"] == [1.5] * 3


def test_outputs_are_saved_in_graph_order(edgeinfer, two_inputs, tmp_path):
    edgeinfer("run", two_inputs, "-o", tmp_path / "out.npz")
    assert list(np.load(tmp_path / "out.npz")) == ["z", "shape"]
    assert "2 outputs" in edgeinfer.error("run", two_inputs, "-o", tmp_path / "out.npy")
    edgeinfer("run", MODEL, "-o", tmp_path / "one.npy")
    edgeinfer("run", MODEL, "-o", tmp_path / "one.pb")
    saved = onnx.numpy_helper.to_array(onnx.load_tensor(tmp_path / "one.pb"))
    np.testing.assert_array_equal(np.load(tmp_path / "one.npy"), saved)


def test_npy_in_any_order_or_precision(edgeinfer, tmp_path):
    x = random_floats(2, 3, 4)
    for stored in (np.asfortranarray(x), x.astype(">f4"), x.astype(np.float64)):
        np.testing.assert_array_equal(outputs_of(edgeinfer, echo_model(tmp_path, "float[2,3,4]"), {"x": stored})[0], x)


def test_bad_inputs_name_the_file_and_the_cause(edgeinfer, two_inputs, tmp_path):
    np.save(tmp_path / "shape.npy", random_floats(2, 4))
    np.save(tmp_path / "type.npy", np.zeros((2, 3), np.int32))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "shape.npy").read_bytes()[:-1])
    (tmp_path / "cut.png").write_bytes((EXAMPLE / "boot.png").read_bytes()[:100])
    (tmp_path / "text.txt").write_text("one two three")
    causes = {
        "shape.npy": "input 'a' must be float32 [N,3], but has shape [2,4]",
        "type.npy": "input 'a' must be float32, but is int32",
        "cut.npy": "truncated",
        "cut.png": "damaged PNG",
        "text.txt": "format is not known",
        "absent.npy": "No such file",
    }
    for name, cause in causes.items():
        message = edgeinfer.error("run", two_inputs, tmp_path / name, "b=0")
        assert name in message and cause in message
    assert "input 'b' (float32 [3]) is missing" in edgeinfer.error("run", two_inputs, "a=0")
    assert "there is no input 'c'" in edgeinfer.error("run", two_inputs, "c=0")
    assert "absent.onnx: cannot open it" in edgeinfer.error("run", "absent.onnx")
    assert "the free dimensions are 'N'" in edgeinfer.error("run", two_inputs, "--dim", "batch=2")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run"],
        ["model.onnx"],
        ["run", MODEL, "--opt", "max"],
        ["run", MODEL, "--dim", "batch"],
        ["optimize", MODEL],
    ],
)
def test_bad_usage_has_status_2(edgeinfer, arguments):
    assert edgeinfer.error(*arguments, status=2)


def test_dimensions_by_name_denotation_and_shape(edgeinfer, two_inputs):
    model = onnx.load(two_inputs)
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    onnx.save(model, two_inputs)
    for flags in (["--dim", "N=4"], ["--dim", "DATA_BATCH=4"], ["--input-shape", "a=4x3"]):
        assert edgeinfer.json("run", two_inputs, *flags)["outputs"][0]["shape"] == [4, 3]


def test_json_stays_valid_for_odd_names_and_values(edgeinfer, tmp_path):
    model = onnx.load(save_model(tmp_path / "m.onnx", "g (float[1] x) => (float[1] y) { y = Log(x) }"))
    model.graph.node[0].output[0] = model.graph.output[0].name = name = 'a"\\\x1b[2J\u00e9'
    onnx.save(model, tmp_path / "m.onnx")
    assert edgeinfer.json("run", tmp_path / "m.onnx", "x=0")["outputs"] == [
        {"name": name, "dtype": "float32", "shape": [1], "values": [None]}
    ]
    assert "\x1b" not in edgeinfer("run", tmp_path / "m.onnx").stdout


def test_bench_and_its_profile(edgeinfer):
    result = edgeinfer.json("bench", MODEL, "--runs", 3, "--warmup", 0, "--profile")
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p99_ms"]
    assert result["load_ms"] > 0 and result["peak_rss_bytes"] > 1e6
    assert sum(node["share"] for node in result["profile"]) == pytest.approx(1, abs=1e-3)
    assert "".join(node["kernel"] for node in result["profile"] if node["op"] == "Conv").count("conv") == 2
    as_written = edgeinfer.json("run", MODEL, "--opt", "none", "--profile")["profile"]
    assert [node["op"] for node in as_written] == [node.op_type for node in onnx.load(MODEL).graph.node]
    assert {node["kernel"] for node in as_written} == {"reference", "view"}


def test_a_wrong_result_fails_the_case(edgeinfer, tmp_path):
    for name in ("good", "bad"):
        shutil.copytree(EXAMPLE, tmp_path / name)
    wrong = onnx.numpy_helper.from_array(np.full((1, 10), 0.1, np.float32))
    onnx.save_tensor(wrong, tmp_path / "bad/test_data_set_0/output_0.pb")
    report = edgeinfer("test", tmp_path, status=1).stdout
    assert "output 'scores': 10 of 10 elements differ" in report and report.endswith("1 passed, 1 failed\n")
    assert "no test case" in edgeinfer.error("test", tmp_path / "good/test_data_set_0")


def test_check_lists_every_problem(edgeinfer, tmp_path):
    assert edgeinfer.json("check", MODEL) == {"valid": True, "runnable": True, "problems": [], "unsupported": []}
    text = """g (float[2] x, int64[2] n) => (float[2] a, float[2] b, float[2] c, float[2] d, float[2] e) {
        a = Add(x, n)  b = Relu(ghost)  c = Softmax<axis = 3>(x)  d = Zig(x)  e = Zag(x) }"""
    result = edgeinfer.json("check", save_model(tmp_path / "m.onnx", text), status=1)
    assert not result["valid"] and not result["runnable"]
    assert len(result["problems"]) == 3 and result["unsupported"] == ["Zag (1 node)", "Zig (1 node)"]


def test_inspect_counts_the_work(edgeinfer):
    result = edgeinfer.json("inspect", MODEL)
    assert result["inputs"] == [{"name": "picture", "dtype": "float32", "shape": ["batch", 1, 28, 28]}]
    assert result["free_dimensions"] == ["batch"] and result["operators"]["Conv"] == 2
    assert result["multiply_adds"] == 8 * 28 * 28 * 9 + 16 * 14 * 14 * 8 * 9 + 784 * 10
    larger = edgeinfer.json("inspect", MODEL, "--dim", "batch=10")
    assert larger["multiply_adds"] == 10 * result["multiply_adds"]
    assert larger["memory_bytes"] > result["memory_bytes"] > 4 * result["parameters"]
    assert "multiply-adds: 290080" in edgeinfer("inspect", MODEL).stdout
