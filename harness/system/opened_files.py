"""Noting which of the user's files some Python code reads."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from retrobench.harness.system import cache as lab_cache

SYSTEM = ("/usr", "/etc", "/proc", "/sys", "/dev", sys.prefix, sys.base_prefix)
OURS = [Path(__file__).resolve().parents[2] / name for name in ("harness", "targets", "src")]

_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)  # first opened to read?


@contextmanager
def noting_reads(files: set[Path]) -> Iterator[None]:
    """Add what this thread reads meanwhile, less the system's files and those that it writes itself."""
    _listen()
    opened: dict[str, bool] = {}
    before = _opened.set(opened)
    try:
        yield
    finally:
        _opened.reset(before)
        read = (_source_of(Path(name)).resolve() for name, to_read in opened.items() if to_read)
        files.update(filter(_is_the_users, read))


def _source_of(path: Path) -> Path:
    """An import opens only the bytecode, if that is up to date."""
    if path.parent.name == "__pycache__":
        return path.parent.parent / f"{path.name.partition('.')[0]}.py"
    return path


def _is_the_users(path: Path) -> bool:
    installed = [*map(Path, SYSTEM), *OURS, lab_cache.root()]
    if any(path.is_relative_to(folder) for folder in installed) or "site-packages" in path.parts:
        return False
    return path.is_file()


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    opened = _opened.get() if event == "open" else None
    if opened is not None and not isinstance(arguments[0], int):
        name, _, flags = arguments
        opened.setdefault(os.fsdecode(name), flags & os.O_ACCMODE == os.O_RDONLY)
