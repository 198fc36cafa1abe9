"""Saving, judged by ONNX's checker and by ONNX Runtime."""

import json
import resource
import shutil
import signal

import numpy as np
import onnxruntime
import pytest

import onnx
from onnx import numpy_helper
from support.onnx_models import judge, outputs_of, random_floats, save_model
from support.program import EXAMPLE, cases, real_models

MODEL = EXAMPLE / "model.onnx"


def passes_checker(path):
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return print(error)
    return True


def gives_expected_outputs(path, case):
    def read(folder, stem):
        tensors = map(onnx.load_tensor, sorted(folder.glob(f"{stem}_*.pb"), key=lambda p: (len(p.name), p.name)))
        return {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}

    def matches(got, want):
        if got.shape != want.shape or want.dtype.kind != "f":
            return np.array_equal(got, want)
        return np.allclose(got, want, equal_nan=True, **json.loads((case / "data.json").read_text()))

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    try:
        session = onnxruntime.InferenceSession(str(path), options)
        return all(
            all(map(matches, session.run(None, read(data, "input")), read(data, "output").values()))
            for data in sorted(case.glob("test_data_set_*"))
        )
    except Exception as error:
        return print(error)


def size_of(folder):
    return sum(file.stat().st_size for file in folder.iterdir() if file.suffix in (".onnx", ".data", ".bin"))


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


@pytest.mark.parametrize("case", cases("seeds", "regressions") + real_models())
def test_saved_model_is_standard_right_and_no_larger(edgeinfer, case, tmp_path):
    original, saved = case / "model.onnx", tmp_path / "model.onnx"
    edgeinfer("optimize", original, "-o", saved, "--no-verify")
    assert passes_checker(saved) or not passes_checker(original)
    assert gives_expected_outputs(saved, case) or not gives_expected_outputs(original, case)
    assert size_of(tmp_path) <= 1.05 * size_of(case) + 65536

    before, after = onnx.load(original), onnx.load(saved)
    weights = {tensor.name for tensor in before.graph.initializer}
    assert {node.domain for node in after.graph.node} <= {"", "ai.onnx.ml"}
    assert [v.name for v in after.graph.output] == [v.name for v in before.graph.output]
    assert [v.name for v in after.graph.input if v.name not in weights] == [
        v.name for v in before.graph.input if v.name not in weights
    ]
    assert after.metadata_props == before.metadata_props and after.ir_version == max(before.ir_version, 4)


def test_the_report_and_repeatable_bytes(edgeinfer, tmp_path):
    done = edgeinfer("optimize", MODEL, "-o", tmp_path / "a.onnx", "--explain")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["BatchNormalization", "2", "0"] in rows and ["nodes", "11", "9"] in rows
    assert "fuse-batch-norm: applied 2 time(s)" in done.stdout and "verified: the outputs match" in done.stderr
    edgeinfer("run", MODEL, EXAMPLE / "boot.png", "--save-optimized", tmp_path / "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    assert onnx.load(tmp_path / "a.onnx").graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"


def test_passes_can_be_listed_and_chosen(edgeinfer, tmp_path):
    saved = tmp_path / "m.onnx"
    assert "fuse-batch-norm" in edgeinfer("optimize", "--list-passes").stdout
    for flags, kept in (
        (["--skip", "fuse-batch-norm"], 2),
        (["--only", "fuse-batch-norm"], 0),
        (["--opt", "basic"], 2),
    ):
        edgeinfer("optimize", MODEL, "-o", saved, *flags)
        assert operators(saved).count("BatchNormalization") == kept
    assert "the passes are" in edgeinfer.error("optimize", MODEL, "-o", saved, "--skip", "everything", status=2)


def test_nothing_is_written_when_the_results_disagree(edgeinfer, tmp_path):
    # Folding the gain into the weights changes the last bits, which the sine then magnifies.
    text = "g (float[8,8] x) => (float[8,8] y) { p = Gemm(x, w)  q = Mul(p, gain)  y = Sin(q) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"w": random_floats(8, 8), "gain": np.float32(1234567.8)})
    assert "nothing was saved" in edgeinfer.error("optimize", model, "-o", tmp_path / "out.onnx")
    assert [file.name for file in tmp_path.iterdir()] == ["m.onnx"]
    edgeinfer("optimize", model, "-o", tmp_path / "out.onnx", "--tolerance", 3)


def test_unknown_operators_and_metadata_survive_unverified(edgeinfer, tmp_path):
    text = 'g (float[2] x) => (float[2] y) { a = Identity(x)  y = my.Thing<gain = 2.0, tags = ["p", "q"]>(a) }'
    model = onnx.load(save_model(tmp_path / "m.onnx", text, '"" : 17, "my" : 3'))
    onnx.helper.set_model_props(model, {"author": "someone"})
    model.doc_string = model.graph.doc_string = model.graph.node[1].doc_string = "words"
    onnx.save(model, tmp_path / "m.onnx")
    message = edgeinfer("optimize", tmp_path / "m.onnx", "-o", tmp_path / "new.onnx").stderr
    assert "unverified: this build cannot run my.Thing" in message
    model.graph.node[1].input[0] = "x"
    del model.graph.node[0]
    assert onnx.load(tmp_path / "new.onnx") == model


def test_initializers_stay_overridable_unless_frozen(edgeinfer, tmp_path):
    text = "g (float[2] x, float[2] w, float[2] idle) => (float[2] y) { n = Neg(w)  y = Mul(x, n) }"
    model = save_model(tmp_path / "m.onnx", text, weights={"w": random_floats(2), "idle": random_floats(2)})
    assert "--freeze-initializers" in edgeinfer("optimize", model, "-o", tmp_path / "a.onnx").stderr
    assert [value.name for value in onnx.load(tmp_path / "a.onnx").graph.input] == ["x", "w"]
    edgeinfer("optimize", model, "-o", tmp_path / "b.onnx", "--freeze-initializers")
    assert operators(tmp_path / "b.onnx") == ["Mul"]


def test_functions_are_inlined(edgeinfer, tmp_path):
    text = """g (float[2] x) => (float[2] y) { a = my.Twice<slope = 0.5>(x)  y = my.Leaky(a) }
        <domain: "my", opset_import: ["" : 17]> Leaky <slope: float = 0.25> (v) => (r) {
            r = LeakyRelu<alpha: float = @slope>(v) }
        <domain: "my", opset_import: ["my" : 1]> Twice <slope> (v) => (r) {
            t = my.Leaky<slope: float = @slope>(v)  r = my.Leaky<slope: float = @slope>(t) }"""
    model, saved = save_model(tmp_path / "m.onnx", text, '"" : 17, "my" : 1'), tmp_path / "saved.onnx"
    x = {"x": np.float32([-16, 3])}
    for flags, expected in (([], ["LeakyRelu"] * 3), (["--skip", "inline-functions"], ["Twice", "Leaky"])):
        edgeinfer("optimize", model, "-o", saved, *flags)
        assert passes_checker(saved) and operators(saved) == expected
        assert outputs_of(edgeinfer, saved, x, "--opt", "none")[0].tolist() == [-1, 3]


@pytest.fixture
def with_external_data(tmp_path):
    (tmp_path / "old").mkdir()
    path = tmp_path / "old/model.onnx"
    onnx.save(onnx.load(MODEL), path, save_as_external_data=True, location="model.onnx.data")
    return path


def test_external_weights_follow_the_model(edgeinfer, with_external_data, tmp_path):
    edgeinfer("optimize", with_external_data, "-o", tmp_path / "new.onnx")
    edgeinfer("optimize", with_external_data, "-o", with_external_data)
    x = {"picture": random_floats(2, 1, 28, 28)}
    np.testing.assert_allclose(judge(with_external_data).run(None, x)[0], judge(MODEL).run(None, x)[0], atol=1e-5)
    shutil.rmtree(with_external_data.parent)
    assert (tmp_path / "new.onnx").stat().st_size < 5000
    np.testing.assert_allclose(judge(tmp_path / "new.onnx").run(None, x)[0], judge(MODEL).run(None, x)[0], atol=1e-5)


def test_a_failed_write_leaves_the_old_files_whole(edgeinfer, with_external_data):
    def allow_only_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    def contents():
        return {file.name: file.read_bytes() for file in with_external_data.parent.iterdir()}

    before = contents()
    done = edgeinfer(
        "optimize", with_external_data, "-o", with_external_data, preexec_fn=allow_only_small_files, status=1
    )
    assert "cannot write it" in done.stderr and contents() == before


def test_external_data_may_be_linked_only_as_a_model_cache_does(edgeinfer, with_external_data, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for name in ("model.onnx", "model.onnx.data"):
        (tmp_path / "snapshot" / name).symlink_to(with_external_data.with_name(name))
    edgeinfer("run", tmp_path / "snapshot/model.onnx")
    (tmp_path / "snapshot/model.onnx").unlink()
    shutil.copy(with_external_data, tmp_path / "snapshot")
    assert "outside the model's folder" in edgeinfer.error("run", tmp_path / "snapshot/model.onnx")
