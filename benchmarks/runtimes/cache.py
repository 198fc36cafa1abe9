"""Keeps slow results until anything that they depend on changes."""

import ast
import hashlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any


def code_of(source: str) -> str:
    """Python without its comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def key(*parts: object) -> str:
    """A file counts by its content, a module or a function by its code, and anything else by its repr()."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            content = part.read_bytes()
        elif isinstance(part, ModuleType) or inspect.isfunction(part):
            content = code_of(inspect.getsource(part)).encode()
        else:
            content = repr(part).encode()
        whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:20]


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """The JSON in that file, which is computed first if need be. A failure is not kept."""
    if not path.exists():
        text = json.dumps(compute())
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(path.name + ".part")
        unfinished.write_text(text)
        unfinished.replace(path)
    return json.loads(path.read_text())
