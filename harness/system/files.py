"""Reading the files that users type, and replacing a file safely."""

import os
import shutil
from pathlib import Path

from retrobench.harness.errors import UsageError


def expand_home(name: str) -> str:
    """An unknown ~user stays as it is, to be reported as a missing file; `Path.expanduser` would raise."""
    return os.path.expanduser(name)  # noqa: PTH111


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    """UTF-8, with or without a byte-order mark, and any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def replace_file(path: Path, data: bytes) -> None:
    """Write a whole file. A reader, even after a kill or a power cut, finds the old content or the new."""
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.unlink(missing_ok=True)
        append_file(draft, data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def append_file(path: Path, data: bytes) -> None:
    """Add all of the data, flushed to the disk, or none of it."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise
