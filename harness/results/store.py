"""Appending rows and reading them back."""

import contextlib
import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results import csv_reader
from retrobench.harness.results.failures import Attempt, sequence_of, standing_after
from retrobench.harness.results.row import SCHEMA, SILENT, Row
from retrobench.harness.results.upgrade import upgraded
from retrobench.harness.results.values import COLUMNS, PARSERS, to_text
from retrobench.harness.system.files import append_file, replace_file

log = logging.getLogger(__name__)


class _Summary(NamedTuple):
    """What an append must know of a file. It is kept beside it, so a long history is not read each time."""

    stamp: str  # the summary holds while the file's is still this
    sequence: int  # its highest
    header: list[str]  # empty if it must be created, upgraded or repaired first
    line_ending: str
    failures: dict[str, list[str]]  # those that stand, by `_name_of` their cell


def append(folder: Path, row: Row, since: int = sys.maxsize) -> None:
    """When this returns the row is on the disk. If it raises, no earlier row has changed.

    `since` is the `last_sequence` as its run began. It replaces no later failure, which may be of newer code.
    """
    _refuse_unreadable(row)
    path = folder / f"{row.benchmark}.csv"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".append.lock", mode=0o666):
            if not (path.exists() and _summary(path).header):
                _make_ready(path)
            summary, cell = _summary(path), _name_of(row.key)
            sequence, standing = _place_in(folder, cell)
            known = " ".join(name for name in standing if sequence_of(name) <= since) or "none"
            append_file(path, _line(replace(row, sequence=sequence, known_failures=known), summary))
            _follow(summary.failures, cell, Attempt(sequence, row.run_id, row.status, known))
            _remember(path, summary._replace(stamp=_stamp(path), sequence=sequence))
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
        if not all(os.access(each, os.W_OK) for each in (folder, path) if each.exists()):
            raise PermissionError(None, "Permission denied")
        if path.exists():
            _summary(path)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written: {error.strerror}. Fix that, or choose a folder with --results."
        ) from None


def last_sequence(folder: Path) -> int:
    return max((each.sequence for each in _summaries(folder)), default=0)


def read_results(folder: Path | str, benchmark: str | None = None) -> list[Row]:
    """The rows of one benchmark or of all, in the order in which they were recorded."""
    columns = read_columns(Path(folder), benchmark)
    rows = [Row(**dict(zip(COLUMNS, each, strict=True))) for each in zip(*columns.values(), strict=True)]
    return sorted(rows, key=lambda row: row.sequence or 0)


def read_columns(folder: Path, benchmark: str | None = None) -> dict[str, Iterator[Any]]:
    """The same values column by column, in the files' order."""
    columns: csv_reader.ParsedColumns = {name: [] for name in COLUMNS}
    for path in _files(folder):
        if benchmark in (None, path.stem):
            for name, batches in csv_reader.parse(path, _read(path)).columns.items():
                columns[name] += batches
    return {name: chain.from_iterable(batches) for name, batches in columns.items()}


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.~]*.csv"))  # not the hidden files that office programs leave


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Make it readable, or move it away.") from None


def _place_in(folder: Path, cell: str) -> tuple[int, list[str]]:
    """A new row's `sequence`, and its cell's failures that stand.

    The sequence is above every row's, whatever the clock says. It follows the clock where it can, so that the
    rows of two clones fall into their true order when they are merged.
    """
    summaries = list(_summaries(folder))
    sequence = max([int(time.time()), *(each.sequence + 1 for each in summaries)])
    return sequence, sorted({name for each in summaries for name in each.failures.get(cell, ())})


def _summaries(folder: Path) -> Iterator[_Summary]:
    for path in _files(folder):
        with contextlib.suppress(UsageError, OSError):  # another benchmark's bad file must not cost a row
            yield _summary(path)


def _name_of(key: Iterable[str]) -> str:
    return "\n".join(map(to_text, key))


def _follow(failures: dict[str, list[str]], cell: str, attempt: Attempt) -> None:
    standing = standing_after(attempt, failures.pop(cell, []))
    if standing:
        failures[cell] = standing


def _failures_in(columns: csv_reader.ParsedColumns) -> dict[str, list[str]]:
    def values(names: Iterable[str]) -> Iterator[tuple[Any, ...]]:
        return zip(*(chain.from_iterable(columns[name]) for name in names), strict=True)

    failed = {each[1:] for each in values(["status", *CellKey._fields]) if each[0] not in ("ok", *SILENT)}
    cells = {key: _name_of(key) for key in failed}
    rows = zip(values(Attempt._fields), values(CellKey._fields), strict=True)
    failures: dict[str, list[str]] = {}
    for attempt, key in sorted((row for row in rows if row[1] in cells), key=lambda row: row[0][0]):
        _follow(failures, cells[key], Attempt(*attempt))
    return failures


def _refuse_unreadable(row: Row) -> None:
    """One row that could not be read back would make the whole file unreadable."""
    for name in COLUMNS:
        text = to_text(getattr(row, name))
        try:
            PARSERS[name]([text])
        except ValueError as error:
            raise LabError(f"{row.benchmark}/{row.variant}: {name} {text!r} {error}.") from None


def _make_ready(path: Path) -> None:
    """Leave the file in today's format and ending in a whole line."""
    data = _read(path) if path.exists() else b""
    parsed = csv_reader.parse(path, data)
    if parsed.torn:
        aside = path.with_suffix(".torn")
        append_file(aside, parsed.torn + b"\n")
        data = data.removesuffix(parsed.torn)
        log.warning("%s: its last line was cut short, and has been moved to %s.", path, aside.name)
    if parsed.lacking:
        data = upgraded(path, data, _line_ending(data))
    if data and not data.endswith((b"\n", b"\r")):
        data += _line_ending(data).encode()
    replace_file(path, data or csv_reader.HEADER)


def _line(row: Row, summary: _Summary) -> bytes:
    """The row in the file's own column order and line ending."""
    texts = [to_text(getattr(row, name)) if name in COLUMNS else "" for name in summary.header]
    fields = [_quote(text) if "," in text or '"' in text else text for text in texts[:-1]]
    # The last field is quoted so that a row cut off within it cannot pass for a whole one.
    return (",".join([*fields, texts[-1] and _quote(texts[-1])]) + summary.line_ending).encode()


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _line_ending(data: bytes) -> str:
    return "\r\n" if b"\r\n" in data else "\n"


def _summary(path: Path) -> _Summary:
    """Raises UsageError if the file is damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        summary = _Summary(*json.loads(_note(path).read_bytes()))
        if summary.stamp == _stamp(path):
            return summary
    stamp, data = _stamp(path), _read(path)
    parsed = csv_reader.parse(path, data)
    ready = data.endswith((b"\n", b"\r")) and not parsed.lacking
    header = csv_reader.header_of(path, data)[1] if ready else []
    highest = max(chain([0], *parsed.columns["sequence"]))
    summary = _Summary(stamp, highest, header, _line_ending(data), _failures_in(parsed.columns))
    _remember(path, summary)
    return summary


def _remember(path: Path, summary: _Summary) -> None:
    with contextlib.suppress(OSError):  # losing it costs one reading
        _note(path).write_text(json.dumps(summary))


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.sound")


def _stamp(path: Path) -> str:
    """It has the number of columns, since a file that was ready for an earlier version may now lack one."""
    stat = path.stat()
    return f"{SCHEMA} {len(COLUMNS)} {stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"
