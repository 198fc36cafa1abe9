"""Saving over a model with external weights, on a real full disk, in a read-only folder, and when killed.

tests/onnx/saving_test.cc stops a save at each of its system calls.
"""

import contextlib
import ctypes
import signal
import subprocess
import time
from pathlib import Path

import pytest

import onnx
from support.onnx_models import random_floats, save_model
from support.program import run


def save_with_external_data(folder, weights):
    """Optimizing folds the Neg, so the new weights differ from the old."""
    folder.mkdir()
    text = f"g (float[{weights}] x) => (float[{weights}] y) {{ n = Neg(w)  y = Add(x, n) }}"
    path = save_model(folder / "model.onnx", text, weights={"w": random_floats(weights)})
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx.data")
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_full_disk(edgeinfer, tmp_path):
    model = save_with_external_data(tmp_path / "old", 50_000)
    for name in ("disk", "after"):
        (tmp_path / name).mkdir()
    # The mount exists only inside these namespaces, and holds the old files but not the new ones as well.
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=320k none disk"
    if run([*isolated, mount], status=None, cwd=tmp_path).returncode != 0:
        pytest.skip("this user cannot mount a small file system")
    save = '"$0" optimize disk/model.onnx -o disk/model.onnx; status=$?; cp -r disk/. after; exit $status'
    done = run([*isolated, f"{mount} && cp old/* disk && {save}", edgeinfer.path], status=1, cwd=tmp_path)
    assert "cannot write it: No space left on device" in done.stderr
    assert contents(tmp_path / "after") == contents(model.parent)


def test_read_only_folder(edgeinfer, tmp_path):
    def obey_permissions_as_root():
        drop_capability, override_permissions = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, override_permissions, 0, 0, 0)

    model = save_with_external_data(tmp_path / "old", 1000)
    before = contents(model.parent)
    model.parent.chmod(0o555)
    for command in ("optimize", "run"):
        done = edgeinfer(
            command,
            model,
            "-o",
            model if command == "optimize" else model.with_name("outputs.npz"),
            preexec_fn=obey_permissions_as_root,
            status=1,
        )
        assert "cannot write it: Permission denied" in done.stderr
    model.parent.chmod(0o755)
    assert contents(model.parent) == before


def bytes_written(process):
    with contextlib.suppress(OSError):
        counters = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
        return int(counters["wchar"])
    return 0


def test_kill_in_the_middle(edgeinfer, tmp_path):
    model = save_with_external_data(tmp_path / "old", 8_000_000)
    before = contents(model.parent)
    with subprocess.Popen([edgeinfer.path, "optimize", model, "-o", model, "--no-verify"]) as process:
        while process.poll() is None and bytes_written(process) == 0:
            time.sleep(0.001)
        process.kill()
    if process.returncode != -signal.SIGKILL or model.read_bytes() != before["model.onnx"]:
        pytest.skip("the save was over before the kill")
    assert contents(model.parent)["model.onnx.data"] == before["model.onnx.data"]
    edgeinfer("run", model)
