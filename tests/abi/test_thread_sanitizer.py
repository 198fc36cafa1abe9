"""One model in several threads, with the whole library built for ThreadSanitizer."""

import os
import platform
from pathlib import Path

import pytest

from support.program import ROOT, run


@pytest.mark.full
def test_threads_share_a_model_without_races(varied_model, tmp_path):
    build = ROOT / "build/tsan"
    flags = ["-fsanitize=thread", "-g1"]
    # Unoptimized, it builds in half the time.
    settings = [f"-DCMAKE_CXX_FLAGS={' '.join(flags)} -O0", "-DCMAKE_BUILD_TYPE=None", "-DEDGEINFER_BUILD_TESTS=OFF"]
    run(["cmake", "-S", ROOT, "-B", build, "-GNinja", *settings])
    run(["cmake", "--build", build, "--target", "edgeinfer_static", "-j", os.cpu_count()])
    assert "__tsan_write" in run(["nm", "--undefined-only", build / "libedgeinfer.a"]).stdout
    source, program = Path(__file__).with_name("threads.cc"), tmp_path / "threads"
    run(["g++", "-std=c++17", *flags, f"-I{ROOT}/include", source, build / "libedgeinfer.a", "-o", program])
    # GCC 12's runtime cannot cope with how widely newer kernels randomize addresses.
    done = run(["setarch", platform.machine(), "--addr-no-randomize", program, varied_model])
    assert (done.stdout, done.stderr) == ("76 of 76\n", "")
