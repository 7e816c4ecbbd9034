"""Every row's details, packed small for the page's script to show one at a time."""

import base64
import gzip

import numpy as np
import pandas as pd

from retrobench.harness.analysis.state import CellState
from retrobench.harness.display.dashboard.history import LONGEST_DETAIL
from retrobench.harness.display.report.model import LabReport

TEXTS = (
    "run_id",
    "commit",
    "compiler_version",
    "flags",
    "emulator",
    "status",
    "answer",
    "detail",
    "timing",
    "unit",
)
SPEEDS = ("ops_per_sec", "ops_per_sec_low", "ops_per_sec_high")
COUNTS = ("ops", "cycles", "instructions")


def packed(report: LabReport) -> str:
    """Columns of JSON, gzipped, in base64. Each cell's points follow the last one's."""
    cells, words = report.state.cells, _words(report)
    columns = report.frame[["started_at", *TEXTS, *SPEEDS, *COUNTS]]
    points = columns.iloc[np.concatenate([cell.series.answers for cell in cells])]
    seconds = points["started_at"].to_numpy("datetime64[s]").astype(np.int64)
    numbers = {name: _rounded(points[name].to_numpy()) for name in SPEEDS}
    numbers |= {name: points[name].to_numpy(np.int64, na_value=0) for name in COUNTS}
    texts = {name: pd.factorize(points[name].fillna("")) for name in TEXTS}
    # These rise slowly, so their differences pack far smaller than they do.
    rising = {"started_at": seconds} | {name: codes for name, (codes, _) in texts.items()}
    whole = {
        "cells": [{"key": c.key._asdict(), "count": len(c.series.answers), "words": words[c]} for c in cells],
        "numbers": numbers,
        "rises": {name: np.diff(values, prepend=0) for name, values in rising.items()},
        "texts": {
            name: [text[:LONGEST_DETAIL] for text in distinct] for name, (_, distinct) in texts.items()
        },
    }
    text = pd.Series(whole).to_json(double_precision=12)  # far quicker than json.dumps on arrays
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=1, mtime=0)).decode()


def _words(report: LabReport) -> dict[CellState, str]:
    """What the word filter finds each cell by. It also looks at the commits of its runs."""
    words = {}
    for cell in report.state.cells:
        row = cell.row
        state = (cell.answer, cell.trend, row.timing or "", row.detail[:LONGEST_DETAIL])
        words[cell] = [*cell.key, *state, row.compiler_version, row.flags, row.emulator]
    for notice in report.notices:
        for cell in notice.cells:
            words[cell] += [notice.kind, *notice.listed_commits]
    return {cell: " ".join(own).lower() for cell, own in words.items()}


def _rounded(speeds: np.ndarray) -> np.ndarray:
    """Whole from 1,000 up, and to four digits below."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.maximum(0, 3 - np.floor(np.log10(speeds)))
        rounded: np.ndarray = np.nan_to_num(np.rint(speeds * scale) / scale)
    return rounded
