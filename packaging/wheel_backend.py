"""Builds wheels: for pip, as the backend that pyproject.toml names, and for scripts/package.sh.

usage: wheel_backend.py host|armv7|aarch64|stand-in FOLDER

The package has no extension module, so a wheel is just files that CMake has installed, for any Python. With only the
standard library this packs cross-built ones too, and shares scripts/build.sh and its caches.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"project\(edgeinfer VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"edgeinfer-{VERSION}"
ARCHITECTURE_OF_ELF_MACHINE = {40: "armv7l", 62: "x86_64", 183: "aarch64"}
BOOKWORM_GLIBC = 36
EARLIEST_ZIP_TIME = 315532800
PROGRAM = f"{NAME}.data/scripts/edgeinfer"
LIBRARY = "edgeinfer/libedgeinfer.so"
NOT_SOURCES = {"build", "dist", "PKG-INFO"}


def metadata() -> bytes:
    fields = (ROOT / "packaging/METADATA.in").read_text().replace("@VERSION@", VERSION)
    return fields.encode() + b"\n" + (ROOT / "docs/python.md").read_bytes()


def modules(package: Path) -> dict[str, Path]:
    return {str(path.relative_to(package.parent)): path for path in sorted(package.rglob("*.py"))}


def platform_tag(library: bytes, portable: bool) -> str:
    # Python's own idea of the platform is the kernel's, which on a Pi may have more bits than the programs.
    architecture = ARCHITECTURE_OF_ELF_MACHINE[int.from_bytes(library[18:20], "little")]
    if not portable:
        return f"linux_{architecture}"
    glibc = max(map(int, re.findall(rb"\0GLIBC_2\.(\d+)", library)))
    if glibc > BOOKWORM_GLIBC:
        print(f"warning: the wheel needs glibc 2.{glibc}; for Bookworm, use scripts/docker-build.sh", file=sys.stderr)
    return f"manylinux_2_{glibc}_{architecture}"


def built_files(target: str) -> dict[str, bytes]:
    subprocess.run(["bash", ROOT / "scripts/build.sh", target, "edgeinfer", "libraries"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        install = ["cmake", "--install", str(ROOT / "build" / target), "--prefix", folder, "--strip"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        prefix = Path(folder)
        package, doc = ROOT / "python/edgeinfer", prefix / "share/doc/edgeinfer"
        paths = {**modules(package), "edgeinfer/py.typed": package / "py.typed"}
        paths[LIBRARY], paths[PROGRAM] = prefix / "lib/libedgeinfer.so", prefix / "bin/edgeinfer"
        for path in (doc / "copyright", doc / "NOTICE", *sorted(doc.glob("licences/*/*"))):
            paths[f"{NAME}.dist-info/licenses/{path.relative_to(doc)}"] = path
        return {name: path.read_bytes() for name, path in paths.items()}


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def pack(stem: str, platform: str, description: bytes, files: dict[str, bytes], folder: Path) -> str:
    tag, info = f"py3-none-{platform}", f"{stem}.dist-info"
    pure = "true" if platform == "any" else "false"
    files[f"{info}/METADATA"] = description
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: edgeinfer\nRoot-Is-Purelib: {pure}\nTag: {tag}\n".encode()
    files[f"{info}/RECORD"] = "".join([*map(record_line, files, files.values()), f"{info}/RECORD,,\n"]).encode()
    stamp = time.gmtime(max(int(os.environ.get("SOURCE_DATE_EPOCH", 0)), EARLIEST_ZIP_TIME))
    path = folder / f"{stem}-{tag}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, stamp[:6])
            entry.external_attr = (0o100755 if name in (PROGRAM, LIBRARY) else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path.name


def write_wheel(target: str, folder: Path) -> str:
    files = built_files(target)
    return pack(NAME, platform_tag(files[LIBRARY], portable=target != "host"), metadata(), files, folder)


def write_stand_in(folder: Path) -> str:
    """The wheel named onnxruntime. Indexes refuse a local version, so it cannot be published by mistake."""
    followed = re.findall(r'return "(1\.[\d.]+)"', (ROOT / "python/edgeinfer/__init__.py").read_text())[0]
    version = f"{followed}+edgeinfer"
    template = (ROOT / "packaging/STAND_IN_METADATA.in").read_text()
    description = template.replace("@VERSION@", VERSION).replace("@STAND_IN_VERSION@", version)
    files = {name: path.read_bytes() for name, path in modules(ROOT / "packaging/onnxruntime").items()}
    return pack(f"onnxruntime-{version}", "any", description.encode(), files, folder)


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    os.environ["EDGEINFER_NO_SUDO"] = "1"  # pip hides the output, so nobody would know what the prompt is for.
    return write_wheel("host", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory) / f"{NAME}.tar.gz"
    with tarfile.open(path, "w:gz") as archive, tempfile.NamedTemporaryFile() as summary:
        for name in sorted(name for name in os.listdir(ROOT) if name[0] != "." and name not in NOT_SOURCES):
            archive.add(ROOT / name, f"{NAME}/{name}", filter=lambda item: None if "__pycache__" in item.name else item)
        Path(summary.name).write_bytes(metadata())
        os.chmod(summary.name, 0o644)
        archive.add(summary.name, f"{NAME}/PKG-INFO")
    return path.name


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    target, folder = sys.argv[1], Path(sys.argv[2])
    print(write_stand_in(folder) if target == "stand-in" else write_wheel(target, folder))
