"""The C++ tests and the cases, on the host and on each Pi's core."""

import re
import shutil
from fnmatch import fnmatch

import pytest

from support.gtest import FOLDERS, passed_tests, written_tests
from support.program import (
    ARM_ONLY_WHEN_FULL,
    CASES,
    EXAMPLE,
    ONE_PER_TARGET,
    TARGET_OF,
    Program,
    cap_memory,
    cases,
    real_models,
    run,
)

CORES = {
    "pi2": "Cortex-A7",
    "pi3": "Cortex-A53",
    "pi3-32": "Cortex-A53",
    "pi4": "Cortex-A72",
    "pi5": "Cortex-A76",
    "pi5-32": "Cortex-A76",
}
KERNEL_TESTS = "Cpu.*:*Kernel*:Int8*:Layout.*:Float16.Runs*"


@pytest.mark.parametrize("board", ONE_PER_TARGET)
@pytest.mark.parametrize("folder", FOLDERS)
def test_cpp(board, folder):
    assert passed_tests(board, folder) == written_tests(board, folder)


@pytest.mark.parametrize("board", [board for board in TARGET_OF if board not in ONE_PER_TARGET])
def test_kernels_on_the_other_cores(board):
    patterns = KERNEL_TESTS.split(":")
    wanted = {
        test for test in written_tests(board, "kernels") if any(fnmatch(".".join(test), glob) for glob in patterns)
    }
    assert wanted and passed_tests(board, "kernels", KERNEL_TESTS) >= wanted


@pytest.mark.parametrize("board", CORES)
def test_doctor_knows_the_core_and_its_kernels_pass(board):
    report = Program(board).json("doctor")
    assert report["core"] == CORES[board]
    assert report["program_bits"] == (32 if TARGET_OF[board] == "armv7" else 64)
    assert ("dotprod" in report["features"]) == board.startswith("pi5")
    assert [test["failure"] for test in report["self_test"]] == [None] * 9
    assert not any("reference" in test["kernels"] for test in report["self_test"])


@pytest.mark.parametrize("board", TARGET_OF)
def test_bundled_model(board):
    Program(board)("test", EXAMPLE, "--threads", 4)


@pytest.mark.parametrize("board", CORES)
def test_real_models_on_each_core(board, shared):
    Program(board)("test", *(shared / "models" / name for name in ("ultraface_rfb320", "shufflenet_v2_int8")))


@pytest.mark.parametrize("board", ONE_PER_TARGET)
@pytest.mark.parametrize("level", ["none", "basic", "all"])
def test_cases(board, level):
    Program(board)("test", CASES / "seeds", CASES / "regressions", CASES / "reports", "--opt", level)


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
@pytest.mark.parametrize("level", ["none", "all"])
@pytest.mark.parametrize("case", real_models())
def test_models(board, level, case):
    Program(board)("test", case, "--opt", level)


@pytest.mark.parametrize("board", ARM_ONLY_WHEN_FULL)
@pytest.mark.parametrize("case", cases("seeds", "regressions") + real_models())
def test_saved_and_reloaded(board, case, tmp_path):
    shutil.copytree(case, tmp_path / "case", ignore=shutil.ignore_patterns("*.onnx*", "*.bin"))
    (tmp_path / "case").chmod(0o755)
    # The host checks the original too; under emulation that would triple the time.
    flags = [] if board == "host" else ["--no-verify"]
    said = Program(board)("optimize", case / "model.onnx", "-o", tmp_path / "case/model.onnx", *flags).stderr
    # Random outputs leave nothing to compare.
    assert ("unverified" in said) == (bool(flags) or case.name == "random_ops_stay_random"), said
    Program(board)("test", tmp_path / "case")


@pytest.mark.parametrize("board", ONE_PER_TARGET)
def test_invalid_models_are_refused(board):
    folder = CASES / "invalid"
    for line in (folder / "expected.tsv").read_text().splitlines()[1:]:
        name, words, _ = line.split("\t")
        # An emulator reserves more address space than the cap allows.
        message = Program(board).error("run", folder / name, preexec_fn=cap_memory if board == "host" else None)
        assert str(folder / name) in message
        assert re.search(words, message.replace(str(folder / name), "").lower()), message


@pytest.mark.parametrize("board", ["pi2", "pi4"])
def test_arm_program_is_static_and_loads_on_large_pages(board):
    segments = run(["readelf", "--program-headers", "--wide", Program(board).path]).stdout
    assert "INTERP" not in segments and "DYNAMIC" not in segments
    alignments = [int(line.split()[-1], 16) for line in segments.splitlines() if line.strip().startswith("LOAD")]
    assert min(alignments) >= 16384


def test_processor_without_neon_is_told_so():
    done = run(["qemu-arm", "-cpu", "cortex-r5f", Program("pi2").path, "doctor"], status=1)
    assert "lacks NEON" in done.stderr


def test_32_bit_program_on_a_64_bit_core_is_pointed_out():
    assert "32-bit program on a 64-bit CPU" in run(["qemu-arm", "-cpu", "max", Program("pi2").path, "doctor"]).stdout


def test_models_run_where_the_processor_cannot_be_identified(tmp_path):
    # Under -L, these folders hide the files of the same names.
    for name in ("proc/cpuinfo", "sys/devices/system/cpu/possible", "sys/devices/system/cpu/present"):
        (tmp_path / name).mkdir(parents=True)
    done = run(["qemu-aarch64", "-L", tmp_path, Program("pi4").path, "test", EXAMPLE])
    assert "warning: cannot identify the processor" in done.stderr
