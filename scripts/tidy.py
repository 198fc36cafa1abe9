"""Runs clang-tidy on the build's batches of sources, except those that have passed with the same content and headers.

usage: tidy.py BUILD_FOLDER CACHE_FOLDER JOBS
"""

import hashlib
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KEPT_FLAGS = ("-I", "-D", "-std=", "-isystem", "-m")


def clang_flags(command: str) -> list[str]:
    """The flags of a GCC command that decide what the code means."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(KEPT_FLAGS)]


def find_sources(build: Path) -> dict[str, list[str]]:
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = {entry["file"]: clang_flags(entry["command"]) for entry in entries}
    # GoogleTest is built with the tests.
    sources = {file: flags for file, flags in sources.items() if Path(file).is_relative_to(ROOT)}
    loop_flags = [
        flag for flag in sources[str(ROOT / "kernels/micro/loops/make_loops.cc")] if not flag.startswith("-m")
    ]
    for file in (ROOT / "kernels/arm").rglob("*.cc"):
        sources.setdefault(str(file), [*loop_flags, "--target=aarch64-linux-gnu", "-march=armv8.2-a+dotprod+fp16"])
    for file in (ROOT / "src/cli/minimal").glob("*.cc"):
        sources[str(file)] = next(flags for batch, flags in sources.items() if "/cli.dir/" in batch)
    sources[str(ROOT / "tests/fuzz/main.cc")] = sources[str(ROOT / "tests/support/graph_text.cc")]
    return sources


@cache
def digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def fingerprint(file: str, flags: list[str], version: bytes) -> str:
    rule = subprocess.run(["clang++", "-MM", *flags, file], capture_output=True, text=True, check=True).stdout
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    settings = [str(path) for folder in Path(file).parents if (path := folder / ".clang-tidy").exists()]
    command = " ".join([file, *flags]).replace(str(ROOT), "").encode()
    return hashlib.sha256(b"".join([version, command, *map(digest, inputs + settings)])).hexdigest()


def main() -> int:
    build, passed, jobs = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    passed.mkdir(parents=True, exist_ok=True)
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout

    def check(file: str, flags: list[str]) -> bool:
        stamp = passed / fingerprint(file, flags, version)
        if not stamp.exists():
            result = subprocess.run(["clang-tidy", "--quiet", file, "--", *flags], capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
                return False
            stamp.touch()
        return True

    sources = find_sources(build)
    with ThreadPoolExecutor(jobs) as pool:
        return 0 if all(list(pool.map(check, sources, sources.values()))) else 1


if __name__ == "__main__":
    sys.exit(main())
