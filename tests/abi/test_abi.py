"""The installed library's binary interface, on every target."""

import ctypes
import re
from pathlib import Path

import pytest

from edgeinfer import _c
from support.clients import Installation
from support.onnx_models import operators_in, save_model
from support.program import ARM_ONLY_WHEN_FULL, ROOT, run

HERE = Path(__file__).parent
PINNED = [line for line in (HERE / "abi.txt").read_text().splitlines() if not line.startswith("#")]
HEADERS = re.sub(r"/\*.*?\*/", "", "".join(map(Path.read_text, sorted(ROOT.glob("include/edgeinfer/*.h")))), flags=re.S)
PACKED = ["-fpack-struct", "-Wno-address-of-packed-member"]
LARGE_TIME = ["-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64"]


def pinned(kind):
    return [line for line in PINNED if line.startswith(kind)]


@pytest.fixture(scope="module", params=ARM_ONLY_WHEN_FULL)
def installed(request, tmp_path_factory):
    return Installation(request.param, tmp_path_factory.mktemp("prefix"))


def test_declarations_are_pinned():
    declarations = re.findall(r"^(?:EI_API|typedef(?! struct)) [^;]+", HEADERS, re.M)
    assert [" ".join(text.split()) for text in declarations] == pinned(("EI_API", "typedef"))
    constants = re.findall(r"^#define (EI_\w+) (\d+)", HEADERS, re.M)
    assert [f"constant {name} {value}" for name, value in constants] == pinned("constant")


def test_only_the_api_is_exported(installed):
    api = sorted(re.search(r"(\w+)\(", line)[1] for line in pinned("EI_API"))

    def symbols(library, *flags):
        command = [installed.tool("nm"), "--defined-only", "--extern-only", "--format=just-symbols", *flags]
        return sorted(run([*command, installed.prefix / "lib" / library]).stdout.split())

    assert symbols("libedgeinfer.a") == api
    assert symbols("libedgeinfer.so", "-D") == sorted(["EDGEINFER_1", *(f"{name}@@EDGEINFER_1" for name in api)])


def test_shared_library_needs_only_glibc_and_loads_on_large_pages(installed):
    report = run(
        ["readelf", "--dynamic", "--program-headers", "--wide", installed.prefix / "lib/libedgeinfer.so"]
    ).stdout
    needed = {name for name in re.findall(r"NEEDED.*\[(.*)\]", report) if not name.startswith("ld-linux")}
    assert needed <= {"libc.so.6", "libm.so.6", "libgcc_s.so.1"}
    assert "soname: [libedgeinfer.so.1]" in report and "TEXTREL" not in report and " RWE " not in report
    assert min(int(size, 16) for size in re.findall(r"LOAD .* (\w+)$", report, re.M)) >= 16384


@pytest.mark.parametrize("flags", [[], [*PACKED, "-fshort-enums", *LARGE_TIME]], ids=["plain", "foreign"])
def test_layouts_are_pinned(installed, flags, tmp_path):
    lines = []
    for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", HEADERS, re.S):
        lines.append(f'printf("struct {name} %zu\\n", sizeof({name}));')
        for kind, field in re.findall(r"(\w+) (\w+)(?:\[\w+\])?;", body):
            place = f"offsetof({name}, {field}), sizeof((({name}*)0)->{field})"
            lines.append(f'printf("  {kind} {field} %zu %zu\\n", {place});')
    source = tmp_path / "layouts.c"
    includes = "".join(f"#include <edgeinfer/{path.name}>\n" for path in ROOT.glob("include/edgeinfer/*.h"))
    source.write_text(f"{includes}#include <stdio.h>\nint main(void) {{{''.join(lines)}}}\n")
    program = installed.compile(source, tmp_path / "layouts", flags)
    assert installed.start(program).splitlines() == pinned(("struct", " "))


def test_python_structs_have_the_pinned_layouts():
    for line in pinned(("struct", " ")):
        if line.startswith("struct"):
            _, name, size = line.split()
            struct = getattr(_c, name.removeprefix("ei_").title().replace("_", ""))
            assert ctypes.sizeof(struct) == int(size)
        else:
            _, name, offset, size = line.split()
            assert (getattr(struct, name).offset, getattr(struct, name).size) == (int(offset), int(size))


@pytest.mark.parametrize(
    ("source", "flags", "static"),
    [
        pytest.param("client.c", ["-fshort-enums"], False, id="short-enums"),
        pytest.param("client.c", PACKED, False, id="packed"),
        pytest.param("client.c", LARGE_TIME, False, id="64-bit-time"),
        pytest.param("client.c", [*PACKED, "-fshort-enums", *LARGE_TIME], True, id="static"),
        pytest.param("client.cc", ["-D_GLIBCXX_USE_CXX11_ABI=0"], False, id="old-strings"),
        pytest.param("client.cc", ["-D_GLIBCXX_DEBUG"], False, id="debug-containers"),
        pytest.param(
            "client.cc", ["-D_GLIBCXX_USE_CXX11_ABI=0", "-D_GLIBCXX_DEBUG", *LARGE_TIME], True, id="static-c++"
        ),
    ],
)
def test_client_with_other_flags(installed, source, flags, static, tmp_path):
    text = "g (float[batch] x) => (float[batch] y) { y = Add(x, x) }"
    model = save_model(tmp_path / "model.onnx", text)
    program = installed.compile(HERE / source, tmp_path / "client", flags, static)
    assert installed.start(program, model, tmp_path / "saved.onnx") == "2 4 6\n"
    assert operators_in(tmp_path / "saved.onnx") == {"Add"}


def test_training_client(installed, tmp_path):
    text = "g (float[batch,1] x) => (float[batch,1] y) <float[1,1] w = {1}> { y = MatMul(x, w) }"
    model = save_model(tmp_path / "model.onnx", text)
    program = installed.compile(HERE / "train_client.cc", tmp_path / "client", LARGE_TIME, static=True)
    # Each step halves the distance to 3.
    assert (
        installed.start(program, model, tmp_path / "checkpoint", tmp_path / "out.onnx") == "w 2.5 after 2\nstatus 2\n"
    )
