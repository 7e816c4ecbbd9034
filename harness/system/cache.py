"""A cache of folders, each named by the hash of all that went into it."""

import contextlib
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType


def root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "retrobench"


def digest(parts: Iterable[str | bytes]) -> str:
    """One hash of several parts. ("ab", "c") and ("a", "bc") give different ones."""
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(os.fsencode(part)).digest())
    return total.hexdigest()


def code_of(package: ModuleType) -> str:
    """The hash of every file in a package and below it, for the key of something that the package makes."""
    files = sorted(Path(package.__path__[0]).rglob("*.*"))
    return digest(file.read_bytes() for file in files if "__pycache__" not in file.parts)


def cached(key: Iterable[str | bytes], fill: Callable[[Path], object]) -> Path:
    """The folder for `key`. If it is new, `fill` writes it first; it appears whole or not at all."""
    folder = root() / digest(key)[:32]
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            fill(Path(scratch))
            with contextlib.suppress(OSError):  # another run got there first, with the same content
                Path(scratch).rename(folder)
    os.utime(folder)
    return folder


def prune(days: float) -> None:
    """Remove what has not been used for this long."""
    for folder in root().glob("*"):
        if folder.stat().st_mtime < time.time() - days * 86400:
            shutil.rmtree(folder, ignore_errors=True)
