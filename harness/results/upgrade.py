"""Giving an older file the columns that it lacks."""

import codecs
import csv
import io
from pathlib import Path

from retrobench.harness.results.csv_reader import records, todays_header


def upgraded(path: Path, data: bytes, line_ending: str) -> bytes:
    """Only the header changes, so git can still merge the file with that of a clone that is not upgraded."""
    line, names = next(records(path, data))
    text = io.StringIO()
    csv.writer(text).writerow(todays_header(names))
    header = (text.getvalue().removesuffix("\r\n") + line_ending).encode(errors="surrogateescape")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    lines = data.removeprefix(mark).splitlines(keepends=True)
    lines[line - 1 : line - 1 + len(header.splitlines())] = [header]  # a user's name may have several lines
    return mark + b"".join(lines)
