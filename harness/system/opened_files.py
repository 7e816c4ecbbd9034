"""Noting which of the user's files some Python code reads."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from retrobench.harness.system.ownership import is_the_users

FULL_PATH = re.compile(r"(?:^|[\s=:,'\"@]|-[A-Za-z])(~?/[^\s:,;'\"]+)")

STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork")
OPENS_IN_C = ("sqlite3.connect", "ctypes.dlopen")
EVENTS = {"open", *STARTS_A_PROGRAM, *OPENS_IN_C}
FRESH = os.O_TRUNC | os.O_EXCL


@dataclass
class _Reads:
    opened: dict[str, bool] = field(default_factory=dict)  # could the first opening read what was there?
    unseen: bool = False


_reads: ContextVar[_Reads | None] = ContextVar("reads", default=None)


@contextmanager
def noting_reads(files: set[Path], folder: Path) -> Iterator[None]:
    """Add what this thread reads meanwhile, less the system's files and those that it writes itself.

    What another program or a C library reads cannot be seen. That counts as all that is in `folder`, and
    the files that it was told of.
    """
    _listen()
    reads = _Reads()
    before = _reads.set(reads)
    try:
        yield
    finally:
        _reads.reset(before)
        read = [Path(name) for name, to_read in reads.opened.items() if to_read]
        if reads.unseen:
            read += [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
        files.update(filter(is_the_users, (source_of(path).resolve() for path in read)))


def source_of(path: Path) -> Path:
    """An import opens only the bytecode, if that is up to date."""
    if path.parent.name == "__pycache__":
        return path.parent.parent / f"{path.name.partition('.')[0]}.py"
    return path


def full_paths_in(words: Iterable[str]) -> set[Path]:
    """Those that exist here."""
    names = [name for word in words for name in (word, *FULL_PATH.findall(word))]
    paths = (Path(name).expanduser() for name in names if name.startswith(("/", "~/")))
    return {path.resolve() for path in paths if os.access(path, os.F_OK)}


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    reads = _reads.get() if event in EVENTS else None
    if reads is None:
        return
    if event == "open":
        name, _, flags = arguments
        if not isinstance(name, int):
            reads.opened.setdefault(
                os.fsdecode(name), flags & os.O_ACCMODE != os.O_WRONLY and not flags & FRESH
            )
        return
    words = _words_in(arguments[:2])
    here = arguments[2] if event == "subprocess.Popen" and arguments[2] else ""
    for word in (*words, *(part for each in words for part in re.split(r"[\s'\"<>|;=]", each))):
        name = str(Path(os.fsdecode(here), word))
        if os.path.isfile(name):  # noqa: PTH113, since a word may be too long for a name
            reads.opened.setdefault(name, True)
            reads.unseen |= event == "ctypes.dlopen" and is_the_users(Path(name).resolve())
    reads.unseen |= event in STARTS_A_PROGRAM


def _words_in(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [word for each in value for word in _words_in(each)]
    return [os.fsdecode(value)] if isinstance(value, str | bytes | os.PathLike) else []
