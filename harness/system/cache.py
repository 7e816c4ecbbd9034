"""A cache of folders, each named by the hash of all that went into it."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

CHECKSUM = ".checksum"  # in each folder, of all its other files
OURS = re.compile("[0-9a-f]{32}|draft-.{8}")  # an entry, or one that a kill left unfinished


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
    """The folder for `key`, to be read only. If it is new or damaged, `fill` writes it first."""
    folder = root() / digest(key)[:32]
    if not _is_whole(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="draft-", dir=folder.parent) as scratch:
            draft = Path(scratch, "new")
            draft.mkdir()
            fill(draft)
            (draft / CHECKSUM).write_bytes(_checksum(draft))
            with (root() / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not _is_whole(folder):  # unless another run got there first
                    shutil.rmtree(folder, ignore_errors=True)
                    draft.rename(folder)
    os.utime(folder)
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    files = sorted(file for file in folder.rglob("*") if file.is_file() and file != folder / CHECKSUM)
    return digest(
        part for file in files for part in (str(file.relative_to(folder)), file.read_bytes())
    ).encode()


def prune(days: float) -> None:
    """Remove the entries that have not been used for this long, and nothing else that lies here."""
    for folder in root().glob("*/"):
        if OURS.fullmatch(folder.name) and folder.stat().st_mtime < time.time() - days * 86400:
            shutil.rmtree(folder, ignore_errors=True)
