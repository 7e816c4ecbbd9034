"""Appending rows and reading them back. Each file is its own lock."""

import contextlib
import csv
import fcntl
import logging
import os
from collections.abc import Iterator
from datetime import datetime
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import Any

from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.results import csv_reader
from retrobench.harness.results.row import SCHEMA, Row
from retrobench.harness.results.values import COLUMNS, PARSERS, to_text

log = logging.getLogger(__name__)


def append(folder: Path, row: Row) -> None:
    """When this returns the row is on the disk. If it raises, no earlier row has changed."""
    texts = {name: to_text(getattr(row, name)) for name in COLUMNS}
    _refuse_unreadable(row, texts)
    path = folder / f"{row.benchmark}.csv"
    try:
        with _locked_for_writing(path) as file:
            _repair_end(path, file)
            _add(file, _line(path, texts))
            _vouch_for(path)
    except OSError as error:
        raise LabError(
            f"{path}: {error.strerror}, so the row for {row.variant} on {row.target} was not saved. "
            "Earlier rows are whole. Make room, then finish with: lab run --resume"
        ) from None


def check(folder: Path, benchmark: str) -> None:
    """Raise UsageError now if `append` would refuse this benchmark's file."""
    path = folder / f"{benchmark}.csv"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise PermissionError(None, "Permission denied")
        if path.exists() and not _vouched_for(path):
            _parse(path)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written: {error.strerror}. Fix that, or choose a folder with --results."
        ) from None


def read_results(folder: Path, benchmark: str | None = None) -> list[Row]:
    """The rows of one benchmark or of all, oldest first."""
    columns = read_columns(folder, benchmark)
    rows = [Row(**dict(zip(COLUMNS, each, strict=True))) for each in zip(*columns.values(), strict=True)]
    return sorted(rows, key=lambda row: datetime.fromisoformat(row.started_at))


def read_columns(folder: Path, benchmark: str | None = None) -> dict[str, Iterator[Any]]:
    """The same values column by column, in the files' order."""
    columns: csv_reader.ParsedColumns = {name: [] for name in COLUMNS}
    for path in sorted(folder.glob("[!.~]*.csv")):  # not the hidden files that office programs leave
        if benchmark in (None, path.stem):
            for name, batches in _parse(path).columns.items():
                columns[name] += batches
    return {name: chain.from_iterable(batches) for name, batches in columns.items()}


def _parse(path: Path) -> csv_reader.ParsedFile:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            data = file.read()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Make it readable, or move it away.") from None
    return csv_reader.parse(path, data)


def _refuse_unreadable(row: Row, texts: dict[str, str]) -> None:
    """One row that could not be read back would shut the whole file."""
    for name, text in texts.items():
        try:
            PARSERS[name]([_encode(text).decode()])
        except ValueError as error:
            raise LabError(f"{row.benchmark}/{row.variant}: {name} {text!r} {error}.") from None


@contextlib.contextmanager
def _locked_for_writing(path: Path) -> Iterator[FileIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab+", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _repair_end(path: Path, file: FileIO) -> None:
    """Leave the file ending in a whole line, after reading it through if someone else has changed it."""
    if _vouched_for(path):
        return
    data = path.read_bytes()
    if torn := csv_reader.parse(path, data).torn:
        aside = path.with_suffix(".torn")
        with aside.open("ab", buffering=0) as kept:
            _add(kept, torn + b"\n")
        data = data.removesuffix(torn)
        file.truncate(len(data))
        log.warning("%s: its last line was cut short, and has been moved to %s.", path, aside.name)
    if not data:
        _add(file, csv_reader.HEADER)
        _sync_folder(path.parent)
    elif not data.endswith((b"\n", b"\r")):
        _add(file, b"\n")


def _line(path: Path, texts: dict[str, str]) -> bytes:
    """The row in the file's own column order and line ending."""
    with path.open("rb") as file, csv_reader.decode(file) as lines:
        header = csv_reader.header_of(csv.reader(lines))
        ending = "\r\n" if lines.newlines == "\r\n" else "\n"
    *fields, last = (texts.get(name, "") for name in header)
    fields = [_quote(text) if "," in text or '"' in text else text for text in fields]
    # The last field is quoted so that a row cut off within it cannot pass for a whole one.
    return _encode(",".join([*fields, last and _quote(last)]) + ending)


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _add(file: FileIO, data: bytes) -> None:
    """All of it, flushed, or none of it."""
    size = file.seek(0, os.SEEK_END)
    try:
        while data:
            data = data[file.write(data) :]
        os.fsync(file.fileno())
    except BaseException:
        file.truncate(size)
        raise


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


# A hidden note beside the file says how the last append left it. While that is still true the file is
# known to be sound, so an append costs the same however long the history. Losing the note costs one reading.


def _vouch_for(path: Path) -> None:
    with contextlib.suppress(OSError):
        _note(path).write_bytes(_stamp(path))


def _vouched_for(path: Path) -> bool:
    try:
        return _note(path).read_bytes() == _stamp(path)
    except OSError:
        return False


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.sound")


def _stamp(path: Path) -> bytes:
    stat = path.stat()
    return b"%d %d %d %d" % (SCHEMA, stat.st_ino, stat.st_size, stat.st_ctime_ns)
