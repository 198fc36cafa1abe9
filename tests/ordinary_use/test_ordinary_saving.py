"""Saving, in ordinary use."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx.helper import make_node as node

from support.ordinary_use import (
    assert_refused,
    edgeinfer,
    identity,
    model,
    picture,
    rows_of_seven,
    run,
    succeed,
    values,
    write,
)


@pytest.mark.parametrize(
    "flags",
    ["x.npy -o x.npy", "x.npz -o x.npz", "x.npy --save-optimized x.npy", "x.npy --labels l.csv -o l.csv"],
)
def test_an_output_never_replaces_an_input(flags):
    model([node("Neg", ["x"], ["y"])], {"x": [1, 3]}, {"y": [1, 3]})
    np.save("x.npy", np.ones((1, 3), "f4"))
    np.savez("x.npz", x=np.ones((1, 3), "f4"))
    write("l.csv", "a\nb\nc\n")
    target = Path(flags.split()[-1])
    before = target.read_bytes()
    result = run(*flags.split())
    assert target.read_bytes() == before
    assert_refused(result, "replac|overwrit")


def test_optimize_never_saves_what_check_rejects():
    rows_of_seven()
    before = Path("m.onnx").read_bytes()
    result = edgeinfer("optimize", "m.onnx", "-o", "m.onnx", "--dim", "n=8")
    assert_refused(result, "reshape")
    assert Path("m.onnx").read_bytes() == before


def test_save_optimized_stores_the_recipe():
    identity([1, 3, 2, 2])
    picture((2, 2), "black")
    succeed(run("p.png", "--normalize", "signed", "--save-optimized", "ready.onnx"))
    os.replace("ready.onnx", "m.onnx")
    assert_allclose(values("p.png"), -1)


def test_optimize_never_says_verified_when_every_output_is_nan():
    nodes = [node("Abs", ["x"], ["a"]), node("Sub", ["k", "a"], ["negative"]), node("Log", ["negative"], ["y"])]
    model(nodes, {"x": [1, 8]}, {"y": [1, 8]}, {"k": np.float32(-1)})
    result = edgeinfer("optimize", "m.onnx", "-o", "o.onnx")
    assert result.returncode in (0, 1)
    assert not re.search(r"(?<!not )(?<!not be )\bverified", result.stdout + result.stderr)


@pytest.mark.parametrize("command, suffix", [("optimize m.onnx", ".onnx"), ("run m.onnx x=3", ".npy")])
def test_an_output_through_a_link_goes_to_its_target(command, suffix):
    identity([1])
    link, target, plain = (Path(name + suffix) for name in ("link", "target", "plain"))
    write(target, "old")
    link.symlink_to(target)
    succeed(edgeinfer(*command.split(), "-o", plain))
    succeed(edgeinfer(*command.split(), "-o", link))
    assert link.is_symlink()
    assert target.read_bytes() == plain.read_bytes()


@pytest.mark.parametrize("descriptor", [1, 2], ids=["stdout", "stderr"])
def test_a_closed_stream_puts_no_messages_into_the_output_file(descriptor):
    identity(["n", 2])
    write("t.csv", "1,2\n3,4\n")
    succeed(run("t.csv", "-o", "open.csv"))
    run("t.csv", "-o", "closed.csv", preexec_fn=lambda: os.close(descriptor))
    assert Path("closed.csv").read_text() == Path("open.csv").read_text()
