"""Giving an older file the columns that it lacks."""

import codecs
import csv
import io
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.results.csv_reader import records


def upgraded(path: Path, data: bytes, lacking: Sequence[str], line_ending: str) -> bytes:
    """Every value stays as it is, in the user's own columns too. The new columns go at the end, empty."""
    header, *rows = (fields for _, fields in records(path, data))
    names = [f"{name} (own)" if name.strip().lower() in lacking else name for name in header]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=line_ending)
    writer.writerow([*names, *lacking])
    for fields in rows:
        own = fields[: len(header)]  # `parse` has checked that any more are empty
        writer.writerow(own + [""] * (len(header) - len(own) + len(lacking)))
    return text.getvalue().encode(
        "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8", "surrogateescape"
    )
