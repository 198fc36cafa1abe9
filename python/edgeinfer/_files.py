"""The files of a loaded model, so that a pickle that holds only a path never stands for another model."""

from __future__ import annotations

import hashlib
import os

from ._errors import Error

_BLOCK = 1 << 20


class ModelFiles:
    def __init__(self, listing: str) -> None:
        """`listing` is the model's property "files"."""
        self._stamps = [tuple(line.split(" ", 1)) for line in listing.split("\n")[:-1]]
        self._digests: list[str] | None = None

    def digests(self) -> list[str]:
        """Fails if a file is no longer what the model was loaded from."""
        if self._digests is None:
            self._digests = [_digest(stamp, path) for stamp, path in self._stamps]
        return self._digests

    def require_same_content(self, pickled: ModelFiles, name: str) -> None:
        # A copy, on another machine perhaps, has other times.
        if self._stamps == pickled._stamps:
            self._digests = pickled._digests
        elif self.digests() != pickled.digests():
            raise Error(f"{name}: the model or its data has changed since the session was pickled; load it again")


def _digest(stamp: str, path: str) -> str:
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while block := file.read(_BLOCK):
                digest.update(block)
            now = os.fstat(file.fileno())
    except OSError as error:
        raise Error(f"{path}: a session is pickled as its path, which cannot be read: {error.strerror}") from None
    if stamp != f"{now.st_size}:{now.st_mtime_ns}:{now.st_ctime_ns}":
        raise Error(f"{path}: a session is pickled as its path, and the file has changed since; load it again")
    return digest.hexdigest()
