"""Reading one results file, as it was written or as a spreadsheet saved it again."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from retrobench.harness.errors import UsageError
from retrobench.harness.results.values import COLUMNS, PARSERS

HEADER = ",".join(COLUMNS).encode() + b"\n"
BATCH = 200  # rows held as text at once

Record = tuple[int, list[str]]  # its first line's number, and its fields
# Each column's values, a tuple for each batch. The garbage collector would walk one long list again and
# again, in time that grows with the square of its length; it leaves tuples of plain values alone.
ParsedColumns = dict[str, list[tuple[Any, ...]]]


@dataclass(frozen=True)
class ParsedFile:
    columns: ParsedColumns
    torn: bytes  # the start of a last row whose writer was cut off


def parse(path: Path, data: bytes) -> ParsedFile:
    """Every value in the file, or a UsageError that names the line."""
    columns: ParsedColumns = {name: [] for name in COLUMNS}
    if HEADER[:-1].startswith(data):
        return ParsedFile(columns, data)
    reader = _Reader(path, data)
    records = reader.rows()
    while batch := list(islice(records, BATCH)):
        lines, rows = zip(*batch, strict=True)
        texts = dict(zip(reader.header, zip(*rows, strict=True), strict=True))
        for name, column in columns.items():
            column.append(tuple(_parse_column(path, name, lines, texts[name])))
    return ParsedFile(columns, reader.torn)


def decode(stream: BinaryIO) -> io.TextIOWrapper:
    """Bytes that are not UTF-8 get through, to be refused with their line and column."""
    return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")


def header_of(records: Iterable[list[str]]) -> list[str]:
    """The column names, from the first record that is not blank."""
    return [name.strip().lower() for name in next(filter(_filled, records), [])]


def _filled(record: list[str]) -> bool:
    return any(map(str.strip, record))


def _parse_column(path: Path, name: str, lines: tuple[int, ...], texts: tuple[str, ...]) -> Iterable[Any]:
    try:
        return PARSERS[name](texts)
    except ValueError as error:
        if len(texts) == 1:
            raise _damaged(path, lines[0], f"{name} {texts[0][:70]!r} {error}") from None
        for line, text in zip(lines, texts, strict=True):  # find which it was
            _parse_column(path, name, (line,), (text,))
        raise


def _damaged(path: Path, line: int, problem: str) -> UsageError:
    return UsageError(f"{path}, line {line}: {problem}. The file was left as it is.")


class _Reader:
    """Cuts the file into rows that are as wide as its header."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data
        self.torn = b""
        self.lines = decode(io.BytesIO(data))
        self.records = csv.reader(self.lines, strict=True)
        try:
            self.header = header_of(self.records)
        except csv.Error:
            self.header = []
        self._check_header()

    def rows(self) -> Iterator[Record]:
        line, width = self.records.line_num + 1, len(self.header)
        try:
            for record in self.records:
                if _filled(record):
                    if len(record) == width:
                        yield line, record
                    elif not (self._lacks(record) and self._tear(line)):
                        yield line, self._fit(line, record)
                line = self.records.line_num + 1
        except csv.Error as error:
            if "end of data" not in str(error) or not self._tear(line):
                problem = f"a quotation mark is out of place ({error}). Fix or delete the line"
                raise _damaged(self.path, line, problem) from None

    def _check_header(self) -> None:
        line = max(self.records.line_num, 1)
        missing = [name for name in COLUMNS if name not in self.header]
        twice = [name for name in COLUMNS if self.header.count(name) > 1]
        if len(missing) == len(COLUMNS):
            problem = (
                "expected the column names, with commas between them. Save the file as CSV UTF-8 with "
                "commas and nothing above the names; if it holds no results, move it out of this folder"
            )
        elif missing:
            self._refuse_newer(line + 1, next(csv.reader(self.lines), []))
            problem = f"no column is named {', '.join(missing)}. Put it back, empty if need be"
        elif twice:
            problem = f"two columns are named {twice[0]}. Rename or delete one"
        else:
            return
        raise _damaged(self.path, line, problem)

    def _refuse_newer(self, line: int, record: list[str]) -> None:
        """A newer format may have other columns, and should not be called damaged for it."""
        schema = dict(zip(self.header, record, strict=False)).get("schema", "")
        if schema.isdecimal():
            _parse_column(self.path, "schema", (line,), (schema,))

    def _lacks(self, record: list[str]) -> set[str]:
        return set(self.header[len(record) :]).intersection(COLUMNS)

    def _tear(self, line: int) -> bool:
        """An unfinished row is torn if it is the file's last line and has no line ending."""
        if line == self._line_endings + 1:
            self.torn = self.data[max(self.data.rfind(b"\n"), self.data.rfind(b"\r")) + 1 :]
        return bool(self.torn)

    @cached_property
    def _line_endings(self) -> int:
        return self.data.count(b"\n") + self.data.count(b"\r") - self.data.count(b"\r\n")

    def _fit(self, line: int, record: list[str]) -> list[str]:
        """Spreadsheets add and drop empty fields at the end of a line."""
        width = len(self.header)
        if _filled(record[width:]) or self._lacks(record) - {"artifacts"}:
            self._refuse_newer(line, record)
            problem = f"it has {len(record)} fields, and the header has {width}. Fix or delete the line"
            raise _damaged(self.path, line, problem)
        return (record + [""] * width)[:width]
