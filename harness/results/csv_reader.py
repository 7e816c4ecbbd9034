"""Reading one results file, as it was written or as a spreadsheet saved it again."""

import csv
import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from retrobench.harness.errors import UsageError
from retrobench.harness.results.row import Answer
from retrobench.harness.results.values import COLUMNS, PARSERS

ADDED = COLUMNS[COLUMNS.index("answer") :]  # the columns that format 1 lacks
OPTIONAL = COLUMNS[COLUMNS.index("workload_sha256") :]  # a format 2 file may lack these too
HEADER = ",".join(COLUMNS).encode() + b"\n"
BATCH = 200  # rows held as text at once
CONFLICT = re.compile("(<{7}|={7}|>{7})( |$)")
NO_OUTPUT = hashlib.sha256().hexdigest()

Record = tuple[int, list[str]]  # its first line's number, and its fields
# Each column's values, a tuple for each batch. The garbage collector would walk one long list again and
# again, in time that grows with the square of its length; it leaves tuples of plain values alone.
ParsedColumns = dict[str, list[tuple[Any, ...]]]


@dataclass(frozen=True)
class ParsedFile:
    columns: ParsedColumns  # every row has a `sequence`, and every ok row an `answer`
    torn: bytes  # the start of a last row whose writer was cut off
    lacking: Sequence[str]  # the columns that it needs before it takes a new row


def parse(path: Path, data: bytes) -> ParsedFile:
    """Every value in the file, or a UsageError that names the line."""
    columns: ParsedColumns = {name: [] for name in COLUMNS}
    if HEADER[:-1].startswith(data):  # the writer was cut off within the header
        return ParsedFile(columns, data, lacking=[])
    header_line, stored = header_of(path, data)
    torn = _torn_end(data, stored)
    rows = islice(records(path, data.removesuffix(torn)), 1, None)
    lacking, header = _lacking(stored), todays_header(stored)
    _check_header(path, header_line, stored, [name for name in COLUMNS if name not in lacking], data)
    least = 1 + max(header.index(name) for name in COLUMNS if name not in ("artifacts", *ADDED))
    while batch := list(islice(rows, BATCH)):
        lines = [line for line, _ in batch]
        fields = (_fit(path, line, each, header, least) for line, each in batch)
        texts = dict(zip(header, zip(*fields, strict=True), strict=True))
        values = {name: tuple(_parse_column(path, name, lines, texts[name])) for name in COLUMNS}
        if lacking == ADDED and (2, None) in zip(values["schema"], values["sequence"], strict=True):
            _check_header(path, header_line, stored, COLUMNS, data)  # not format 1: a column was deleted
        for name, column in _with_implied_values(values).items():
            columns[name].append(column)
    return ParsedFile(columns, torn, lacking)


def records(path: Path, data: bytes) -> Iterator[Record]:
    """Those that are not blank. Bytes that are not UTF-8 get through, to be refused by column.

    Git's merge repeats the header if one side has saved the whole file afresh, or if both have made it.
    """
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape", newline=""), strict=True
    )
    line = 1
    header: list[str] = []
    try:
        for fields in reader:
            if len(fields) == 1 and CONFLICT.match(fields[0]):
                problem = (
                    "git left a conflict marker here. Keep the rows of both sides, and delete the lines that "
                    "start with <<<<<<<, ======= and >>>>>>>. `lab init` sets git up to merge rows by itself"
                )
                raise _damaged(path, line, problem)
            if header and "run_id" in fields and "started_at" in fields:
                if todays_header(_names(fields)) != todays_header(header):
                    problem = (
                        "a second header with other columns starts here, as after a merge. Move this line "
                        "and all below it to another .csv file in this folder"
                    )
                    raise _damaged(path, line, problem)
            elif any(map(str.strip, fields)):
                header = header or _names(fields)
                yield line, fields
            line = reader.line_num + 1
    except csv.Error as error:
        raise _damaged(
            path, line, f"a quotation mark is out of place ({error}). Fix or delete the line"
        ) from None


def header_of(path: Path, data: bytes) -> Record:
    line, names = next(records(path, data), (1, []))
    return line, _names(names)


def todays_header(names: list[str]) -> list[str]:
    """The columns that an older file lacks go at the end, so that its rows need no change."""
    lacking = _lacking(_names(names))
    return [*(f"{name} (own)" if name.strip().lower() in lacking else name for name in names), *lacking]


def _lacking(header: list[str]) -> Sequence[str]:
    is_format_2 = set(ADDED) <= {*header, *OPTIONAL}
    return [name for name in OPTIONAL if name not in header] if is_format_2 else ADDED


def _names(fields: list[str]) -> list[str]:
    return [name.removeprefix("\ufeff").strip().lower() for name in fields]


def _torn_end(data: bytes, header: list[str]) -> bytes:
    """The last line, if it has no line ending and stops inside quotes or before its own last column."""
    start = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    last = data[start:]
    if (
        not start or not last.strip(b", ") or data.count(b'"', 0, start) % 2
    ):  # odd: within a field of two lines
        return b""
    (fields,) = csv.reader([last.decode(errors="replace")])
    missing = set(header[len(fields) :]) & set(COLUMNS)
    if dict(zip(header, fields, strict=False)).get("schema") == "1":
        missing -= set(ADDED)
    elif last.endswith(b'"'):  # as the last field of a whole row does
        missing -= set(OPTIONAL)
    return last if last.count(b'"') % 2 or missing else b""


def _check_header(path: Path, line: int, header: list[str], needed: Sequence[str], data: bytes) -> None:
    missing = [name for name in needed if name not in header]
    twice = [name for name in needed if header.count(name) > 1]
    if len(missing) == len(needed):
        problem = (
            "expected the column names, with commas between them. Save the file as CSV UTF-8 with "
            "commas and nothing above the names; if it holds no results, move it out of this folder"
        )
    elif missing:
        for first_row in islice(records(path, data), 1, 2):
            _refuse_newer(path, *first_row, header)
        problem = f"no column is named {', '.join(missing)}. Put it back, empty if need be"
    elif twice:
        problem = f"two columns are named {twice[0]}. Rename or delete one"
    else:
        return
    raise _damaged(path, line, problem)


def _fit(path: Path, line: int, fields: list[str], header: list[str], least: int) -> list[str]:
    """Older rows are shorter, and spreadsheets add and drop empty fields at the end of a line."""
    width = len(header)
    if len(fields) == width:
        return fields
    if len(fields) < least or any(map(str.strip, fields[width:])):
        _refuse_newer(path, line, fields, header)
        fault = "few" if len(fields) < least else "many"
        raise _damaged(
            path, line, f"it has {len(fields)} fields, which is too {fault}. Fix or delete the line"
        )
    return (fields + [""] * width)[:width]


def _refuse_newer(path: Path, line: int, fields: list[str], header: list[str]) -> None:
    """A newer format may have other columns, and should not be called damaged for it."""
    schema = dict(zip(header, fields, strict=False)).get("schema", "")
    if schema.isdecimal():
        _parse_column(path, "schema", [line], [schema])


def _parse_column(path: Path, name: str, lines: Sequence[int], texts: Sequence[str]) -> Iterable[Any]:
    try:
        return PARSERS[name](texts)
    except ValueError as error:
        if len(texts) == 1:
            raise _damaged(path, lines[0], f"{name} {texts[0][:70]!r} {error}") from None
        for line, text in zip(lines, texts, strict=True):  # find which it was
            _parse_column(path, name, [line], [text])
        raise


def _with_implied_values(values: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    """A format 1 row has no `sequence` or `answer`, but its other columns imply them."""
    if None not in values["sequence"] and None not in values["answer"]:
        return values
    times = zip(values["sequence"], values["started_at"], strict=True)
    sequences = tuple(number or int(datetime.fromisoformat(time).timestamp()) for number, time in times)
    answers = map(_answer, values["answer"], values["status"], values["bit_exact"], values["output_sha256"])
    return values | {"sequence": sequences, "answer": tuple(answers)}


def _answer(stored: Answer | None, status: str, bit_exact: bool | None, output_sha256: str) -> Answer | None:
    if stored or status != "ok":
        return stored
    if bit_exact is None or output_sha256 == NO_OUTPUT:
        return "unchecked"
    return "bit-exact" if bit_exact else "in tolerance"


def _damaged(path: Path, line: int, problem: str) -> UsageError:
    return UsageError(f"{path}, line {line}: {problem}. The file was left as it is.")
