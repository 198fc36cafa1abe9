"""Packages, and validation on an emulated board and over SSH."""

import getpass
import os
import re
import socket
import subprocess
import tarfile
import time

import pytest

import onnx
from support.program import EXAMPLE, ROOT, run

pytestmark = pytest.mark.full
SCRIPTS = ROOT / "scripts"


def test_packages_unpack_and_run():
    run([SCRIPTS / "package.sh"])
    for target in ("armv7", "aarch64"):
        run([SCRIPTS / "smoke-test.sh", target])
        with tarfile.open(max((ROOT / "dist").glob(f"edgeinfer-*-{target}.tar.gz"), key=os.path.getmtime)) as archive:
            sizes = {member.name.split("/", 1)[1]: member.size for member in archive if member.isfile()}
        assert sizes["bin/edgeinfer"] <= 7_000_000
        assert {"share/man/man1/edgeinfer.1.gz", "share/doc/edgeinfer/licences/xnnpack/LICENSE"} <= sizes.keys()
        assert {"lib/libedgeinfer.so.1", "lib/libedgeinfer.a", "include/edgeinfer/edgeinfer.h"} <= sizes.keys()
        assert f"_{'armv7l' if target == 'armv7' else target}.whl" in (ROOT / "dist/SHA256SUMS").read_text()
    for package in ROOT.glob("dist/*.deb"):
        assert re.match(r"libc6 \(>= 2\.\d+\), ", run(["dpkg-deb", "--field", package, "Depends"]).stdout)


def test_emulated_pi():
    console = run([SCRIPTS / "test-emulated-pi.sh"]).stdout
    assert console.count(": passed") == 8
    assert "Raspberry Pi 3" in console and "4 x Cortex-A53" in console
    assert "32-bit program on a 64-bit CPU" in console


def pretend_userland(folder, architecture):
    """Returns a PATH on which dpkg reports this architecture."""
    (folder / "bin").mkdir()
    (folder / "bin/dpkg").write_text(f"#!/bin/sh\necho {architecture}\n")
    (folder / "bin/dpkg").chmod(0o755)
    return f"{folder}/bin:{os.environ['PATH']}"


@pytest.fixture
def ssh_config(tmp_path):
    """The client configuration for "pi": an sshd of our own on loopback, with a 32-bit userland."""
    for key in ("host", "client"):
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = pretend_userland(tmp_path, "armhf")
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/client.pub\n"
        f"StrictModes no\nPasswordAuthentication no\nPidFile {tmp_path}/pid\n"
        f"ForceCommand PATH='{path}' sh -c \"$SSH_ORIGINAL_COMMAND\"\n"
    )
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "ssh").write_text(
        f"Host pi\nHostName 127.0.0.1\nPort {port}\nIdentityFile {tmp_path}/client\n"
        f"UserKnownHostsFile {tmp_path}/known\nBatchMode yes\n"
    )
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", tmp_path / "sshd"]) as server:
        while not (tmp_path / "pid").exists():
            assert server.poll() is None
            time.sleep(0.05)
        yield tmp_path / "ssh"
        server.terminate()


def test_validation_over_ssh_picks_the_build_by_userland(ssh_config, tmp_path):
    report = tmp_path / "report.md"
    command = [SCRIPTS / "validate-on-pi.sh", f"{getpass.getuser()}@pi", "--ssh-config", ssh_config, "--report", report]
    command.append("--no-peers")
    run([*command, "--runner", f"{SCRIPTS}/emulate.sh pi2", "--model", EXAMPLE / "model.onnx"])
    text = report.read_text()
    assert "armv7 build" in text and "Cortex-A7" in text and "models/fashion-model.onnx" in text
    assert text.count(": passed") == 6

    run([*command, "--runner", "false"], status=1)
    assert "FAILED" in report.read_text().splitlines()[0]


def test_validation_on_the_board_itself_times_the_peers_and_leaves_nothing(tmp_path):
    """The peers are this machine's wheels, and only edgeinfer is emulated."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        small (float[1, 1, 8, 8] x) => (float[1, 2, 8, 8] y) <float[2, 1, 1, 1] w = {2, -3}, float[2] b = {1, 2}> {
            c = Conv <kernel_shape = [1, 1]> (x, w, b)
            y = Relu(c)
        }""")
    onnx.save(model, tmp_path / "small.onnx")
    (scratch := tmp_path / "scratch").mkdir()
    command = [SCRIPTS / "validate-on-pi.sh", "--local", "--runner", f"{SCRIPTS}/emulate.sh pi5"]
    environment = {**os.environ, "PATH": pretend_userland(tmp_path, "arm64"), "TMPDIR": str(scratch)}
    run([*command, "--compare", "small.onnx"], cwd=tmp_path, env=environment)
    text = (tmp_path / "validation.md").read_text()
    assert "aarch64 build" in text and "say nothing about a board" in text
    assert text.count("| Model | ONNX Runtime | ncnn | MNN | LiteRT | edgeinfer |") == 2
    assert len(re.findall(r"^\| small (\| [\d.e-]+ ){5}\| \*\*", text, re.M)) == 2
    assert not list(scratch.iterdir())
