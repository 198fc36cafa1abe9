"""--timeout, Ctrl-C, --max-memory, the kernel options, and names that try to steer a terminal."""

import json
import signal
import subprocess

import pytest
from PIL import Image

import onnx
from support.media import echo_model, saved, with_metadata, written
from support.onnx_models import save_model
from support.program import EXAMPLE, Program

MODEL = EXAMPLE / "model.onnx"
ENDLESS = """g (float[1] x) => (float[1] y) <bool go = {1}> {
    y = Loop("", go, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c) w = Neg(v) }>
}"""


@pytest.mark.parametrize("command", ["run", "bench"])
def test_an_endless_loop_can_be_stopped(edgeinfer, tmp_path, command):
    model = save_model(tmp_path / "m.onnx", ENDLESS)
    assert "timed out after 0.05 s" in edgeinfer.error(command, model, "--timeout", 0.05)
    with subprocess.Popen([*edgeinfer.command, command, model], stderr=subprocess.PIPE, text=True) as process:
        assert "seeded random" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1 and "the run was cancelled" in process.stderr.read()


def test_verifying_an_endless_loop_can_be_given_up(edgeinfer, tmp_path):
    done = edgeinfer(
        "optimize", save_model(tmp_path / "m.onnx", ENDLESS), "-o", tmp_path / "out.onnx", "--timeout", 0.05
    )
    assert "unverified" in done.stderr and "timed out" in done.stderr


def test_memory_can_be_limited(edgeinfer, tmp_path):
    model = echo_model(tmp_path, "float[1000,1000]")
    for size, shown in (("3M", "3.0 MB"), ("2MiB", "2.1 MB"), ("0.001gb", "1.0 MB"), ("5000", "5.0 KB")):
        message = edgeinfer.error("run", model, "--max-memory", size)
        assert "needs 4.0 MB" in message and f"the limit is {shown}" in message
    assert "y: float32" in edgeinfer("run", model, "--max-memory", "20M").stdout


@pytest.mark.parametrize(
    "flags",
    [
        "--max-memory lots",
        "--timeout -1",
        "--timeout nan",
        "--precision fp8",
        "--batch 0",
        "--raw yuv420",
        "--raw s16le:5",
        "--crop 1,2,3",
        "--std 0",
        "--threshold 2",
        "--window 1.5",
        "--state x",
    ],
)
def test_a_bad_value_names_its_flag(edgeinfer, flags):
    assert flags.split()[0] in edgeinfer.error("run", MODEL, *flags.split(), status=2)


def test_half_precision_reports_its_error_or_its_absence():
    flags = ["--runs", 1, "--warmup", 0, "--json"]
    assert "precision_error" not in json.loads(Program("host")("bench", MODEL, *flags, "--low-memory").stdout)
    without = Program("pi4")("bench", MODEL, *flags, "--precision", "fp16")
    assert "float32 is used" in without.stderr and json.loads(without.stdout)["precision_error"] == 0
    with_half = Program("pi5")("bench", MODEL, *flags, "--precision", "fp16")
    assert "float32 is used" not in with_half.stderr and json.loads(with_half.stdout)["precision_error"] < 0.02


def test_no_name_reaches_the_terminal_raw(edgeinfer, tmp_path):
    hostile = 'a"\x1b]0;x\x07\x9b2J\r\x7f\u202e\nforged'
    path = echo_model(tmp_path, "float[N,3]")
    model = onnx.load(path)
    node, (x,), (y,) = model.graph.node[0], model.graph.input, model.graph.output
    node.op_type, node.name, model.producer_name = "Relu", hostile, hostile
    node.input[0], node.output[0] = x.name, y.name = hostile + "x", hostile + "y"
    x.type.tensor_type.shape.dim[0].dim_param = hostile
    onnx.save(model, path)
    with_metadata(path, {hostile: hostile, "edgeinfer.recipe": json.dumps({"version": 1, "labels": [hostile] * 3})})
    table = written(tmp_path / f"{hostile}.csv", "1,2,3\n")
    picture = saved(Image.new("L", (2, 2)), tmp_path / "p.png")
    for arguments in (["run", "--profile"], ["run", table, table], ["run", picture], ["inspect"], ["check"]):
        command = [*edgeinfer.command, arguments[0], path, *arguments[1:]]
        done = subprocess.run(command, capture_output=True)
        shown = (done.stdout + done.stderr).decode()
        assert all(letter == "\n" or letter.isprintable() for letter in shown) and "\nforged" not in shown
        for line in subprocess.run([*command, "--json"], capture_output=True).stdout.splitlines():
            assert line.isascii() and json.loads(line)
    assert edgeinfer.json("run", path)["outputs"][0]["top"][0][0]["label"] == hostile
