"""Builds and starts programs that use an installed copy of the library."""

import sys
from dataclasses import dataclass
from pathlib import Path

from support.program import ROOT, TARGET_OF, run

EMBEDDING = ROOT / "examples/embedding"
TRIPLET_OF = {"pi2": "arm-linux-gnueabihf", "pi4": "aarch64-linux-gnu"}


def emulated(board, root, folders):
    """The start of a command for a dynamic ARM program. It names the loader, as emulate.sh has its own use for -L."""
    loader = next(path for path in sorted(root.rglob("ld-linux-*")) if not path.is_symlink())
    return [ROOT / "scripts/emulate.sh", board, loader, "--library-path", ":".join(map(str, [loader.parent, *folders]))]


def build_wheel(target, folder):
    name = run([sys.executable, ROOT / "packaging/wheel_backend.py", target, folder]).stdout.split()[-1]
    return folder / name


def arm_python(board, environment):
    """Makes a virtual environment of Debian's Python and NumPy for that board, and gives the command that starts it."""
    root = Path(run([ROOT / "scripts/fetch-arm-python.sh", TARGET_OF[board]]).stdout.strip())
    libraries = root / "usr/lib" / TRIPLET_OF[board]
    start = emulated(
        board, root, [root / "lib" / TRIPLET_OF[board], libraries, libraries / "blas", libraries / "lapack"]
    )
    run([*start, root / "usr/bin/python3", "-m", "venv", "--system-site-packages", "--without-pip", environment])
    return [*start, environment / "bin/python"]


@dataclass
class Installation:
    board: str
    prefix: Path

    def __post_init__(self):
        run(["cmake", "--install", ROOT / "build" / TARGET_OF[self.board], "--prefix", self.prefix])

    def tool(self, name):
        return name if self.board == "host" else f"{TRIPLET_OF[self.board]}-{name}"

    def compile(self, source, program, flags=(), static=False):
        compiler = [self.tool("gcc"), "-std=c11"] if source.suffix == ".c" else [self.tool("g++"), "-std=c++17"]
        lib = self.prefix / "lib"
        libraries = [lib / "libedgeinfer.a", "-lstdc++", "-lm"] if static else [f"-L{lib}", "-ledgeinfer"]
        warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        run([*compiler, *warnings, *flags, f"-I{self.prefix}/include", source, "-o", program, *libraries])
        return program

    def start(self, program, *arguments):
        if self.board == "host":
            return run(["env", f"LD_LIBRARY_PATH={self.prefix}/lib", program, *arguments]).stdout
        root = Path("/usr") / TRIPLET_OF[self.board] / "lib"
        return run([*emulated(self.board, root, [self.prefix / "lib"]), program, *arguments]).stdout
